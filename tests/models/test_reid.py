import itertools
import shutil
from contextlib import nullcontext
from pathlib import Path

import cv2
import mmpose
import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F

from benchmarks.reid_peer import PlainReID
from mmvitpose import InputError, embed, explain, init_model, search
from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.datasets import PackPerson, RandomMirrorAndShift
from mmvitpose.models import ReID
from mmvitpose.models.reid.augment import erase, move
from mmvitpose.models.reid.cameras import CameraEmbedding
from mmvitpose.models.reid.cross_attention import HeatmapCrossAttention
from mmvitpose.models.reid.losses import IdentityLoss
from mmvitpose.structures import PersonBatch, collate
from tests.support import assert_matches, assert_same_weights, metrics, refusal, run, scrambled

VIT = dict(type="mmvitpose.ViT", img_size=(80, 48), patch_padding=0, width=16, depth=4, num_heads=2)
VARIANTS = {
    "plain": {},
    "jigsaw": dict(grouping=dict(kind="jigsaw")),
    "literal": dict(grouping=dict(kind="cluster"), cross_attention=dict(layer=3)),
    "spatial": dict(
        grouping=dict(kind="cluster"),
        diverse_features=True,
        cross_attention=dict(mode="spatial", layer=1),
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_features_and_gradients_equal_those_of_every_token_computed(variant):
    ours, plain = (
        kind(VIT, cameras="ab", **VARIANTS[variant]).double() for kind in (ReID, PlainReID)
    )
    plain.load_state_dict(scrambled(ours).state_dict())
    inputs, results = (
        (torch.randn(3, 3, 80, 48).double(), ["b", None, "a"], torch.rand(3, 15).double()),
        [],
    )
    for model in (ours, plain.eval()):
        features = torch.stack(model.features(*inputs))
        features.sin().sum().backward()
        results.append(
            [features, *(p.grad for n, p in model.named_parameters() if "necks" not in n)]
        )
    torch.testing.assert_close(*results)


def test_an_embedding_depends_on_neither_its_batch_nor_the_random_state():
    model = scrambled(
        ReID(VIT | dict(drop_path_rate=0.3), cameras="ab", **VARIANTS["spatial"])
    ).double()
    images, cameras = torch.randn(6, 3, 80, 48).double(), "abbaba"
    state = torch.get_rng_state()
    together = model.embeddings(images, cameras)
    assert torch.equal(state, torch.get_rng_state())
    alone = [model.embeddings(images[i : i + 1], cameras[i]) for i in range(6)]
    torch.testing.assert_close(torch.cat(alone), together)


@pytest.mark.parametrize("mode", ["literal", "spatial"])
def test_only_the_spatial_mode_sees_where_the_heat_is(mode):
    layer, heat = scrambled(HeatmapCrossAttention(8, 2, mode)), torch.rand(2, 9)
    tokens = torch.randn(2, 9, 8), torch.randn(2, 8)
    same = torch.allclose(layer(*tokens, heat), layer(*tokens, heat.flip(1)), atol=1e-5)
    assert same == (mode == "literal")
    assert layer(*tokens, 0 * heat).isfinite().all()


@pytest.mark.parametrize("margin", [None, 0.3])
def test_the_triplet_loss_skips_anchors_without_a_pair(margin):
    features, people, terms = torch.randn(7, 4, requires_grad=True), [0, 1, 1, 2, 1, 0, 3], []
    for anchor, person in enumerate(people):
        distances = [(features[anchor] - other).norm() for other in features]
        near = [d for i, d in enumerate(distances) if people[i] == person and i != anchor]
        if near:
            gap = max(near) - min(d for i, d in enumerate(distances) if people[i] != person)
            terms.append(gap.exp().log1p() if margin is None else F.relu(gap + margin))
    found = IdentityLoss(margin).triplet(features, torch.tensor(people))
    results = [(v, torch.autograd.grad(v, features)) for v in (found, sum(terms) / len(terms))]
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
    alone = IdentityLoss(margin).triplet(features, torch.zeros(7))
    assert alone == 0
    assert torch.autograd.grad(alone, features)[0].isfinite().all()


def test_the_heatmap_lies_on_the_figure_and_is_zero_where_it_was_erased(reid, trained, market):
    model = init_model(reid)
    model.pose.use(init_model(*trained), model)
    crops = [cv2.imread(str(path)) for path in sorted(market.glob("bounding_box_train/*"))[::6]]
    wide = torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2)
    images = model.data_preprocessor(dict(inputs=wide))["inputs"]
    # The same as the pose model's own maps, for a crop that is padded with black beforehand.
    padded = F.interpolate(
        F.pad(wide.float(), (11, 11)), (96, 64), mode="bilinear", antialias=True, align_corners=True
    )
    pose = model.pose.model
    joints = pose(pose.data_preprocessor(dict(inputs=padded))["inputs"], None)
    expected = F.interpolate(joints.amax(1, True).clamp(0, 1), (128, 86), mode="bilinear")
    assert_matches(model.pose.person_map(images), expected[..., 11:75], 1e-3)

    erased, hidden = erase(images, torch.tensor([[5, 20, 40, 90]]).repeat(len(images), 1))
    assert hidden[..., 20:90, 5:40].all()
    assert hidden.sum() == len(images) * 70 * 35
    assert torch.equal(erased != images, hidden.expand_as(images))
    crops = [dict(img_path=str(index), checksum=0) for index in range(len(images))]
    labels = PersonBatch(None, torch.tensor([[1, 7, -9]]).repeat(len(images), 1), None, crops)
    before, after = (
        model.pose.visible_map(images, labels, erased, hidden, t) for t in ("before", "after")
    )
    assert torch.equal(before, move(model.pose.person_map(images), labels.moves) * ~hidden)
    assert torch.equal(after, model.pose.person_map(erased))
    model.pose.remember = False
    moved = move(images, labels.moves, -1.0)
    anew = model.pose.visible_map(images, labels, erased, hidden)
    assert_matches(anew, model.pose.person_map(moved) * ~hidden, 1e-3)


def test_a_map_is_remembered_until_its_crops_pixels_change(reid, trained):
    model, calls = init_model(reid), []
    model.pose.use(pose := init_model(*trained), model)
    pose.backbone.register_forward_hook(lambda *_: calls.append(1))

    def maps(pixels, names):
        pairs = zip(pixels, names, strict=True)
        batch = collate([PackPerson()(dict(img=a, img_path=b, identity=0)) for a, b in pairs])
        batch = model.data_preprocessor(batch)
        return model.pose.person_map(batch["inputs"], batch["data_samples"].instances)

    crops = np.random.default_rng(0).integers(0, 256, (3, 128, 64, 3), np.uint8)
    first = maps(crops, "abc")
    assert torch.equal(maps(crops[[2, 0]], "ca"), first[[2, 0]])
    assert len(calls) == 1
    assert_matches(maps(crops, "cba"), first, 1e-3)
    assert len(calls) == 2


def test_moving_a_batch_equals_mirroring_padding_and_cutting_each_crop():
    np.random.seed(0)
    moves = torch.tensor([RandomMirrorAndShift(shift=3)({})["moves"] for _ in range(60)])
    assert [moves.amin(0).tolist(), moves.amax(0).tolist()] == [[0, -3, -3], [1, 3, 3]]
    images = torch.randn(60, 3, 9, 5)
    for image, moved, own in zip(images, move(images, moves, 7.0), moves, strict=True):
        padded = F.pad(image.flip(2) if own[0] else image, [3] * 4, value=7)
        assert torch.equal(moved, padded[:, 3 - own[2] :, 3 - own[1] :][:, :9, :5])


def test_the_loss_has_the_stated_weights_and_reads_nothing_back(monkeypatch):
    model = ReID(VIT, num_identities=3, **VARIANTS["jigsaw"])
    labels = PersonBatch(
        torch.tensor([0, 0, 2, 2]), torch.zeros(4, 3).long(), torch.zeros(4, 4), [{}] * 4
    )
    images = torch.randn(4, 3, 80, 48)
    layers = zip(model.features(images), model.necks, model.classifiers, strict=True)
    each = [model.identity_loss(f, c(n(f)), labels.identities) for f, n, c in layers]
    total, _ = model.parse_losses(model.loss(images, labels))
    torch.testing.assert_close(total, each[0] / 2 + sum(each[1:]) / 8)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it knows no meta
    clustering = ReID(VIT, dict(kind="cluster"), num_identities=3).to("meta")
    assert len(clustering.loss(images.to("meta"), labels.to("meta"))) == 3


def test_both_branches_start_as_timms_classifier():
    classifier = scrambled(
        timm.models.VisionTransformer((48, 48), embed_dim=16, depth=4, num_heads=2)
    )
    torch.save(classifier.state_dict(), "start.pth")
    backbone = VIT | dict(
        img_size=(48, 48), init_cfg=dict(type="Pretrained", checkpoint="start.pth")
    )
    model, images = ReID(backbone, dict(groups=1), diverse_features=True), torch.randn(2, 3, 48, 48)
    model.init_weights()
    expected = classifier.forward_features(images)[:, 0]
    assert_matches(model.eval()(images), expected.repeat(1, 2))


def test_a_run_learns_resumes_and_serves_without_its_pose_model_or_data(reid, trained, market):
    shutil.copytree(trained[1], "pose")
    options = "--epochs 12 --cfg-options model.pose.checkpoint=pose optim_wrapper.optimizer.lr=3e-3"
    run("train", reid, "--work-dir run", options)
    run("train", reid, "--work-dir rest --resume run/epoch_11.pth", options)
    assert_same_weights("run", "rest")
    losses = [entry["loss"] for entry in read_checkpoint("run").content["history"]["train"]]
    assert losses[-1] < 0.8 * losses[0]
    assert all(cv2.imread(f"run/{name}.png").std() > 10 for name in ("matches", "heatmaps"))

    shutil.rmtree("pose")
    shutil.copytree(market, "only_test", ignore=shutil.ignore_patterns("*_train"))
    run("test", reid, "run", "--work-dir test --data-root only_test --show-dir shown --interval 5")
    assert metrics("test") == metrics("run")
    assert list(metrics("run")) == ["reid/mAP", "reid/rank1", "reid/rank5", "reid/rank10"]
    assert len(list(Path("shown").iterdir())) == 3

    model = init_model(None, "run")
    queries, gallery = (sorted(market.glob(f"{name}/*")) for name in ("query", "*_test"))
    asking, known = (embed(model, own, [p.name[6] for p in own], 5) for own in (queries, gallery))
    indices, distances = search(asking, known, count=100)
    every = np.linalg.norm(asking[:, None] - known, axis=2)
    np.testing.assert_allclose(distances, np.take_along_axis(every, indices, 1), atol=1e-3)
    np.testing.assert_allclose(distances, np.sort(every), atol=1e-3)
    firsts = [
        next(p for p in (gallery[i] for i in row) if p.name[:7] != query.name[:7]).name[:4]
        for query, row in zip(queries, indices, strict=True)
    ]
    hits = [first == query.name[:4] for first, query in zip(firsts, queries, strict=True)]
    assert np.mean(hits) == pytest.approx(metrics("run")["reid/rank1"])
    assert embed(model, cv2.imread(str(queries[0]))).shape == (1, 120)
    assert embed(model, []).shape == (0, 120)
    with pytest.raises(InputError, match="camera 9"):
        embed(model, queries[:1], 9)
    np.testing.assert_allclose(
        embed(model, queries[:2], torch.tensor([1, 2])), asking[:2], atol=1e-5
    )
    assert "grouping.kind=cluster" in refusal(
        "test", reid, "run", "--cfg-options model.grouping.kind=jigsaw"
    )


def test_a_plain_model_is_fine_tuned_into_a_full_one_and_both_are_explained(
    reid, all_datasets, market
):
    plain = "model.grouping=None model.diverse_features=False model.cross_attention=None"
    run("train", reid, f"--epochs 1 --work-dir plain --cfg-options {plain}")
    folders = [f"{split}_dataloader.dataset.type=PersonFolders" for split in ("train", "val")]
    still = "load_from=plain optim_wrapper.optimizer.lr=0"
    command = (
        f"--epochs 1 --work-dir full --data-root {all_datasets / 'people'} --cfg-options {still}"
    )
    run("train", reid, command, *folders)
    before, after = (read_checkpoint(name).weights for name in ("plain", "full"))
    for index, copy in itertools.product((1, 2), ("backbone.layers", "local_layers")):
        original = before[f"backbone.layers.{index}.mlp.fc1.weight"]
        assert torch.equal(after[f"{copy}.{index}.mlp.fc1.weight"], original)
    assert len(before["classifiers.0.weight"]) > len(after["classifiers.5.weight"])
    # The new data names no cameras, and taking the branches away again changes nothing either.
    crop = market / "query/0009_c1_0.jpg"
    back = f"--epochs 1 --work-dir back --cfg-options {plain} {still} load_from=full"
    run("train", reid, back)
    np.testing.assert_allclose(
        *(embed(init_model(None, n), crop) for n in ("plain", "back")), atol=1e-5
    )

    (person,) = explain(init_model(None, "full"), crop)
    assert person.dependency(layer="all").shape == (3, 1, 8, 4)
    expected = person.matrices[0].rows(torch.tensor([32]))[0, :32].numpy()
    np.testing.assert_allclose(person.dependency(layer=0).ravel(), expected)
    assert person.tokens([(63, 127), (15, 0), (16, 0)]).tolist() == [31, 0, 1]
    run("explain", "full", crop, "--versus plain --layers 1,2 --out-dir out")
    assert cv2.imread(f"out/{crop.name}.dependency.jpg").shape[:2] == (2 * 296 + 4, 3 * 132 + 4)


def test_mmposes_own_hrnet_can_guide(reid):
    config = Path(mmpose.__file__).parent / ".mim/configs/body_2d_keypoint/topdown_heatmap/coco"
    config /= "td-hm_hrnet-w32_8xb64-210e_coco-256x192.py"
    torch.save(init_model(config).state_dict(), "hrnet.pth")
    pose = f"model.pose.checkpoint=hrnet.pth model.pose.config={config}"
    few = "train_dataloader.dataset.indices=[0,12] default_hooks.visualization=None"
    run("train", reid, f"--epochs 1 --batch-size 8 --work-dir run --cfg-options {pose} {few}")
    (log,) = Path("run").glob("*/*.log")
    assert "loss_cross" in log.read_text()


def test_the_demo_trains_its_own_pose_model(tiny):
    options = [f"{split}_dataloader.dataset.num_people=8" for split in ("train", "val")]
    options.append(f"model.pose.train_first.config={tiny}")
    run("train", "reid_demo.py", "--epochs 1 --work-dir run --cfg-options", *options)
    assert read_checkpoint("run/pose").content["meta"]["epoch"] == 2
    assert metrics("run")["reid/mAP"] > 0


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_remembered_maps_serve_a_second_epoch_in_half_precision(reid, precision):
    run("train", reid, f"--epochs 2 --work-dir run --precision {precision}")
    assert 0 < metrics("run")["reid/mAP"] <= 1


def test_a_crop_of_no_camera_gets_the_mean_vector():
    cameras, tokens = CameraEmbedding("abc", 4, factor=3), torch.zeros(2, 1, 4)
    wanted = 3 * torch.stack([cameras.table.mean(0), cameras.table[1]])
    torch.testing.assert_close(cameras(tokens, [None, "b"])[:, 0], wanted)
    torch.testing.assert_close(cameras(tokens, np.array([None, "b"]))[:, 0], wanted)
