"""Our whole path against mmpose's own dataset, transforms, codec, head and metric."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.dataset import pseudo_collate
from mmengine.evaluator import Evaluator
from mmengine.registry import DefaultScope
from mmpose.apis import inference_topdown
from mmpose.registry import DATASETS, METRICS, MODELS
from mmpose.structures import merge_data_samples

from mmvitpose import datasets, init_model
from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.structures import collate
from tests.support import BOXES, VAL_FILE, execute, metrics, run, write_config

CODEC = dict(
    type="UDPHeatmap", input_size=(64, 96), heatmap_size=(16, 24), sigma=1, blur_kernel_size=5
)
HEAD = dict(
    type="HeatmapHead",
    in_channels=64,
    out_channels=17,
    deconv_out_channels=(32, 32),
    deconv_kernel_sizes=(4, 4),
    decoder=CODEC,
)
BACKBONE = dict(type="mmvitpose.ViT", img_size=(96, 64), width=64, depth=2, num_heads=2)
LOAD = [dict(type="LoadImage"), dict(type="GetBBoxCenterScale")]
AFFINE = dict(type="TopdownAffine", input_size=(64, 96), use_udp=True)
PACK = dict(type="PackPoseInputs")


@pytest.fixture
def stock_model(trained):
    normalise = dict(mean=[127.5] * 3, std=[127.5] * 3, bgr_to_rgb=True)
    config = dict(
        type="TopdownPoseEstimator",
        data_preprocessor=dict(type="PoseDataPreprocessor", **normalise),
        backbone=BACKBONE,
        head=HEAD,
        test_cfg=dict(flip_test=True),
    )
    with DefaultScope.overwrite_default_scope("mmpose"):
        model = MODELS.build(config)
    model.load_state_dict(read_checkpoint(trained[1]).weights)
    return model.eval()


def build_dataset(scope, coco, pipeline, **options):
    files = dict(data_root=str(coco), ann_file=VAL_FILE, data_prefix=dict(img="val2017"))
    with DefaultScope.overwrite_default_scope(scope):
        return DATASETS.build(dict(type="CocoDataset", pipeline=pipeline, **files, **options))


@pytest.mark.parametrize("boxes", ["gt", BOXES])
def test_keypoints_and_ap_equal_mmposes(trained, stock_model, coco, boxes):
    bbox_file = None if boxes == "gt" else str(coco / boxes)
    run(
        "test",
        *trained,
        "--work-dir out --boxes",
        bbox_file or "gt",
        "--dump all.pkl --precision fp32",
    )

    dataset = build_dataset(
        "mmpose", coco, [*LOAD, AFFINE, PACK], bbox_file=bbox_file, test_mode=True
    )
    with torch.no_grad():
        expected = stock_model.test_step(pseudo_collate(list(dataset)))
    evaluator = Evaluator(METRICS.get("CocoMetric")(ann_file=str(coco / VAL_FILE)))
    evaluator.dataset_meta = dataset.metainfo
    evaluator.process(expected)
    scores = evaluator.evaluate(len(dataset))

    assert scores["coco/AP"] > 0.1
    assert metrics("out") == pytest.approx({**scores, "boxes": bbox_file or "gt"}, abs=1e-9)
    dumped = {sample["id"]: sample for sample in pickle.loads(Path("all.pkl").read_bytes())}
    assert len(dumped) == len(expected)
    for sample in expected:
        for key, value in sample.pred_instances.items():
            np.testing.assert_allclose(dumped[sample.id]["pred_instances"][key], value, atol=0.02)


@pytest.mark.parametrize("mirror", [False, True])
def test_augmented_crops_and_loss_equal_mmposes(trained, stock_model, coco, mirror):
    augment = [dict(type="RandomHalfBody"), dict(type="RandomBBoxTransform")]
    ours = build_dataset(
        "mmvitpose",
        coco,
        [
            *(dict(type="LoadPhoto"), LOAD[1], *augment, datasets.UDPCrop((64, 96))),
            *(datasets.RandomMirror(float(mirror)), datasets.PackCrop()),
        ],
    )

    def mirror_photo(results):
        """mmpose flips the photo before it draws the rest. Mirror its draws to match ours."""
        if mirror:
            results["bbox_rotation"] = -results["bbox_rotation"]
            return DATASETS.get("mmpose.datasets.RandomFlip")(prob=1.0)(results)
        return results

    targets = dict(type="GenerateTarget", encoder=CODEC)
    theirs = build_dataset("mmpose", coco, [*LOAD, *augment, mirror_photo, AFFINE, targets, PACK])

    def samples(dataset):
        return [np.random.seed(index) or dataset[index] for index in range(len(dataset))]

    model = init_model(*trained)
    batch = model.data_preprocessor(collate(samples(ours)))
    stock_batch = stock_model.data_preprocessor(pseudo_collate(samples(theirs)))
    assert (batch["inputs"] - stock_batch["inputs"]).abs().mean() < 1e-3
    losses = model(**batch, mode="loss")
    expected = stock_model(batch["inputs"], stock_batch["data_samples"], mode="loss")
    assert losses.keys() == expected.keys()
    for name, value in expected.items():
        assert losses[name].item() == pytest.approx(value.item(), rel=1e-4)


def test_inference_topdown_works_on_our_models(trained, stock_model, coco):
    model = init_model(*trained)
    stock_model.cfg, stock_model.dataset_meta = model.cfg.copy(), model.dataset_meta
    stock_model.cfg.test_dataloader = dict(dataset=dict(pipeline=[*LOAD, AFFINE, PACK]))
    photo, boxes = str(coco / "val2017/000001.jpg"), [[20, 10, 200, 230], [150, 30, 300, 200]]
    ours, alone, theirs = (
        merge_data_samples(inference_topdown(each, photo, boxes)).pred_instances.keypoints
        for each in (model, init_model(None, trained[1]), stock_model)
    )
    assert ours.shape == (2, 17, 2)
    np.testing.assert_allclose(ours, theirs, atol=0.02)
    np.testing.assert_array_equal(ours, alone)


@pytest.mark.parametrize(
    "options",
    [
        f"model = dict(head=dict(_delete_=True, **{HEAD!r}))",
        f"model = dict(head=dict(decoder={CODEC!r}))",
        f"test_dataloader = dict(dataset=dict(pipeline={[*LOAD, AFFINE, PACK]!r}))",
        "test_evaluator = dict(type='mmpose.CocoMetric')",
    ],
)
def test_stock_heads_codecs_pipelines_and_metrics_fit(trained, tmp_path, options):
    config = write_config(tmp_path, options, base=trained[0])
    run("test", config, trained[1], "--work-dir out --boxes gt")
    assert metrics("out") == pytest.approx(metrics(trained[1]), abs=2e-3)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_stock_head_trains_and_validates_like_ours(trained, tmp_path, precision):
    config = write_config(
        tmp_path, f"model = dict(head=dict(_delete_=True, **{HEAD!r}))", base=trained[0]
    )
    losses = []
    for index, each in enumerate((trained[0], config)):
        run(
            "train",
            each,
            "--epochs 1 --work-dir",
            index,
            "--precision",
            precision,
            "--cfg-options train_dataloader.dataset.indices=24",
        )
        losses.append(read_checkpoint(str(index)).content["history"]["train"][0]["loss"])
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


def test_our_backbone_trains_and_tests_in_mmposes_own_config_and_tools(coco, tmp_path):
    loader = dict(num_workers=0, persistent_workers=False, batch_size=8)
    loader.update(dataset=dict(data_root=str(coco), bbox_file=None))
    config = write_config(
        tmp_path,
        "custom_imports = dict(imports=['mmvitpose', 'mmpose.engine'])",
        f"model = dict(backbone=dict(_delete_=True, **{BACKBONE!r}), head=dict(in_channels=64,",
        "    deconv_out_channels=(8, 8)))",
        "optim_wrapper = dict(paramwise_cfg=dict(num_layers=2))",
        "train_cfg = dict(max_epochs=1, val_interval=1)",
        "default_hooks = dict(checkpoint=dict(interval=1))",
        *(f"{split}_dataloader = {loader!r}" for split in ("train", "val", "test")),
        *(
            f"{split}_evaluator = dict(ann_file={str(coco / VAL_FILE)!r})"
            for split in ("val", "test")
        ),
        base="mmpose::body_2d_keypoint/topdown_heatmap/coco/"
        "td-hm_ViTPose-base_8xb64-210e_coco-256x192.py",
    )
    execute("mim", "train", "mmpose", config, "--work-dir stock")
    checkpoint = "stock/epoch_1.pth"
    assert "coco/AP" in execute("mim", "test", "mmpose", config, "--checkpoint", checkpoint)
    # Our own commands take the same config and checkpoint.
    run("train", config, "--work-dir ours --cfg-options", f"load_from={checkpoint}")
    assert "coco/AP" in metrics("ours")
