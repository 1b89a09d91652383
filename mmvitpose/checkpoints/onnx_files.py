"""Our ONNX files: a graph, and beside it all that `predict` and `test` need. See docs/export.md."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from mmvitpose import __version__
from mmvitpose.checkpoints.sources import locate
from mmvitpose.checkpoints.writing import to_plain
from mmvitpose.errors import InputError

METADATA_KEY = "mmvitpose"
FORMAT_VERSION = 1


def new_metadata(**entries: Any) -> dict[str, Any]:
    return to_plain(dict(format=FORMAT_VERSION, version=__version__, **entries))


def meta_from_json(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The dataset's names, with the numbers as keys again that JSON made text of."""
    meta = dict(metadata["dataset_meta"])
    if "keypoint_id2name" in meta:
        meta["keypoint_id2name"] = dict(enumerate(meta["keypoint_id2name"].values()))
    return meta


class OnnxFile:
    """ONNX Runtime on one file: on the GPU if both `device_type` and that library's build allow."""

    def __init__(self, source: str | Path, device_type: str = "cpu") -> None:
        self.source, self._path, self._on_gpu = str(source), locate(source), device_type == "cuda"
        self._threads = torch.get_num_threads()
        self._session = self._open(self._threads)
        self.provider = self._session.get_providers()[0].removesuffix("ExecutionProvider")
        self.metadata = self._read_metadata()

    def _open(self, threads: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its errors are raised too
        options.intra_op_num_threads = threads
        # Between runs, the cores decode, draw and run other models.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        wanted = ["CUDAExecutionProvider"] * self._on_gpu + ["CPUExecutionProvider"]
        providers = [own for own in wanted if own in onnxruntime.get_available_providers()]
        try:
            return onnxruntime.InferenceSession(self._path, options, providers)
        except Exception as error:  # its classes share no base
            raise InputError(f"{self.source} is damaged or no ONNX model: {error}") from error

    @cached_property
    def _session_for_one_core(self) -> Any:
        return self._session if self._threads == 1 else self._open(1)

    def _read_metadata(self) -> dict[str, Any]:
        try:
            metadata = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            version = metadata["format"]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self.source} was not written by `mmvitpose export`.") from error
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self.source} has format {version}, and this release reads format "
                f"{FORMAT_VERSION}. Upgrade mmvitpose."
            )
        return metadata

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def run(self, outputs: Sequence[str], inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        count = len(inputs["images"])
        if self.provider != "CPU" or -count % self._threads > count / 4:
            return self._run(self._session, outputs, inputs)
        # An image for each core is a fifth faster than all cores on each of the graph's steps.
        singles = [{name: own[i : i + 1] for name, own in inputs.items()} for i in range(count)]
        with ThreadPoolExecutor(self._threads) as pool:
            answers = pool.map(partial(self._run, self._session_for_one_core, outputs), singles)
            return [np.concatenate(parts) for parts in zip(*answers, strict=True)]

    def _run(self, session: Any, outputs: Sequence[str], inputs: Mapping[str, Any]) -> list:
        from onnxruntime import RunOptions
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

        options = RunOptions()
        options.only_execute_path_to_fetches = True
        try:
            return session.run(outputs, inputs, options)
        except InvalidArgument as error:
            height, width = inputs["images"].shape[1:3]
            raise InputError(
                f"{self.source} does not take images of {width}x{height} pixels. Use the config "
                "that it was exported with."
            ) from error
