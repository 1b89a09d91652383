import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmvitpose.checkpoints import to_plain
from mmvitpose.console import console
from mmvitpose.errors import InputError, check_choice, first_few
from mmvitpose.files import write_text
from mmvitpose.inference.finders.files import coco_image_id
from mmvitpose.inference.inputs import MASKS, PICTURES, RESULTS, Source
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.saving.formats import FORMATS, Format, check_mot
from mmvitpose.progress import Bar
from mmvitpose.visualization import save_image
from mmvitpose.visualization.video import VideoFile

FORMAT_VERSION = 1
_FACTS = "model.json"

Batch = Sequence[tuple[Source, Prediction]]


@dataclass
class Summary:
    frames: int = 0  # and photos
    instances: int = 0
    seconds: float = 0
    failures: dict[str, str] = field(default_factory=dict)  # each input's message


class _Names:
    """An output's name for each input, no two alike even on a disk that ignores case."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def new(self, name: str) -> str:
        folder, file = os.path.split(name)
        stem = os.fsdecode(os.fsencode(Path(file).stem)[:220])  # a name may have 255 bytes
        stem = found = os.path.join(folder, stem.lstrip(".") or "_")
        while self._uses[found.casefold()]:
            self._uses[stem.casefold()] += 1
            found = f"{stem}-{self._uses[stem.casefold()]}"
        self._uses[found.casefold()] = 1
        return found


class ResultFolder:
    def __init__(
        self, path: Path, formats: Sequence[str], draw: Callable[[Prediction], np.ndarray] | None
    ) -> None:
        self.path, self._draw, self.summary = path, draw, Summary()
        self._kinds = dict.fromkeys(
            ["jsonl", *([formats] if isinstance(formats, str) else formats)]
        )
        for kind in self._kinds:
            check_choice("A format", kind, FORMATS)
        self._formats: list[Format] = []
        self._source: Source | None = None
        self._video: VideoFile | None = None

    def check(self, sources: Sequence[Source], box_file: str | Path | None, force: bool) -> None:
        """Refuse what would cost an input or, unless `force`, earlier results."""
        if not any(source.length for source in sources):
            errors = [frame.error for source in sources for frame in source.frames()]
            raise InputError("\n".join(map(str, errors)) or "There are no inputs.")
        names = dict.fromkeys([_FACTS, *(own.path for own in FORMATS.values()), PICTURES, MASKS])
        ours = [(self.path / name).resolve() for name in names]
        files = [file for source in sources for file in source.files]
        for file in [*files, *filter(None, [box_file])]:
            real = Path(file).expanduser().resolve()
            if any(map(real.is_relative_to, ours)):
                raise InputError(f"{file} lies among the outputs. Choose another `--out-dir`.")
        earlier = [own for own in names if os.path.lexists(self.path / own)]
        are_results = {_FACTS, RESULTS} <= set(earlier)
        if earlier and not (force and are_results):
            forcing = ", or add `--force` to replace results of the same names" * are_results
            raise InputError(
                f"{self.path} already holds {first_few(earlier)}. Choose another "
                f"`--out-dir`{forcing}."
            )

    @contextmanager
    def writing(
        self, sources: Sequence[Source], facts: Mapping[str, Any]
    ) -> Iterator[Callable[[Batch], None]]:
        """Gives a function that hands a batch to a thread, which is waited for even on Ctrl-C."""
        if "mot" in self._kinds:
            check_mot(facts, any(source.rate for source in sources))
        self._names = _Names()
        self._ids = _image_ids(sources)
        self._bar = Bar(sum(source.length for source in sources), unit="frames")
        pending: list[Future] = []

        def hand_over(batch: Batch) -> None:
            while pending:
                pending.pop().result()
            pending.append(writer.submit(self._write, batch))

        with ExitStack() as closing:
            closing.callback(self._bar.close)
            closing.callback(self._end_video)
            text = json.dumps(to_plain(dict(format=FORMAT_VERSION, **facts)))
            write_text(self.path / _FACTS, text + "\n")
            for kind in self._kinds:
                self._formats.append(own := FORMATS[kind](self.path, facts))
                closing.callback(own.close)
                own.start()
            writer = closing.enter_context(ThreadPoolExecutor(1))
            yield hand_over
            hand_over([])
        self.summary.seconds = time.monotonic() - self._bar.started

    def _write(self, batch: Batch) -> None:
        for source, found in batch:
            if source is not self._source:
                self._begin(source)
            if found.error:
                self.summary.failures[found.source] = found.error
                console.print(f"Failed: {found.error}".encode(errors="replace").decode())
            elif "coco" in self._kinds:
                found.extra.setdefault(
                    "image_id", self._ids.get(source.path, self.summary.frames + 1)
                )
            files = {} if found.error else self._save_pictures(found)
            for own in self._formats:
                own.write(found, self._name, files)
            if not found.error:
                self.summary.frames += 1
                self.summary.instances += 0 if found.boxes is None else len(found.boxes)
                self._bar.advance("Predicting", self.summary.frames, 1)

    def _end_video(self) -> None:
        if self._video:
            self._video.close()

    def _begin(self, source: Source) -> None:
        self._end_video()
        self._name = self._names.new(source.name)
        self._source, self._video = source, None
        if source.rate and self._draw:
            self._video = VideoFile(self.path / PICTURES / f"{self._name}.mp4", source.rate)

    def _save_pictures(self, found: Prediction) -> dict[str, str]:
        files = {}
        if self._draw:
            files["picture"] = f"{PICTURES}/{self._name}.{'mp4' if self._video else 'jpg'}"
            if self._video:
                self._video.add(self._draw(found), found.time)
            else:
                save_image(self._draw(found), self.path / files["picture"])
        if found.segments is not None:
            frame = "" if found.frame is None else f"/{found.frame:06}"
            files["mask"] = f"{MASKS}/{self._name}{frame}.png"
            save_image(found.segments, self.path / files["mask"])
        return files


def _image_ids(sources: Sequence[Source]) -> dict[str, int | None]:
    """The numbers that photos are named by, if those tell all inputs apart."""
    ids = {own.path: None if own.rate else coco_image_id(own.path) for own in sources}
    return ids if len(set(ids.values()) - {None}) == len(sources) else {}
