"""The re-identification metric's time and memory, at Market-1501's size or beyond."""

import argparse
import time

import numpy as np
from mmengine.registry import DefaultScope

from benchmarks.probes import peak_memory
from mmvitpose.engine.hardware import device_name, reuse_freed_memory
from mmvitpose.evaluation import OrderedEvaluator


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
    parser.add_argument("--gallery", type=int, default=15_913)
    parser.add_argument("--rerank", action="store_true")
    args = parser.parse_args()
    print(device_name())
    reuse_freed_memory()
    time_metric(3368, args.gallery, args.rerank)


if __name__ == "__main__":
    main()
