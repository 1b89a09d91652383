import subprocess
import sys
from pathlib import Path

import mmcv
import pytest
import torch

import mmvitpose  # noqa: F401  (installs the stand-ins)

pytestmark = pytest.mark.skipif(
    any(Path(mmcv.__file__).parent.glob("_ext*")), reason="mmcv has its compiled operators"
)


@pytest.mark.parametrize(("offset", "kept"), [(0, [1, 0, 2]), (1, [1, 2])])
def test_nms(offset, kept):
    from mmcv.ops import nms

    # The first two overlap by 1/3, or by 1/2 if both edges count as pixels.
    boxes = torch.tensor([[0.0, 0, 2, 2], [1, 0, 3, 2], [9, 9, 12, 12]])
    assert nms(boxes, torch.tensor([0.8, 0.9, 0.1]), 0.4, offset)[1].tolist() == kept


def test_roi_align_averages_and_has_the_right_gradient():
    from mmcv.ops import RoIAlign

    features = torch.randn(1, 2, 4, 4, dtype=torch.double, requires_grad=True)
    rois, layer = torch.tensor([[0, 0, 0, 4, 4]], dtype=torch.double), RoIAlign(2)
    torch.testing.assert_close(layer(features, rois), torch.nn.functional.avg_pool2d(features, 2))
    assert torch.autograd.gradcheck(lambda x: layer(x, rois + 0.3 * (rois > 0)), features)


def test_any_other_operator_is_refused_by_name():
    from mmcv.ops import box_iou_rotated

    with pytest.raises(NotImplementedError, match="box_iou_rotated needs mmcv's compiled"):
        box_iou_rotated(torch.ones(1, 5), torch.ones(1, 5))


def test_a_real_extension_is_preferred():
    Path("mmcv").mkdir()
    Path("mmcv/__init__.py").touch()
    Path("mmcv/_ext.py").write_text("compiled = True")
    code = "import mmvitpose, mmcv._ext; print(mmcv._ext.compiled)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"
