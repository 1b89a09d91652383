"""Against the outputs of the official code and of mmpose, where the reference cases are at hand."""

import runpy

import pytest
import torch

from mmvitpose import InputError, init_model
from tests.support import ROOT, assert_matches

REFERENCE = ROOT.parent / "shared/reference"
pytestmark = pytest.mark.skipif(not REFERENCE.is_dir(), reason="the reference cases are absent")


def save_case(name, path):
    case = runpy.run_path(str(REFERENCE / "cases.py"))["Case"](REFERENCE / name)
    torch.save(case.checkpoint(), path)
    return case


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("vitpose_official_s", "vitpose_s_coco.py"),
        ("vitpose_official_b", "vitpose_b_coco.py"),
        ("vitpose_official_b_simple", "vitpose_b_simple_coco.py"),
        ("vitpose_mmpose_b", "vitpose_b_coco.py"),
        ("vitpose_mmpose_b_simple", "vitpose_b_simple_coco.py"),
    ],
)
def test_public_checkpoint_gives_its_sources_heatmaps(name, config, tmp_path):
    path = tmp_path / "case.pth"
    case = save_case(name, path)
    heatmaps = init_model(ROOT / "configs" / config, path)(case.inputs(), None, mode="tensor")
    path.unlink()
    assert_matches(heatmaps, case.expected()["heatmaps"])


def test_a_file_with_experts_is_refused():
    save_case("vitpose_plus_official_s", "plus.pth")
    with pytest.raises(InputError, match=r"ViTPose\+\+ file with per-dataset experts"):
        init_model("vitpose_s_coco.py", "plus.pth")
