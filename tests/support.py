import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
import torch

from mmvitpose import init_model
from mmvitpose.checkpoints import new_checkpoint, read_checkpoint, write_checkpoint
from mmvitpose.cli import main
from mmvitpose.config import read_config, resolve_config
from mmvitpose.registry import MODELS
from mmvitpose.visualization.video import VideoFile

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
BOXES = "person_detection_results/COCO_val2017_detections_AP_H_56_person.json"
TRAIN_FILE = "annotations/person_keypoints_train2017.json"
VAL_FILE = "annotations/person_keypoints_val2017.json"

TINY_MODEL = """
precision = "fp32"
model = dict(
    backbone=dict(
        img_size=(64, 48), width=32, depth=2, num_heads=2, drop_path_rate=0.3, init_cfg=None
    ),
    head=dict(in_channels=32, deconv_out_channels=(8, 8)),
)
train_dataloader = dict(batch_size=4)
val_dataloader = dict(batch_size=8)
test_dataloader = dict(batch_size=8)
"""
SMALL_MODEL = """
precision = "fp32"
model = dict(
    backbone=dict(
        img_size=(96, 64), width=64, depth=2, num_heads=2, position_init="sine", init_cfg=None,
        drop_path_rate=0,
    ),
    head=dict(in_channels=64, deconv_out_channels=(32, 32), sigma=1, blur_kernel_size=5),
)
_base_.optim_wrapper.optimizer.lr = 4e-3
_base_.optim_wrapper.paramwise_cfg.pop("custom_keys")
train_dataloader = dict(batch_size=8)
val_dataloader = dict(batch_size=8)
test_dataloader = dict(batch_size=8)
"""


SMALL_TRANSPOSE = """
precision = "fp32"
model = dict(
    backbone=dict(
        stem=dict(depth=18, stem_channels=16, base_channels=16), img_size=(96, 64), width=32,
        depth=2, num_heads=2, hidden_width=48, dropout=0.1, init_cfg=None,
    ),
    head=dict(in_channels=32, deconv_out_channels=(32,), sigma=1, blur_kernel_size=5),
)
train_dataloader = dict(batch_size=8)
val_dataloader = dict(batch_size=8)
test_dataloader = dict(batch_size=8)
"""
TINY_REID = """
precision = "fp32"
model = dict(
    backbone=dict(
        img_size=(64, 32), patch_size=8, patch_stride=8, width=24, depth=3, num_heads=2,
        init_cfg=None,
    ),
    cross_attention=dict(layer=1),
)
train_dataloader = dict(batch_size=16)
"""
TINY_SEGMENTER = """
precision = "fp32"
model = dict(
    backbone=dict(
        img_size=(48, 48), patch_size=8, width=24, depth=2, num_heads=2, dropout=0.05, init_cfg=None
    ),
    decoder=dict(dropout=0.05),
    test_cfg=dict(box=(96, 48)),
)
_base_.train_dataloader.dataset.pipeline[2].scale = (96, 48)
_base_.optim_wrapper.optimizer.lr = 2e-3
train_dataloader = dict(batch_size=4)
"""
TINY_DETECTOR = """
precision = "fp32"
model = dict(
    backbone=dict(
        img_size=(128, 192), width=24, depth=2, num_heads=2, init_cfg=None,
        attention=dict(window=5, full_blocks=1),
    ),
    neck=dict(out_channels=8),
    rcnn=dict(anchor_scale=3, box_width=16, proposals=(30, 20), min_score=0.01),
    period=4,
)
_base_.optim_wrapper.optimizer.lr = 1e-3
train_dataloader = dict(batch_size=2)
"""
TRANSPOSE = "mmvitpose::transpose_r_a3_coco.py"


def write_config(folder, *lines, base="mmvitpose::vitpose_t_coco.py"):
    # mmengine shares a logger between runs of one config name in one second.
    path = folder / f"config_{uuid.uuid4().hex[:8]}.py"
    path.write_text("\n".join([f"_base_ = {str(base)!r}", *lines]))
    return path


def words(args):
    """Split text that starts with an option, such as "--epochs 1". Paths stay whole."""
    return [word for arg in map(str, args) for word in (arg.split() if arg[:2] == "--" else [arg])]


def command(*args):
    """Run the command line in this process."""
    main(words(args))


def run(*args):
    """As `command`, for one that has a runner, which needs a name of its own."""
    command(*args, "--cfg-options", f"experiment_name=run_{uuid.uuid4().hex[:8]}")


def refusal(*args, start=run):
    """The message with which the command line exits."""
    with pytest.raises(SystemExit) as exit_info:
        start(*args)
    message = exit_info.value.code
    assert message.startswith("Error: ")
    assert "Traceback" not in message
    return message


def failure(*args):
    """As `refusal`, for a command that has no runner."""
    return refusal(*args, start=command)


def execute(*args, **env):
    """Run a program of this environment, and return its output."""
    command = [str(BIN / args[0]), *words(args[1:])]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | env, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def metrics(work_dir):
    return json.loads(Path(work_dir, "metrics.json").read_text())


def parameters(path):
    with torch.device("meta"):
        model = MODELS.build(dict(resolve_config(read_config(path)).model, _scope_="mmvitpose"))
    return sum(weight.numel() for weight in model.parameters())


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def assert_same_weights(first, second):
    weights = [read_checkpoint(source).weights for source in (first, second)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def assert_matches(actual, expected, tolerance=1e-4):
    assert actual.shape == expected.shape
    assert (actual - expected).abs().max() <= tolerance * expected.abs().max()


@torch.no_grad()
def scrambled(model):
    """Fresh models have zero biases and unit norms, which would hide a mix-up."""
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.add_(
                0.1 * (torch.rand_like if "running_var" in name else torch.randn_like)(tensor)
            )
    return model.eval()


def distiller_options(kind, teacher, token):
    options = [f"model.distiller.type={kind}"]
    options += [f"model.distiller.teacher.checkpoint={teacher}"] * ("Output" in kind)
    return options + [f"model.distiller.token={token}"] * ("Token" in kind)


def lines(folder="out"):
    return list(map(json.loads, Path(folder, "predictions.jsonl").read_text().splitlines()))


def save_untrained(config, path, **options):
    """A checkpoint of scrambled weights."""
    model = scrambled(init_model(config, cfg_options=options))
    write_checkpoint(new_checkpoint(model, model.cfg.to_dict(), model.dataset_meta), Path(path))
    return path


def write_video(path, frames, rate=10):
    video = VideoFile(Path(path), rate, quality=0)
    for frame in frames:
        video.add(frame)
    video.close()
    return path
