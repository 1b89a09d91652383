"""One HTML file, which needs no server or network, to explore the attention in a photo's crops."""

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from mmvitpose.explanation import Explanation
from mmvitpose.files import atomic_write
from mmvitpose.layers import AttentionMatrix, FullMatrix
from mmvitpose.visualization.attention import DIMMING, OPACITY, PALETTE

_LEAST_LOG_WEIGHT = -30.0


def save_page(
    explanations: Sequence[Explanation],
    path: Path,
    title: str,
    area: str = "dependency",
    threshold: float = 0.0,
    keypoint: str | None = None,
) -> None:
    """`area`, `threshold` and `keypoint` are what the page opens with."""
    assets = files(__package__) / "page"
    before, after = (assets / "attention.html").read_text("utf-8").split("<!-- data -->")
    colours = dict(palette=PALETTE[:, ::-1].tolist(), opacity=OPACITY.tolist(), dimming=DIMMING)
    settings = dict(colours, title=title, area=area, threshold=threshold, keypoint=keypoint)
    settings["titles"] = [explanation.title for explanation in explanations]
    with atomic_write(path, durable=False) as file:
        file.write(f"{before}{_data_element('settings', settings)}".encode())
        for explanation in explanations:  # an element each, so that only the one shown is parsed
            file.write(_data_element("crop", _describe(explanation)).encode())
        script = (assets / "attention.js").read_text("utf-8")
        file.write(f"<script>\n{script}</script>{after}".encode())


def _data_element(kind: str, content: dict[str, Any]) -> str:
    text = json.dumps(content).replace("<", "\\u003c")  # so that no name can end the element
    return f'<script type="application/json" class="{kind}">{text}</script>\n'


def _describe(explanation: Explanation) -> dict[str, Any]:
    points = zip(
        explanation.names, explanation.locate(explanation.names), explanation.scores, strict=True
    )
    return dict(
        image=b64encode(cv2.imencode(".png", explanation.crop)[1].tobytes()).decode(),
        corners=explanation.corners.tolist(),
        grid=explanation.grid,
        **explanation.cells._asdict(),
        keypoints=[
            dict(name=name, x=float(x), y=float(y), score=float(score))
            for name, (x, y), score in points
        ]
        + [dict(name=name, token=token) for name, token in explanation.off_grid.items()],
        links=np.asarray(explanation.skeleton.get("skeleton_links", [])).tolist(),
        layers=list(map(_layer, explanation.matrices)),
    )


def _layer(matrix: AttentionMatrix) -> dict[str, Any]:
    """The weights or, if that is smaller, what gives any of their rows or columns."""
    if isinstance(matrix, FullMatrix) and 2 * matrix.key.numel() < matrix.size**2:
        log_sums = torch.cat([matrix.logits(chunk).logsumexp(-1) for chunk in matrix.chunks()], 1)
        parts = dict(query=matrix.query, key=matrix.key, logSums=log_sums)
        return {name: _packed(values) for name, values in parts.items()}
    weights = torch.cat([matrix.rows(chunk) for chunk in matrix.chunks()])
    return dict(logWeights=_packed(weights.log().clamp(min=_LEAST_LOG_WEIGHT)))


def _packed(values: Tensor) -> dict[str, Any]:
    """As deflated 16-bit integers, with the scale that restores them."""
    scale = float(values.abs().max()) / 32767 or 1.0
    integers = (values / scale).round().cpu().numpy().astype("<i2")
    data = b64encode(zlib.compress(integers.tobytes(), level=1)).decode()
    return dict(shape=values.shape, scale=scale, data=data)
