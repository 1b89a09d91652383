import torch
import torch.nn.functional as F
from torch import Tensor, nn


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.fc1 = nn.Linear(width, hidden_width)
        self.fc2 = nn.Linear(hidden_width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(F.gelu(self.fc1(tokens)))


class Block(nn.Module):
    """A pre-norm transformer block over tokens (B, N, C), made of the two layers it is given."""

    def __init__(
        self,
        width: int,
        attention: nn.Module,
        feed_forward: nn.Module,
        drop_path: float = 0.0,
        norm_eps: float = 1e-6,
    ) -> None:
        super().__init__()
        if not 0 <= drop_path < 1:
            raise ValueError(f"a drop path rate must be in [0, 1), not {drop_path}")
        self.norm1 = nn.LayerNorm(width, eps=norm_eps)
        self.attn = attention
        self.norm2 = nn.LayerNorm(width, eps=norm_eps)
        self.mlp = feed_forward
        self.drop_path = drop_path

    @staticmethod
    def branch(tokens: Tensor, norm: nn.Module, layer: nn.Module) -> Tensor:
        """What is added to the tokens. The same for all blocks, so it is compiled once."""
        return layer(norm(tokens))

    def residual(self, tokens: Tensor, norm: nn.Module, layer: nn.Module) -> Tensor:
        if not (self.training and self.drop_path):
            return tokens + self.branch(tokens, norm, layer)
        # Dropped samples are never computed. Drawing on the host keeps a GPU from synchronising.
        kept = (torch.rand(len(tokens), device="cpu") >= self.drop_path).nonzero()[:, 0]
        kept = kept.to(tokens.device, non_blocking=True)
        update = self.branch(tokens.index_select(0, kept), norm, layer).to(tokens.dtype)
        return tokens.index_add(0, kept, update, alpha=1 / (1 - self.drop_path))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.residual(tokens, self.norm1, self.attn)
        return self.residual(tokens, self.norm2, self.mlp)
