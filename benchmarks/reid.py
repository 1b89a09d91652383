"""Re-identification: our steps against the plain model's in float32, and the metric at scale."""

import argparse
import copy
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import torch
from mmengine.registry import DefaultScope

import benchmarks.reid_peer  # noqa: F401  (registers PlainReID)
from benchmarks.contenders import DEVICE, FASTEST
from benchmarks.probes import now, peak_memory
from mmvitpose import init_model
from mmvitpose.engine.hardware import device_name, reuse_freed_memory
from mmvitpose.engine.inference import inference_copy
from mmvitpose.engine.precision import Precision
from mmvitpose.evaluation import OrderedEvaluator
from mmvitpose.structures import PersonBatch

POSE_CONFIGS = {"t": "vitpose_t_coco.py", "b": "vitpose_b_simple_coco.py"}


def steps(size: str, batch: int, precision: Precision, plain: bool) -> dict[str, Callable]:
    """Each does one batch. Loading is left out, and is the same on both sides."""
    options = {"model.num_identities": 751, "model.cameras": [1, 2]}
    options |= {"model.type": "PlainReID"} if plain else {}
    model: Any = init_model(f"reid_{size}_market.py", None, DEVICE, options)
    pose = init_model(POSE_CONFIGS[size], None, DEVICE)
    model.pose.use(pose if plain else inference_copy(pose, precision), model)
    predictor: Any = copy.deepcopy(model) if plain else inference_copy(model, precision)
    optimiser = torch.optim.SGD(model.train().parameters(), 1e-4, 0.9, fused=not plain)

    images = torch.randn(batch, 3, 256, 128, device=DEVICE)
    boxes = torch.tensor([[10, 20, 80, 120]]).repeat(batch, 1)
    labels = PersonBatch(torch.arange(batch) // 4, boxes, [dict(camera=1)] * batch).to(
        images.device
    )

    def train() -> None:
        with precision.autocast():
            loss, _ = model.parse_losses(model.loss(images, labels))
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    def alone(work: Callable) -> Callable:
        return torch.no_grad()(precision.autocast()(work))

    return {
        "train": train,
        "of which the pose model": alone(lambda: model.pose.person_map(images)),
        "embed, as a test does": alone(lambda: predictor.predict_batch(images, labels)),
    }


def time_models(size: str, batch: int, rounds: int) -> None:
    sides = {"plain, fp32": ("fp32", True), f"ours, {FASTEST}": (FASTEST, False)}
    sides["ours, fp32"] = ("fp32", False)
    built = {
        by: steps(size, batch, Precision(name, DEVICE), plain)
        for by, (name, plain) in sides.items()
    }
    for work in built["plain, fp32"]:
        seconds: dict[str, list[float]] = {by: [] for by in built}
        for _ in range(1 + rounds):  # the first warms up
            for by, own in built.items():
                start = now()
                own[work]()
                seconds[by].append(now() - start)
        plain = median(seconds["plain, fp32"][1:])
        for by, taken in seconds.items():
            own_time = median(taken[1:])
            print(f"{size}, {work}, {by}: {batch / own_time:,.1f} crops/s, {plain / own_time:.2f}x")


def time_metric(queries: int, gallery: int, rerank: bool) -> None:
    """On random embeddings of size B's width, in batches, as a test delivers them."""
    with DefaultScope.overwrite_default_scope("mmvitpose"):
        evaluator = OrderedEvaluator(dict(type="ReIDMetric", rerank=rerank))
    rng = np.random.default_rng(0)
    for first in range(0, queries + gallery, 32):
        vectors = rng.standard_normal((min(32, queries + gallery - first), 3840), np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        crops = [
            dict(
                embedding=vector,
                person=str(index % 750),
                camera=str(index % 7),
                img_path=str(index),
            )
            | dict(is_query=index < queries, is_gallery=index >= queries)
            for index, vector in enumerate(vectors, first)
        ]
        evaluator.process(crops)
    start = time.time()
    evaluator.evaluate(queries + gallery)
    print(f"{queries:,} x {gallery:,}: {time.time() - start:.1f} s, {peak_memory() / 1e9:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*POSE_CONFIGS, "metric"], help="a model's size, or metric")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--gallery", type=int, default=15_913)
    parser.add_argument("--rerank", action="store_true")
    args = parser.parse_args()
    print(device_name())
    reuse_freed_memory()
    if args.what == "metric":
        time_metric(3368, args.gallery, args.rerank)
    else:
        time_models(args.what, args.batch_size, args.rounds)


if __name__ == "__main__":
    main()
