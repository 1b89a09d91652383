"""Masked autoencoding (He et al., 2022): pre-training a ViT on images without labels."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmvitpose.errors import InputError
from mmvitpose.layers import (
    Attention,
    Block,
    FeedForward,
    init_linear_layers,
    sine_positions,
)
from mmvitpose.models.backbones.vit import ViT, require_plain_vit
from mmvitpose.registry import MODELS


class Split(NamedTuple):
    """The indices (B, n) of each image's patches, by whether the encoder sees them."""

    seen: Tensor
    hidden: Tensor


def _pick(tokens: Tensor, indices: Tensor) -> Tensor:
    return tokens.take_along_dim(indices[..., None], 1)


class MAEDecoder(nn.Module):
    """From the encoder's tokens to the pixels of the hidden patches."""

    def __init__(self, encoder: ViT, width: int = 512, depth: int = 8, num_heads: int = 16) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.embed = nn.Linear(encoder.width, width)
        self.mask_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.pos_embed = nn.Parameter(sine_positions(encoder.pos_embed.shape[1:3], width), False)
        self.layers = nn.Sequential(
            *(
                Block(width, Attention(width, num_heads), FeedForward(width, 4 * width))
                for _ in range(depth)
            )
        )
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.pred = nn.Linear(width, 3 * encoder.patch_embed.patch_size**2)
        init_linear_layers(self)

    def forward(self, encoded: Tensor, split: Split) -> Tensor:
        # Attention ignores order, so the patches need not go back to their places.
        positions = self.pos_embed.flatten(1, 2)
        placeless = encoded.shape[1] - split.seen.shape[1]
        seen = self.embed(encoded) + F.pad(_pick(positions, split.seen), (0, 0, 0, placeless))
        tokens = self.layers(torch.cat([seen, self.mask_token + _pick(positions, split.hidden)], 1))
        return self.pred(self.norm(tokens[:, encoded.shape[1] :]))


@MODELS.register_module()
class MaskedAutoencoder(BaseModel):
    """Hides `mask_ratio` of the patches and learns to predict them from the rest.

    With `normalise_targets`, each patch is predicted up to its own mean and variance.
    """

    def __init__(
        self,
        backbone: dict[str, Any],
        decoder: dict[str, int] | None = None,
        mask_ratio: float = 0.75,
        normalise_targets: bool = True,
        data_preprocessor: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(
            MODELS.build(data_preprocessor or dict(type="mmvitpose.BatchPreprocessor"))
        )
        self.backbone = MODELS.build(backbone)
        require_plain_vit(self.backbone, "MAE")
        embedding = self.backbone.patch_embed
        if embedding.padding or embedding.stride != embedding.patch_size:
            raise InputError(
                "MAE's patches must tile the image. Set `model.backbone.patch_padding=0`, "
                "and leave `patch_stride` out."
            )
        self.grid = tuple(self.backbone.pos_embed.shape[1:3])
        self.num_patches = self.grid[0] * self.grid[1]
        self.num_seen = int(self.num_patches * (1 - mask_ratio))
        if not 0 < self.num_seen < self.num_patches:
            raise InputError(f"A `mask_ratio` of {mask_ratio} hides no patch, or all of them.")
        self.normalise_targets = normalise_targets
        self.backbone.pos_embed.requires_grad = False
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, self.backbone.width))
        self.mae_decoder = MAEDecoder(self.backbone, **decoder or {})

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        """The loss or, in any other mode, the images with their hidden patches predicted."""
        split = self.random_split(inputs)
        return self.loss(inputs, split) if mode == "loss" else self.reconstruct(inputs, split)

    def random_split(self, images: Tensor, generator: torch.Generator | None = None) -> Split:
        # Drawn on the host, where a run's seed gives the same split on any device.
        noise = torch.rand(len(images), self.num_patches, generator=generator, device="cpu")
        order = noise.argsort(1).to(images.device, non_blocking=True)
        return Split(order[:, : self.num_seen], order[:, self.num_seen :])

    def predict_patches(self, images: Tensor, split: Split) -> Tensor:
        """Float32 (B, hidden, pixels x 3)."""
        backbone = self.backbone
        seen = _pick(backbone.embed(images).flatten(1, 2), split.seen)
        encoded = backbone.norm(backbone.encode(backbone.with_extra_tokens(seen, self.class_token)))
        return self.mae_decoder(encoded, split).float()

    def loss(self, images: Tensor, split: Split) -> dict[str, Tensor]:
        targets = _pick(self.to_patches(images), split.hidden)
        mean, deviation = self._statistics(targets)
        predicted = self.predict_patches(images, split)
        return {"loss_pixels": F.mse_loss(predicted, (targets - mean) / deviation)}

    def reconstruct(self, images: Tensor, split: Split) -> Tensor:
        """A normalised patch gets the true one's mean and variance back."""
        mean, deviation = self._statistics(_pick(self.to_patches(images), split.hidden))
        return self.paste(
            images, split.hidden, self.predict_patches(images, split) * deviation + mean
        )

    def _statistics(self, patches: Tensor) -> tuple[Tensor | float, Tensor | float]:
        if not self.normalise_targets:
            return 0.0, 1.0
        variance, mean = torch.var_mean(patches, -1, keepdim=True)
        return mean, (variance + 1e-6).sqrt()

    def to_patches(self, images: Tensor) -> Tensor:
        """(B, patches, pixels x 3), with the channel varying fastest."""
        (rows, columns), side = self.grid, self.backbone.patch_embed.patch_size
        if images.shape[2:] != (rows * side, columns * side):
            raise InputError(
                f"MAE takes images of {rows * side}x{columns * side}, not "
                f"{images.shape[2]}x{images.shape[3]}. Make `model.backbone.img_size` "
                f"a multiple of {side}."
            )
        grid = images.reshape(len(images), 3, rows, side, columns, side)
        return grid.permute(0, 2, 4, 3, 5, 1).flatten(3).flatten(1, 2)

    def paste(self, images: Tensor, indices: Tensor, patches: Tensor) -> Tensor:
        """The images, with the patches at `indices` replaced."""
        side = self.backbone.patch_embed.patch_size
        whole = self.to_patches(images).scatter(1, indices[..., None].expand_as(patches), patches)
        return (
            whole.view(-1, *self.grid, side, side, 3)
            .permute(0, 5, 1, 3, 2, 4)
            .reshape(images.shape)
        )
