"""Hold an exported file against the model that it came from, through the same `Predictor`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mmvitpose.datasets.figures import random_scene
from mmvitpose.errors import InputError
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.predictor import Predictor
from mmvitpose.inference.tasks import Task

# Each result's tolerance, and the share that must lie within it. Rounding can move the maximum of
# a flat heatmap, a class at a border, or a patch between two clusters.
_TOLERANCES = dict(
    keypoints=(0.1, 0.9), keypoint_scores=(1e-3, 1), embeddings=(1e-3, 0.6), segments=(0, 0.99)
)


def check_export(model: Any, path: Path, size: tuple[int, int]) -> str:
    """On drawn scenes, in a batch and alone. Returns what was found, as a sentence."""
    theirs, ours = (_results(own, model.task, size) for own in (path, model))
    findings = []
    for name, (tolerance, least) in _TOLERANCES.items():
        if getattr(ours[0], name) is not None:
            found, wanted = (
                np.stack([getattr(own, name) for own in each]) for each in (theirs, ours)
            )
            share = np.isclose(found, wanted, 0, tolerance).mean()
            close = f"within {tolerance:g}" if tolerance else "the same"
            findings.append(f"{share:.1%} of the {name.replace('_', ' ')} are {close}")
            if share < least:
                raise InputError(
                    f"The graph differs from PyTorch, so was not saved: {findings[-1]}."
                )
    return f"Checked against PyTorch: {', and '.join(findings)}."


def _results(model: Any, task: str, size: tuple[int, int]) -> list[Prediction]:
    boxes = "whole" if Task.known[task].takes_boxes else None
    predictor = Predictor(model, boxes=boxes, batch_size=4, precision="fp32", device="cpu")
    if testing := getattr(predictor.task.model, "testing", None):
        # The graph takes 8 bits, so a window that we had resized would reach it rounded.
        predictor.task.model.testing = replace(
            testing, window=size, stride=None, box=None, scales=[1]
        )
    scenes = [random_scene(np.random.default_rng(seed), (160, 120)).image for seed in range(5)]
    return list(predictor.stream([cv2.resize(own, size[::-1]) for own in scenes]))
