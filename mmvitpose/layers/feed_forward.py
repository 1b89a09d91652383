from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.layers.dropout import drop
from mmvitpose.layers.linear import Linear


class FeedForward(nn.Module):
    """`dropout` acts on the hidden layer."""

    def __init__(
        self,
        width: int,
        hidden_width: int,
        activation: Callable[[Tensor], Tensor] = F.gelu,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.fc1 = Linear(width, hidden_width)
        self.fc2 = Linear(hidden_width, width)
        self.activation = activation
        self.dropout_rate = dropout

    def forward(self, tokens: Tensor) -> Tensor:
        hidden = self.activation(self.fc1(tokens))
        return self.fc2(drop(hidden, self.dropout_rate) if self.training else hidden)


class ExpertFeedForward(nn.Module):
    """A feed-forward layer whose last `expert_width` channels come from each sample's expert."""

    def __init__(
        self, width: int, hidden_width: int, experts: Sequence[str], expert_width: int
    ) -> None:
        super().__init__()
        if not 0 < expert_width < width:
            raise ValueError(f"expert_width must be between 0 and {width}, not {expert_width}")
        self.fc1 = Linear(width, hidden_width)
        self.fc2 = Linear(hidden_width, width - expert_width)
        self.experts = nn.ModuleDict({name: Linear(hidden_width, expert_width) for name in experts})

    def forward(self, tokens: Tensor, expert: int | Tensor = 0) -> Tensor:
        """`expert` is one index for the whole batch, or one (B,) for each sample, on the host."""
        if isinstance(expert, Tensor):
            return self._mixed(tokens, expert)
        hidden = F.gelu(self.fc1(tokens))
        return torch.cat([self.fc2(hidden), list(self.experts.values())[expert](hidden)], -1)

    @torch.compiler.disable  # the shares differ in every batch
    def _mixed(self, tokens: Tensor, experts: Tensor) -> Tensor:
        # Sorted, each expert's samples are one slice. An empty one still gives it a gradient,
        # which several processes require.
        order, counts = experts.argsort(stable=True), experts.bincount(minlength=len(self.experts))
        there, back = torch.stack([order, order.argsort()]).to(tokens.device, non_blocking=True)
        hidden = F.gelu(self.fc1(tokens.index_select(0, there)))
        shares = zip(self.experts.values(), hidden.split(counts.tolist()), strict=True)
        own = torch.cat([layer(share) for layer, share in shares])
        return torch.cat([self.fc2(hidden), own], -1).index_select(0, back)
