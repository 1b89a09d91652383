from pathlib import Path

import pytest
import torch
from mmpose.apis import inference_topdown

from mmvitpose import InputError, init_model
from mmvitpose.checkpoints import load_weights, read_checkpoint
from mmvitpose.config import move_data, read_config
from mmvitpose.structures import PoseBatch
from tests.support import (
    TINY_MODEL,
    assert_matches,
    assert_same_weights,
    metrics,
    refusal,
    run,
    write_config,
)

NAMES = ["coco", "aic", "mpii", "ap10k", "apt36k", "wholebody"]


def tiny_config(folder, base):
    experts = "_base_.model.backbone.expert_width = 8" * ("plus" in base)
    return write_config(folder, TINY_MODEL, experts, base=f"mmvitpose::{base}.py")


@pytest.fixture(scope="module")
def plus(all_datasets, tmp_path_factory):
    """(config, work folder) of a ViTPose++ that has trained on all six datasets."""
    folder = tmp_path_factory.mktemp("plus")
    config = write_config(
        folder,
        f"data_root = {str(all_datasets)!r}",
        "train_dataloader = dict(batch_size=16)",
        base=tiny_config(folder, "vitpose_plus_b_multi"),
    )
    run("train", config, "--epochs 2 --work-dir", folder / "run")
    return config, folder / "run"


def test_the_loss_is_each_decoders_over_the_whole_batch(plus):
    model, images = init_model(*plus), torch.randn(3, 3, 64, 48)
    sources, counts = ["mpii", "coco", "mpii"], [16, 17, 16]
    singles = [
        PoseBatch(torch.rand(1, count, 2), torch.ones(1, count), [dict(source=source)])
        for source, count in zip(sources, counts, strict=True)
    ]
    losses = model.loss(images, PoseBatch.concatenate(singles))
    expected = dict.fromkeys(NAMES, 0.0)
    for image, source, labels in zip(images, sources, singles, strict=True):
        model.dataset = source
        targets, _ = model.head.codec.encode(labels.keypoints, labels.visible, (16, 12))
        expected[source] += (model(image[None], None) - targets).square().mean().item() / 3
    assert {name: losses[f"loss_kpt/{name}"].item() for name in NAMES} == pytest.approx(expected)


def test_validation_scores_each_dataset_and_a_test_the_named_one(plus, all_datasets, tmp_path):
    validation = metrics(plus[1])
    assert list(dict.fromkeys(key.partition("/")[0] for key in validation)) == [*NAMES, "boxes"]
    run("test", *plus, "--boxes gt --work-dir first")
    assert {key.partition("/")[0] for key in metrics("first")} == {"coco", "boxes"}

    (tmp_path / "only").mkdir()
    (tmp_path / "only/mpii").symlink_to(all_datasets / "mpii")
    run("test", *plus, "--dataset mpii --data-root only --dump out.pkl --work-dir mpii")
    assert metrics("mpii")["mpii/PCK"] == validation["mpii/PCK"] > 0


@pytest.mark.parametrize(
    ("config", "asked", "dataset"),
    [
        ("vitpose_b_coco", None, "coco"),
        ("vitpose_b_ap10k", None, "ap10k"),
        ("vitpose_b_ap10k", "apt36k", "apt36k"),
        ("vitpose_b_wholebody", None, "wholebody"),
    ],
)
def test_a_plain_config_merges_its_own_expert(plus, tmp_path, config, asked, dataset):
    merged = init_model(tiny_config(tmp_path, config), plus[1], dataset=asked)
    images = torch.randn(2, 3, 64, 48)
    assert_matches(merged(images, None), init_model(*plus, dataset=dataset)(images, None), 1e-5)


def test_the_checkpoint_alone_predicts_any_of_its_datasets(plus, coco):
    for dataset, count in ((None, 17), ("aic", 14)):
        model = init_model(None, plus[1], dataset=dataset)
        (person,) = inference_topdown(model, str(coco / "val2017/000001.jpg"))
        assert person.pred_instances.keypoints.shape == (1, count, 2)


def test_every_expert_starts_as_the_plain_model(tiny, plus):
    run("train", tiny, "--epochs 1 --work-dir plain")
    plain, images = init_model(tiny, "plain"), torch.randn(2, 3, 64, 48)
    tuned = init_model(plus[0])
    load_weights(tuned, read_checkpoint("plain"), fine_tune=True)
    assert_matches(tuned(images, None), plain(images, None))

    started = init_model(plus[0]).backbone
    started.init_cfg = dict(type="Pretrained", checkpoint="plain")
    started.init_weights()
    for expert in (0, 5):
        assert_matches(started(images, expert=expert)[0], plain.backbone(images)[0])
    with pytest.raises(InputError, match="at most one decoder"):
        init_model(plus[0], "plain")
    with pytest.raises(InputError, match="one decoder and no experts"):
        init_model(tiny, "plain", dataset="coco")


def test_datasets_are_matched_by_name_when_some_are_removed_or_added(plus):
    heads = dict(coco=None, aic=None, mice=dict(out_channels=5))
    model, images = (
        init_model(plus[0], cfg_options={"model.heads": heads}),
        torch.randn(1, 3, 64, 48),
    )
    load_weights(model, read_checkpoint(plus[1]), fine_tune=True)
    assert_matches(model(images, None), init_model(*plus, dataset="mpii")(images, None))


def test_every_decoder_gets_its_initial_values(plus):
    model = init_model(plus[0])
    model.init_weights()
    for head in model.heads.values():
        assert head.deconv_layers[0].weight.std().item() == pytest.approx(0.001, rel=0.1)
        assert not head.final_layer.bias.any()


def test_resuming_is_exact(plus):
    run("train", plus[0], "--epochs 2 --work-dir rest --resume", plus[1] / "epoch_1.pth")
    assert_same_weights(plus[1], "rest")


def test_data_root_moves_the_folder_that_holds_the_datasets():
    config = read_config("vitpose_b_multi.py")
    move_data(config, "/mine")
    parts = config.test_dataloader.dataset.datasets
    assert [part.data_root for part in parts.values()] == ["/mine/coco", "/mine/aic", "/mine/mpii"]
    assert parts.mpii.headbox_file == "/mine/mpii/annotations/mpii_gt_val.mat"
    assert parts.coco.bbox_file.startswith("/mine/coco/person_detection_results/")


def test_unknown_names_are_refused_with_the_known_ones(plus, tiny):
    for config in (plus[0], tiny):
        assert ", ".join(NAMES) in refusal("test", config, plus[1], "--dataset cocoa")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("model.heads.aic=None", "must be in `model.heads`, cannot be 'aic'"),
        ("model.heads.mice.out_channels=3", "no dataset named mice"),
        ("model.heads.aic.out_channels=3", "Set `model.heads.aic.out_channels=14`"),
        ("val_evaluator.datasets.mpi.type=PCKAccuracy", "cannot be 'mpi'"),
        ("model.distiller.type=TokenDistiller", "student has one dataset"),
    ],
)
def test_decoders_and_datasets_must_agree(plus, option, message):
    assert message in refusal("train", plus[0], "--cfg-options", option)


def test_our_names_saved_by_other_code_are_not_taken_for_an_official_file(plus):
    torch.save(read_checkpoint(plus[1]).weights, "bare.pth")
    assert init_model(plus[0], "bare.pth", dataset="aic").head.udp


def test_datasets_with_the_same_keypoints_share_a_plain_model(tiny, coco):
    twice = "dict(type='MultiDataset', datasets=dict(a=_own, b=dict(_own)))"
    lines = "_own = _base_.train_dataloader.dataset", f"_base_.train_dataloader.dataset = {twice}"
    run("train", write_config(Path(), *lines, base=tiny), "--epochs 1 --work-dir run")
    (person,) = inference_topdown(init_model(None, "run"), str(coco / "val2017/000001.jpg"))
    assert person.pred_instances.keypoints.shape == (1, 17, 2)
    assert "`load_from`" in refusal("train", tiny, "--cfg-options model.dataset=a")
