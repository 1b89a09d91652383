"""mmpose's `UDPHeatmap` codec, for whole batches on any device."""

from collections.abc import Sequence
from functools import cache

import cv2
import torch
from torch import Tensor
from torch.compiler import is_exporting

_FLOOR, _CEILING = 1e-3, 50.0  # DARK clips a map to these before its log


class UDPCodec:
    """Keypoints (B, K, 2) to Gaussian heatmaps (B, K, H, W) and back.

    Keypoints are (x, y) with the corner pixels at 0 and 1. Under UDP that holds for the crop and
    its heatmap alike, so neither size is a setting.
    """

    def __init__(self, sigma: float = 2.0, blur_kernel_size: int = 11) -> None:
        if not sigma > 0 or blur_kernel_size not in range(1, 1000, 2):
            raise ValueError("sigma must be positive, and blur_kernel_size odd and below 1000")
        self.sigma = sigma
        self.blur_kernel_size = blur_kernel_size

    def encode(
        self, keypoints: Tensor, visible: Tensor, size: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Targets of `size` (H, W), and weights (B, K) that are 0 where unlabelled or outside."""
        down, within_y = self._profile(keypoints[..., 1], size[0])
        across, within_x = self._profile(keypoints[..., 0], size[1])
        labelled, within = visible >= 0.5, within_x & within_y
        down = down * (labelled & within)[..., None]
        return down[..., :, None] * across[..., None, :], visible * (within | ~labelled)

    def _profile(self, position: Tensor, length: int) -> tuple[Tensor, Tensor]:
        """One axis of the Gaussian, cut at three sigma, and whether that window meets the map."""
        radius = 3 * self.sigma
        position = position[..., None] * (length - 1)
        nearest = (position + 0.5).trunc()
        start, stop = (nearest - radius).trunc(), (nearest + radius + 1).trunc()
        centre = start + (2 * radius + 1) // 2 + position - nearest
        pixels = torch.arange(length, device=position.device)
        profile = torch.exp((pixels - centre) ** 2 / (-2 * self.sigma**2))
        within = (start < length) & (stop >= 0)
        return profile * ((pixels >= start) & (pixels < stop)), within[..., 0]

    def decode(self, heatmaps: Tensor) -> tuple[Tensor, Tensor]:
        """Keypoints and scores (B, K): the peak, moved by a Newton step on the blurred log map.

        A map with no positive value gives pixel (-1, -1). mmpose then adds a step that it reads,
        by mistake, from the previous keypoint's map.
        """
        with torch.autocast(heatmaps.device.type, enabled=False):
            heatmaps = heatmaps.float().contiguous()
            height, width = heatmaps.shape[2:]
            x, y, scores = peaks(heatmaps)
            step_x, step_y = _newton_step(self._log_neighbours(heatmaps, x, y, scores))
            keypoints = [(x - step_x) / (width - 1), (y - step_y) / (height - 1)]
            return torch.stack(keypoints, -1), scores

    def _log_neighbours(self, heatmaps: Tensor, x: Tensor, y: Tensor, scores: Tensor) -> Tensor:
        """The 3x3 values (B, K, 9) of the blurred log map around each peak, edges repeated."""
        height, width = heatmaps.shape[2:]
        down, across = (
            _blur_matrix(length, self.blur_kernel_size, x.device) for length in (height, width)
        )
        steps = torch.arange(-1, 2, device=x.device)
        rows = down[(y[..., None] + steps).clamp(0, height - 1)]
        columns = across[(x[..., None] + steps).clamp(0, width - 1)]
        values = (rows @ heatmaps @ columns.mT).flatten(2)
        # DARK scales the blurred map back up to its peak. That cancels in the log's differences
        # unless a value is clipped, so only such maps are blurred whole.
        if is_exporting():  # a graph is faster without the choice
            values = values * _gain(down @ heatmaps @ across, scores)
        else:
            clipped = (values.amin(2) < _FLOOR) | (scores > _CEILING)
            values[clipped] *= _gain(down @ heatmaps[clipped] @ across, scores[clipped])
        return values.clamp(_FLOOR, _CEILING).log()


def _gain(blurred: Tensor, scores: Tensor) -> Tensor:
    return (scores / blurred.amax((-2, -1))).nan_to_num(0, 0, 0)[..., None]


def peaks(heatmaps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Column, row and value (B, K) of each map's maximum; at (-1, -1) unless it is positive."""
    flat, width = heatmaps.flatten(2), heatmaps.shape[3]
    # On a CPU, NumPy's `argmax` is ten times as fast as PyTorch's.
    in_numpy = flat.is_cpu and not is_exporting()
    index = torch.from_numpy(flat.detach().numpy().argmax(2)) if in_numpy else flat.argmax(2)
    x, y, scores = index % width, index // width, flat.gather(2, index[..., None])[..., 0]
    return x.where(scores > 0, -1), y.where(scores > 0, -1), scores


def _newton_step(patch: Tensor) -> tuple[Tensor, Tensor]:
    up_left, up, _, left, centre, right, _, down, down_right = patch.unbind(2)
    eps = torch.finfo(torch.float32).eps
    dx, dy = (right - left) / 2, (down - up) / 2
    dxx, dyy = right - 2 * centre + left + eps, down - 2 * centre + up + eps
    dxy = (down_right - right - down + centre + centre - left - up + up_left) / 2
    determinant = dxx * dyy - dxy**2
    step_x, step_y = (dyy * dx - dxy * dy) / determinant, (dxx * dy - dxy * dx) / determinant
    return step_x.nan_to_num(0, 0, 0), step_y.nan_to_num(0, 0, 0)


@cache
def _blur_matrix(length: int, kernel_size: int, device: torch.device) -> Tensor:
    """A Gaussian blur along one axis, with zeros beyond the ends, as a symmetric matrix."""
    kernel = torch.from_numpy(cv2.getGaussianKernel(kernel_size, 0)[:, 0]).float()
    taps = torch.arange(length)[:, None] - torch.arange(length) + kernel_size // 2
    inside = (taps >= 0) & (taps < kernel_size)
    return (kernel[taps.clamp(0, kernel_size - 1)] * inside).to(device)
