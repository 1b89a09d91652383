"""What mmpose's own ViTPose configs need in order to start at all today."""

import sys
from pathlib import Path

import mmvitpose  # noqa: F401  (the stand-ins for mmcv._ext and xtcocotools)

sys.path.append(str(Path(sys.prefix, "peers")))  # where `make benchmark` puts mmpretrain
sys.modules["transformers"] = None  # type: ignore[assignment]  # mmpretrain crashes beside version 5

import mmpose.engine  # noqa: E402, F401  (registers its layer decay)
import mmpretrain.utils.dependency  # noqa: E402

mmpretrain.utils.dependency.WITH_MULTIMODAL = False
