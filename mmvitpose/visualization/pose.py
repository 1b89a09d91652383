from typing import Any

import cv2
import numpy as np

TILE_HEIGHT = 256
_BITS = 4  # OpenCV draws at sub-pixel positions in fixed point


def draw_pose(
    image: np.ndarray,
    keypoints: np.ndarray,
    shown: np.ndarray,
    skeleton: dict[str, Any],
    box: np.ndarray | None = None,
    outlined: bool = True,
) -> None:
    """Draw the `shown` keypoints (K, 2) in place. `skeleton` is a dataset's mmpose metainfo."""
    size = np.ptp(box.reshape(2, 2), axis=0).max() if box is not None else max(image.shape)
    stroke = max(1, round(size / (130 if len(keypoints) < 50 else 260)))
    points = (np.nan_to_num(keypoints).clip(-1e5, 1e5) * 2**_BITS).round().astype(int).tolist()

    def bgr(colour: Any) -> list[int]:
        return [int(value) for value in colour[::-1]]

    if box is not None and outlined:
        start, end = box.reshape(2, 2).round().astype(int).tolist()
        cv2.rectangle(image, start, end, (255, 255, 255), 1)
    links = zip(skeleton["skeleton_links"], skeleton["skeleton_link_colors"], strict=True)
    for (first, second), colour in links:
        if shown[first] and shown[second]:
            cv2.line(image, points[first], points[second], bgr(colour), stroke, cv2.LINE_AA, _BITS)
    for index in np.flatnonzero(shown):
        for radius, colour in (
            (stroke + 1, [255] * 3),
            (stroke, skeleton["keypoint_colors"][index]),
        ):
            cv2.circle(image, points[index], radius << _BITS, bgr(colour), -1, cv2.LINE_AA, _BITS)


def at_tile_height(crop: np.ndarray) -> np.ndarray:
    size = (round(TILE_HEIGHT * crop.shape[1] / crop.shape[0]), TILE_HEIGHT)
    return cv2.resize(np.ascontiguousarray(crop), size, interpolation=cv2.INTER_CUBIC)


def draw_crop(
    crop: np.ndarray, keypoints: np.ndarray, shown: np.ndarray, skeleton: dict[str, Any]
) -> np.ndarray:
    """A tile for a sheet. The keypoints have the crop's corners at 0 and 1."""
    image = at_tile_height(crop)
    # Enlarging moves the corner pixels' centres inwards.
    source, size = np.array(crop.shape[1::-1]), image.shape[1::-1]
    draw_pose(image, (keypoints * (source - 1) + 0.5) * size / source - 0.5, shown, skeleton)
    return image
