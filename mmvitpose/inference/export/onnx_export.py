import os
from pathlib import Path
from typing import Any

from mmvitpose.console import say
from mmvitpose.engine.trained_models import init_model
from mmvitpose.errors import InputError
from mmvitpose.files import staged
from mmvitpose.inference.export.checking import check_export
from mmvitpose.inference.export.labelled_data import LabelledData
from mmvitpose.inference.export.quantising import quantise
from mmvitpose.inference.export.tracing import graph_of, trace
from mmvitpose.visualization import headlines

MOST_LOST = 0.05  # of a score from 0 to 1, beyond which int8 has failed


def export_onnx(model: Any, path: Path, int8_data: LabelledData | None = None) -> None:
    """`path` is written only once the graph has passed its checks."""
    graph = graph_of(model)
    with staged(path.parent) as folder:
        trace(graph, draft := folder / path.name)
        say(check_export(model, draft, graph.size))
        if int8_data:
            before = int8_data.score(init_model(None, draft), "Scoring float32")
            for file in folder.iterdir():
                os.remove(file)
            quantise(graph, int8_data.calibration_images(graph.size))
            trace(graph, draft, "int8")
            _compare(before, int8_data.score(init_model(None, draft), "Scoring int8"))


def _compare(before: dict[str, float], after: dict[str, float]) -> None:
    names = headlines(before)
    for name in names:
        say(f"{name}: {before[name]:.4f} in float32, {after[name]:.4f} in int8.")
    if names and 0 <= before[names[0]] <= 1 and before[names[0]] - after[names[0]] > MOST_LOST:
        raise InputError(
            f"In int8 this model loses more than {MOST_LOST} of its {names[0]}, so it was not "
            "saved. Export it without `--int8`."
        )
