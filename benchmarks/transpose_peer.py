"""TransPose as its authors run it, for mmpose's runner: the same weights, with no speed-up.

Attention goes through `nn.MultiheadAttention`'s function, which builds and returns every matrix.
"""

from typing import Any

import torch.nn.functional as F
from mmpose.registry import MODELS
from torch import Tensor

from mmvitpose.models import TransPose


@MODELS.register_module()
class MaterialisedTransPose(TransPose):
    layers: Any

    def forward(self, images: Tensor) -> tuple[Tensor]:
        features = self.reduce(self.stem(images)[-1])
        tokens = features.flatten(2).permute(2, 0, 1)
        table = self.position_table(features.shape[2:])
        for block in self.layers:
            placed = tokens if table is None else tokens + table.transpose(0, 1)
            mixed, _ = F.multi_head_attention_forward(
                placed,
                placed,
                tokens,
                self.width,
                self.num_heads,
                block.attn.qkv.weight,
                block.attn.qkv.bias,
                bias_k=None,
                bias_v=None,
                add_zero_attn=False,
                dropout_p=self.dropout,
                out_proj_weight=block.attn.proj.weight,
                out_proj_bias=block.attn.proj.bias,
                training=self.training,
                need_weights=True,
            )
            tokens = block.norm1(tokens + self._drop(mixed))
            hidden = self._drop(F.relu(block.mlp.fc1(tokens)))
            tokens = block.norm2(tokens + self._drop(block.mlp.fc2(hidden)))
        return (tokens.permute(1, 2, 0).contiguous().view(features.shape),)

    def _drop(self, values: Tensor) -> Tensor:
        return F.dropout(values, self.dropout, self.training)
