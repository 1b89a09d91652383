"""Against the outputs of the official code and of mmpose, where the reference cases are at hand."""

import runpy

import pytest
import torch

from mmvitpose import InputError, init_model
from mmvitpose.checkpoints import load_weights, read_checkpoint
from mmvitpose.layers import record_attention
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


def test_vitpose_plus_gives_both_outputs_whole_and_merged(tmp_path):
    case = save_case("vitpose_plus_official_s", "plus.pth")
    for index, dataset, plain in ((0, None, "coco"), (3, "ap10k", "ap10k")):
        small = {"model.backbone.arch": "small", "model.head.in_channels": 384}
        for model in (
            init_model("vitpose_plus_s_multi.py", "plus.pth", dataset=dataset),
            init_model(f"vitpose_b_{plain}.py", "plus.pth", cfg_options=small),
        ):
            assert_matches(model(case.inputs(), None), case.expected()[f"heatmaps_{index}"])
            assert model.head.udp == (index == 0)
    with pytest.raises(InputError, match=r"trained on ap10k .* other keypoints"):
        init_model("vitpose_s_coco.py", "plus.pth", dataset="ap10k")


@pytest.mark.parametrize("name", ["transpose_r_a3", "transpose_h_s"])
@pytest.mark.parametrize("positions", ["sine", "learnable"])  # either way, it is the file's table
def test_transpose_gives_its_sources_heatmaps_and_attention(name, positions):
    case = save_case(name, "case.pth")
    options = {"model.backbone.positions": positions}
    model = init_model(f"{name}_coco.py", "case.pth", cfg_options=options)
    with torch.no_grad(), record_attention(model) as matrices:
        assert_matches(model(case.inputs(), None), case.expected()["heatmaps"])
    rows = matrices[-1].rows(torch.tensor(case.spec["settings"]["attention_queries"]))
    assert_matches(rows[None], case.expected()["last_attention_rows"])


@pytest.mark.parametrize("decoder", ["mask", "linear"])
def test_segmenter_gives_its_sources_logits(decoder):
    case = save_case(f"segmenter_official_t_{decoder}", "case.pth")
    options = {"model.backbone.norm_eps": 1e-2}  # which follows the file
    model = init_model(f"segmenter_t_{decoder}_ade20k.py", "case.pth", cfg_options=options)
    with torch.no_grad():
        logits = model(case.inputs(), None, mode="tensor")
    assert_matches(logits[:, :, ::17, ::17], case.expected()["logits"])
    with pytest.raises(InputError, match="predicts 150 classes, and this config has 11"):
        init_model("segmenter_t_mask_camvid.py", "case.pth")
    other = "linear" if decoder == "mask" else "mask"
    with pytest.raises(InputError, match=f"has the {decoder} decoder"):
        init_model(f"segmenter_t_{other}_ade20k.py", "case.pth")


def test_transreid_gives_its_sources_embedding():
    case = save_case("transreid_b", "case.pth")
    model = init_model("transreid_b_market.py", "case.pth")
    cameras = [number + 1 for number in case.spec["settings"]["camera_ids"]]  # as files name them
    assert_matches(model.embeddings(case.inputs(), cameras), case.expected()["embedding"])
    options = {"model.backbone.patch_stride": 12}
    with pytest.raises(InputError, match="patch_stride"):
        init_model("transreid_b_market.py", "case.pth", cfg_options=options)
    with pytest.raises(InputError, match=r"grouping\.kind=jigsaw"):
        init_model("reid_b_market.py", "case.pth")


def test_vitdet_gives_its_sources_features():
    case = save_case("vitdet_d2_b", "case.pth")
    model, found = init_model("vitdet_b_coco.py"), {}
    with pytest.raises(InputError, match="no detection heads"):
        load_weights(model, checkpoint := read_checkpoint("case.pth"))
    load_weights(model, checkpoint, fine_tune=True)
    model.backbone.register_forward_hook(lambda _, __, maps: found.update(last_feat=maps[0]))
    with torch.no_grad():
        found |= {f"p{n}": own for n, own in enumerate(model(case.inputs(), None), 2)}
    for (name, own), step in zip(found.items(), (7, 17, 9, 7, 3, 3), strict=True):
        channels = 5 if name == "last_feat" else 3
        assert_matches(own[:, ::channels, ::step, ::step], case.expected()[name])
