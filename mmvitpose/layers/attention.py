import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.layers.attention_matrix import AttentionMatrix, FullMatrix
from mmvitpose.layers.chunked_attention import attend_in_chunks, beats_fused
from mmvitpose.layers.linear import Linear


class Attention(nn.Module):
    """Multi-head self-attention over tokens (B, N, C), or a grid of them (B, rows, columns, C).

    `dropout` acts on the attention weights.
    """

    def __init__(self, width: int, num_heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        if width % num_heads:
            raise ValueError(f"a width of {width} does not divide into {num_heads} heads")
        if not 0 <= dropout < 1:
            raise ValueError(f"a dropout rate must be in [0, 1), not {dropout}")
        self.num_heads = num_heads
        self.dropout_rate = dropout
        self.qkv = Linear(width, 3 * width)
        self.proj = Linear(width, width)

    def project(self, tokens: Tensor, positions: Tensor | None = None) -> list[Tensor]:
        """The queries, keys and values (B, heads, N, C / heads) of tokens (B, N, C).

        `positions` (1, N, C) are added to the tokens for the queries and keys only.
        """
        joined = self.qkv(tokens)
        if positions is not None:  # the layer is linear, so they are projected once for the batch
            width = tokens.shape[-1]
            joined = joined + F.pad(F.linear(positions, self.qkv.weight[: 2 * width]), (0, width))
        parts = joined.unflatten(-1, (3, self.num_heads, -1)).unbind(2)
        return [part.transpose(1, 2) for part in parts]

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        """Mix the values. `mask` is True where a query may see a key, or adds to the logits."""
        dropout = self.dropout_rate if self.training else 0.0
        if beats_fused(query, mask, dropout):
            return attend_in_chunks(query, key, value, dropout, mask)
        return F.scaled_dot_product_attention(query, key, value, mask, dropout)

    def forward(self, tokens: Tensor, **inputs: Tensor | None) -> Tensor:
        """`inputs` go to `project`."""
        mixed = self.attend(*self.project(tokens.flatten(1, -2), **inputs))
        return self.proj(mixed.transpose(1, 2).flatten(2)).view(tokens.shape)

    def attend_from(self, asking: Tensor, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        """What one token (B, C) gathers from tokens (B, N, C). `bias` (B, N) adds to the logits.

        For one query, the key and value projections are applied to it and to the mixture, and
        not to all N tokens.
        """
        to_query, to_key, to_value = self.qkv.weight.view(3, self.num_heads, -1, asking.shape[1])
        query_bias, _, value_bias = self.qkv.bias.view(3, self.num_heads, -1)
        query = torch.einsum("bc,hdc->bhd", asking, to_query) + query_bias
        logits = torch.einsum("bhd,hdc->bhc", query * query.shape[2] ** -0.5, to_key) @ tokens.mT
        weights = (logits if bias is None else logits + bias[:, None]).softmax(2)
        mixed = torch.einsum("bhc,hdc->bhd", weights @ tokens, to_value) + value_bias
        return self.proj(mixed.flatten(1))

    def matrix(self, tokens: Tensor, **inputs: Tensor | None) -> AttentionMatrix:
        """The weights with which `forward`, in eval mode, mixes the tokens of the first sample."""
        query, key, _ = self.project(tokens[:1].flatten(1, -2), **inputs)
        return FullMatrix(query[0], key[0])
