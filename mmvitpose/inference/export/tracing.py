"""From a model to an ONNX file that carries its own metadata."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch.export import Dim

from mmvitpose.checkpoints.onnx_files import METADATA_KEY, new_metadata
from mmvitpose.config.tree import crop_size
from mmvitpose.engine.inference import inference_copy
from mmvitpose.engine.precision import Precision
from mmvitpose.engine.stored_config import input_steps
from mmvitpose.errors import InputError
from mmvitpose.models import BatchPreprocessor
from mmvitpose.models.exported import Exported, Graph

OPSET = 20  # the first with GELU
# Beyond 2 GB, the format needs the weights in a second file.
_MAX_INLINE_BYTES = 2 * 10**9


def graph_of(model: Any) -> Graph:
    """Around a copy of `model`, which shares its weights."""
    kind = Exported.kinds().get(getattr(model, "task", ""))
    if kind is None or not isinstance(model.data_preprocessor, BatchPreprocessor):
        raise InputError(
            f"{type(model).__name__} cannot be exported. Our pose, re-identification and "
            "segmentation models can."
        )
    width, height = crop_size(model.cfg.test_dataloader) or model.backbone.img_size[::-1]
    return kind.graph(inference_copy(model, Precision("fp32", "cpu")), (height, width)).eval()


def metadata_of(graph: Graph, precision: str) -> dict[str, Any]:
    model = graph.model
    return new_metadata(
        task=model.task,
        precision=precision,
        image_size=graph.size,
        settings=graph.settings(),
        steps=input_steps(model.cfg.test_dataloader.dataset),
        dataset_meta=model.dataset_meta,
    )


def trace(graph: Graph, path: Path, precision: str = "fp32") -> None:
    """`precision` is what the metadata states."""
    example = graph.example()
    sides = {1: Dim.DYNAMIC, 2: Dim.DYNAMIC} if graph.any_size else {}
    shapes = [{0: Dim.DYNAMIC} | (sides if own.ndim == 4 else {}) for own in example]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        graph(*example)  # so that what is cached on first use holds real values
        try:
            program: Any = torch.onnx.export(
                graph,
                example,
                input_names=graph.inputs,
                output_names=graph.outputs,
                dynamic_shapes=shapes,
                opset_version=OPSET,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            reason = str(error.__cause__ or error).strip().partition("\n")[0]
            raise InputError(f"PyTorch cannot export this model: {reason}") from error
    _describe(program.model, graph)
    program.model.metadata_props[METADATA_KEY] = json.dumps(metadata_of(graph, precision))
    size = sum(own.const_value.nbytes for own in program.model.graph.initializers.values())
    program.save(path, external_data=size > _MAX_INLINE_BYTES)


def _describe(model: Any, graph: Graph) -> None:
    for value in (*model.graph.inputs, *model.graph.outputs):
        names = ["rows", "columns"] if value.name == "scores" else ["height", "width"]
        sides = [*names, *value.shape[3:]] if graph.any_size else value.shape[1:]
        value.shape = ir.Shape(["batch", *sides])
        if value.name in graph.defaults:
            value.shape = ir.Shape(["batch_or_one"])
            value.const_value = ir.tensor(graph.defaults[value.name], name=value.name)
            model.graph.register_initializer(value)
    # The exporter notes each step's source line, with the paths of this machine.
    ClearMetadataAndDocStringPass()(model)
