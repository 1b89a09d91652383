import torch.nn.functional as F
from torch import Tensor, nn


class Attention(nn.Module):
    """Multi-head self-attention over tokens (B, N, C), or a grid of them (B, rows, columns, C)."""

    def __init__(self, width: int, num_heads: int) -> None:
        super().__init__()
        if width % num_heads:
            raise ValueError(f"a width of {width} does not divide into {num_heads} heads")
        self.num_heads = num_heads
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)

    def project(self, tokens: Tensor) -> list[Tensor]:
        """The queries, keys and values (B, heads, N, C / heads) of tokens (B, N, C)."""
        parts = self.qkv(tokens).unflatten(-1, (3, self.num_heads, -1)).unbind(2)
        return [part.transpose(1, 2) for part in parts]

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        """Mix the values. `mask` is True where a query may see a key."""
        return F.scaled_dot_product_attention(query, key, value, mask)

    def forward(self, tokens: Tensor) -> Tensor:
        mixed = self.attend(*self.project(tokens.flatten(1, -2)))
        return self.proj(mixed.transpose(1, 2).flatten(2)).view(tokens.shape)
