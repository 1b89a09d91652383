"""The stream against a dense version, which computes everything and then discards."""

import math
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from mmengine.structures import InstanceData
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from mmvitpose import InputError, VideoDetector, init_model
from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.datasets import MOTSequences
from mmvitpose.models import MaskVD
from mmvitpose.models.maskvd import Stream
from mmvitpose.models.maskvd.masks import Masking, covered_area, strongest
from mmvitpose.models.maskvd.training_frames import as_masked
from tests.support import assert_matches, assert_same_weights, metrics, refusal, run, scrambled

SIZE, GRID = (160, 224), (10, 14)
WINDOWS = dict(window=4, full_blocks=[1], relative=True)  # which the grid does not fill
CNN = dict(
    backbone=dict(type="ResNet", depth=18, stem_channels=4, base_channels=4, out_indices=range(4)),
    neck=dict(type="FPN", in_channels=[4, 8, 16, 32], out_channels=8, num_outs=5),
    canvas=dict(size=SIZE),
)


def build(attention=WINDOWS, vit=None, **options):
    backbone = dict(type="mmvitpose.DetectionViT", img_size=SIZE, attention=attention, **vit or {})
    parts = dict(
        backbone=dict(backbone, width=16, depth=3, num_heads=2),
        neck=dict(type="mmvitpose.SimplePyramid", out_channels=8),
        rcnn=dict(box_convs=1, box_width=8, per_level=(9, 60), proposals=(9, 80), anchor_scale=3),
        mask=dict(kind="dynamic"),
        period=100,
    )
    return scrambled(MaskVD(classes=["a", "b"], **parts | options))


def random_frame(rng, size=SIZE):
    return torch.from_numpy(rng.integers(0, 256, (*size, 3), np.uint8))


def canvas_of(model, frame):
    return model.data_preprocessor.normalise(frame.permute(2, 0, 1))[None]


def mmdets_boxes(model, maps):
    from mmdet.structures import DetDataSample

    samples, rcnn = [DetDataSample(metainfo=dict(img_shape=SIZE))], model.rcnn
    metas = [samples[0].metainfo]
    proposals = rcnn.rpn_head.predict_by_feat(
        *rcnn.rpn_head(maps), batch_img_metas=metas, cfg=rcnn.test_proposals
    )
    return rcnn.roi_head.predict(maps, proposals, samples)[0]


def assert_same_boxes(found, expected):
    assert len(found.boxes) == len(expected) > 5
    ours = np.column_stack([found.boxes, 100 * found.scores, found.labels])
    theirs = np.column_stack([expected.bboxes, 100 * expected.scores, expected.labels])
    assert np.abs(ours[:, None] - theirs).max(2).min(1).max() < 0.02  # close scores may swap


class DenseEncoder:
    """Each block attends over the whole grid, with masked tokens' inputs left as they were."""

    def __init__(self, model):
        self.model, self.inputs, self.output = model, {}, 0

    def __call__(self, frame, kept):
        backbone, reuse = self.model.backbone, self.model.reuse
        tokens, where = backbone.embed(canvas_of(self.model, frame))[0], kept[..., None]
        for block in backbone.layers:
            stale = self.inputs.get(block, 0)
            self.inputs[block] = inputs = torch.where(where, block.norm1(tokens), stale)
            alone = reuse.global_context == "drop" and not block.attn.window
            tokens = tokens + self.attend(block.attn, inputs, kept if alone else None)
            tokens = tokens + block.mlp(block.norm2(tokens))
        self.output = torch.where(where, tokens, self.output if reuse.fill == "previous" else 0)
        return self.model.neck([self.output.permute(2, 0, 1)[None]])

    def attend(self, attention, inputs, seen):
        height, width = attention.window or GRID
        inputs = F.pad(inputs, (0, 0, 0, -GRID[1] % width, 0, -GRID[0] % height))
        y, x = (own.flatten() for own in torch.from_numpy(np.indices(inputs.shape[:2])))
        query, key, value = attention.qkv(inputs).view(len(y), 3, 2, -1).permute(1, 2, 0, 3)
        logits = query @ key.mT / math.sqrt(query.shape[2])
        for table, at, side in (
            (attention.relative.rows, y, height),
            (attention.relative.columns, x, width),
        ):
            vectors = table[(at[:, None] % side - at % side) + side - 1]
            logits += torch.einsum("hqc,qkc->hqk", query, vectors)
        window = y // height * 100 + x // width
        visible = window[:, None] == window if seen is None else seen.flatten()
        mixed = logits.masked_fill(~visible, -1e9).softmax(2) @ value
        return attention.proj(mixed.transpose(0, 1).reshape(inputs.shape)[: GRID[0], : GRID[1]])


@torch.no_grad()
@pytest.mark.parametrize(
    "reuse",
    [
        {},
        dict(skip_empty_windows=False),
        dict(queries="all", heads="dense"),
        dict(cache="input"),
        dict(cache="input", queries="all"),
        dict(global_context="drop"),
        dict(global_context="drop", queries="all"),
        dict(fill="zeros"),
    ],
    ids=str,
)
def test_masked_frames_equal_the_dense_version(reuse):
    rng, model = np.random.default_rng(0), build(reuse=reuse)
    stream, dense = Stream(model), DenseEncoder(model)
    for share in (1, 0.02, 0.3, 0, 0.01, 0.8, 0.05):
        frame, kept = random_frame(rng), rng.random(GRID) < share
        kept[0, 0] |= share == 0.05
        found, maps = stream(frame, kept=kept), dense(frame, torch.from_numpy(kept))
        if maps[0].any():
            for level, expected in zip(stream._detector.heads.levels, maps, strict=False):
                assert_matches(level.planes, expected)
        if reuse.get("fill") != "zeros":  # whose equal cells give tied proposals
            assert_same_boxes(found, mmdets_boxes(model, maps))


@torch.no_grad()
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", ["period 1", "full mask", "repeated frame"])
def test_what_must_equal_the_unmasked_detector_does(case, seed):
    rng = np.random.default_rng(seed)
    vit = dict(layer_scale=seed == 1, final_norm=seed == 1, stretch_pairs_from=9 * (seed == 2))
    model = build(WINDOWS | dict(relative=seed < 3), vit, period=1 if case == "period 1" else 9)
    stream, frame = Stream(model), random_frame(rng)
    for _ in range(3):
        frame = frame if case == "repeated frame" else random_frame(rng)
        found = stream(frame, kept=rng.random(GRID) < (1 if case == "full mask" else 0.1))
        assert_same_boxes(found, mmdets_boxes(model, model(canvas_of(model, frame))))


def test_in_bf16_a_stream_stays_near_float32():
    outputs = []
    for enabled in (False, True):
        torch.manual_seed(0)
        rng, stream = np.random.default_rng(0), Stream(build())
        with torch.autocast("cpu", enabled=enabled):
            for _ in range(3):
                stream(random_frame(rng), kept=rng.random(GRID) < 0.1)
        outputs.append(stream._detector.heads.levels[0].outputs)
    assert_matches(*outputs, 0.05)


@torch.no_grad()
@pytest.mark.parametrize("prune_keep", [1, 0.6])
def test_without_windows_masked_tokens_are_dropped_and_others_pruned(prune_keep):
    rng, reuse = np.random.default_rng(0), dict(prune_keep=prune_keep, prune_blocks=[0, 1])
    model = build(None, dict(final_norm=True), class_token=True, reuse=reuse)
    stream, (first, second) = Stream(model), (random_frame(rng) for _ in range(2))
    assert_same_boxes(stream(first), mmdets_boxes(model, model(canvas_of(model, first))))

    backbone, indices = model.backbone, torch.arange(3, 140, 3)
    output = backbone(canvas_of(model, first), model.class_token)[0][0].flatten(1).T.clone()
    tokens = backbone.embed(canvas_of(model, second)).flatten(1, 2)[:, indices]
    tokens, kept = torch.cat([model.class_token, tokens], 1), np.isin(range(140), indices)
    for index, block in enumerate(backbone.layers):
        weights = block.attn.matrix(block.norm1(tokens)).rows(torch.tensor([0]))[0, 1:]
        left = weights.argsort(descending=True)[
            : math.ceil(len(indices) * prune_keep ** (index < 2))
        ]
        tokens, indices = block(tokens)[:, [0, *(left + 1)]], indices[left]
    output[indices] = backbone.norm(tokens)[0, 1:]
    maps = model.neck([output.T.unflatten(1, GRID)[None]])
    assert_same_boxes(stream(second, kept=kept.reshape(GRID)), mmdets_boxes(model, maps))


@torch.no_grad()
@pytest.mark.parametrize("fill", ["previous", "zeros"])
def test_a_cnn_sees_the_same_masked_pixels_in_testing_and_training(fill):
    rng, model = np.random.default_rng(0), build(**CNN, reuse=dict(fill=fill))
    stream, (first, second) = Stream(model), (random_frame(rng) for _ in range(2))
    stream(first)
    boxes = np.float32([[16, 32, 120, 90], [150, 100, 200, 150]])
    found = stream(second, kept=model.mask.dynamic(boxes[:1], GRID))
    image = canvas_of(model, first) * (fill == "previous")
    image[..., 32:96, 16:128] = canvas_of(model, second)[..., 32:96, 16:128]
    assert_same_boxes(found, mmdets_boxes(model, model(image)))
    labels = dict(
        earlier=first.numpy(), earlier_boxes=boxes[:1], boxes=boxes, ignored=np.zeros(2, bool)
    )
    masked, labels = as_masked(model, second, labels)
    assert (canvas_of(model, masked) - image).abs().max() < 0.02
    assert labels["ignored"].tolist() == [False, True]


@pytest.mark.parametrize(
    "options",
    [{}, dict(reuse=dict(queries="all", heads="dense")), dict(reuse=dict(cache="input")), CNN],
)
def test_macs_equal_pytorchs_count(options):
    rng, stream = np.random.default_rng(0), Stream(build(**options))
    stream(random_frame(rng))
    costs = []
    for share in (1, 0.02):
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            costs.append(stream(random_frame(rng), kept=rng.random(GRID) < share).cost.macs)
        assert costs[-1] == counter.get_total_flops() // 2
    assert options or costs[1] < costs[0] / 3


@pytest.mark.parametrize("seed", range(5))
def test_the_masks_equal_those_made_of_pixels(seed):
    rng = np.random.default_rng(seed)
    boxes = np.sort(rng.integers(0, SIZE[::-1], (4, 2, 2)), 1).reshape(4, 4) + np.array(
        [0, 0, 1, 1]
    )
    heat, widened = np.zeros((2, *SIZE))
    for left, top, right, bottom in boxes:
        heat[top:bottom, left:right] += 1
        widened[max(0, top - 20) : bottom + 20, max(0, left - 20) : right + 20] = 1
    heat, widened = (own.reshape(10, 16, 14, 16).sum((1, 3)) for own in (heat, widened))
    assert np.array_equal(covered_area([boxes[:1], boxes[1:]], GRID), heat)
    assert np.array_equal(Masking(margin=20).dynamic(boxes + 0.7, GRID), widened > 0)
    assert np.flatnonzero(strongest(np.array([[0, 2, 1], [1, 3, 1]]), 3)).tolist() == [1, 2, 4]


def test_state_resets_on_a_new_video_a_gap_or_a_new_size():
    model = build(
        period=3, mask=dict(kind="static", static_keep=0.5), canvas=dict(crop_padding=True)
    )
    model.prior.zero_()
    with pytest.raises(InputError, match="needs a prior"):
        Stream(model)
    model.prior += 1
    rng, stream = np.random.default_rng(0), Stream(model)
    steps = [("a", 7), ("a", 8), ("a", 9), ("a", 10), ("a", 12), ("a", 13), ("b", 14), ("b", 15)]
    whole = [not stream(random_frame(rng), step).masks for step in steps]
    assert whole == [True, False, False, True, True, False, True, False]
    assert not stream(random_frame(rng, (30, 448)), ("b", 16)).masks
    found = stream(random_frame(rng, (30, 448)), ("b", 17))
    assert (found.cost.keep_rate, found.cost.image_keep_rate) == (0.5, 1)  # and never the padding
    assert (found.boxes <= [448, 30] * 2).all()


def test_changed_pixels_are_kept_until_they_are_computed():
    frame = torch.full((*SIZE, 3), 100, dtype=torch.uint8)
    stream = Stream(build(mask=dict(kind="dynamic", min_score=1, change=6)))
    stream(frame)
    kept = []
    for level in (104, 108, 108):  # a slow change adds up
        frame[32:48, 64:80] = level
        kept.append(np.argwhere(stream(frame).masks["changed"]).tolist())
    assert kept == [[], [[2, 4]], []]
    blind = Stream(build(mask=dict(kind="dynamic", min_score=1)))
    assert [blind(frame).cost.keep_rate for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("flip", [0, 1])
@pytest.mark.parametrize("zoom", [0.5, 1.7])
def test_training_boxes_stay_on_their_pixels(flip, zoom):
    model, frame = (
        build(augment=dict(zoom=(zoom, zoom), flip=flip)),
        torch.zeros(300, 500, 3).byte(),
    )
    frame[100:220, 150:310] = 255
    labels = dict(
        boxes=np.float32([[150, 100, 310, 220]]), labels=np.array([1]), ignored=np.array([False])
    )
    image, truth = model.augment(frame, labels, model.canvas)
    left, top, width, height = cv2.boundingRect((image[0] > 127).byte().numpy())
    assert truth.bboxes[0].tolist() == pytest.approx([left, top, left + width, top + height], abs=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(mask=dict(margin=2.5)), "whole number"),
        (dict(rcnn=dict(anchor_ratios=2)), "list of factors"),
        (dict(period=0), "1 for no masking"),
        (dict(reuse=dict(prune_keep=0.6)), "class token"),
        (dict(class_token=True), "windows"),
        (dict(canvas=dict(size=(100, 100))), "multiple of 32"),
        (dict(mask=dict(static_keep=10)), "from 0 to 1"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        build(**options)


def test_an_ignored_box_is_no_background_and_hides_no_object():
    boxes = torch.tensor([[10.0, 10, 20, 30], [40, 40, 50, 60], [100, 100, 120, 120]])
    crowd, assigner = (
        InstanceData(bboxes=torch.tensor([[0.0, 0, 70, 70]])),
        build().rcnn.rpn_head.assigner,
    )
    for count, expected in ((1, [1, -1, 0]), (0, [-1, -1, 0])):
        truths = InstanceData(bboxes=boxes[:count], labels=torch.zeros(count).long())
        assert (
            assigner.assign(InstanceData(priors=boxes), truths, crowd).gt_inds.tolist() == expected
        )


def test_training_resuming_testing_and_python_agree(detector, videos, capsys):
    run("train", detector, "--epochs 2 --work-dir run")
    run("train", detector, "--epochs 2 --work-dir again --resume run/epoch_1.pth")
    assert_same_weights("run", "again")
    run("test", detector, "run", "--batch-size 5 --work-dir test --show-dir shown")
    for key in ("det/mAP50", "det/keep_rate", "det/gmacs"):
        assert metrics("test")[key] == metrics("run")[key]
    assert {"prior.png", "predictions.png"} < {path.name for path in Path("test").iterdir()}
    films = [cv2.VideoCapture(str(path)) for path in Path("shown").iterdir()]
    assert [film.get(cv2.CAP_PROP_FRAME_COUNT) for film in films] == [6, 6]

    model, rates = init_model(None, "run"), []
    training = MOTSequences(str(videos), part=(0, 0.5))
    area = sum((own[:, 2:] - own[:, :2]).prod(1).sum() for _, own in training.box_batches())
    assert model.prior.sum() == pytest.approx(area / 4)
    for folder in videos.iterdir():
        detect = VideoDetector(model, "fp32")
        rates += [detect(path).cost.keep_rate for path in sorted(folder.glob("img1/*"))[6:]]
    assert np.mean(rates) == pytest.approx(metrics("run")["det/keep_rate"])
    assert np.mean(rates) < 1

    run("test", detector, "run", "--work-dir whole --cfg-options model.period=1")
    assert metrics("whole")["det/keep_rate"] == 1
    torch.save(read_checkpoint("run").weights | dict(prior=model.prior * 0), "bare.pth")
    run("test", detector, "bare.pth", "--work-dir bare")
    assert metrics("bare")["det/gmacs"] == metrics("run")["det/gmacs"]
    assert "anchor_scale=3" in refusal(
        "test", detector, "run", "--cfg-options model.rcnn.anchor_scale=4"
    )
    options = "--cfg-options model.backbone.final_norm=False"
    assert "final_norm=True" in refusal("test", detector, "run", options)
    assert init_model(None, "run", cfg_options={"model.canvas.short_side": 64}).lacks_prior
    other = "--cfg-options test_dataloader.dataset.metainfo.classes=[dog]"
    assert "detects 1 classes (person)" in refusal("test", detector, "run", other)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_it_runs_in_half_precision(detector, precision):
    run("train", detector, f"--epochs 1 --work-dir run --precision {precision}")
    assert 0 < metrics("run")["det/keep_rate"] < 1
