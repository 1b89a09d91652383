import torch
import torch.nn.functional as F
from torch import Tensor, nn

# On these, matrix products (MKL) leave AVX-512 unused, and convolutions (oneDNN) do not.
_CPU = torch.cpu.get_capabilities()
CONVOLUTION_IS_FASTER = "AMD" in str(_CPU.get("cpu_name")) and bool(_CPU.get("avx512_f"))
_FEWEST_ROWS = 64


class Linear(nn.Linear):
    """`nn.Linear`, and up to twice as fast in float32 on AMD's recent CPUs."""

    def forward(self, values: Tensor) -> Tensor:
        if not (CONVOLUTION_IS_FASTER and self._suits_a_convolution(values)):
            return super().forward(values)
        column = values.reshape(1, -1, 1, self.in_features).permute(0, 3, 1, 2)
        mixed = F.conv2d(column, self.weight[:, :, None, None], self.bias)
        return mixed.permute(0, 2, 3, 1).reshape(*values.shape[:-1], -1)

    def _suits_a_convolution(self, values: Tensor) -> bool:
        if torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu"):
            return False
        is_plain = values.is_cpu and values.dtype == torch.float32
        return is_plain and values.numel() >= _FEWEST_ROWS * self.in_features
