import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from PIL import Image

from benchmarks.segmenter_peer import PlainSegmenter
from mmvitpose import InputError, explain, init_model, segment
from mmvitpose.checkpoints import load_weights, read_checkpoint
from mmvitpose.models import Segmenter
from mmvitpose.models.segmenter import upsampling, views
from mmvitpose.structures import SegmentBatch
from tests.support import (
    assert_matches,
    assert_same_weights,
    metrics,
    refusal,
    run,
    scrambled,
    write_config,
)

VIT = dict(type="mmvitpose.ViT", img_size=(32, 48), patch_size=8, patch_padding=0, width=16)
VIT |= dict(depth=2, num_heads=2)


def pair(decoder="MaskTransformer", classes="abcde", **test_cfg):
    ours, plain = (
        kind(VIT, dict(type=decoder), list(classes), test_cfg=test_cfg)
        for kind in (Segmenter, PlainSegmenter)
    )
    plain.load_state_dict(scrambled(ours).state_dict())
    return ours, plain.eval()


@pytest.mark.parametrize("decoder", ["MaskTransformer", "LinearDecoder"])
@pytest.mark.parametrize("at_once", [1, 900, 2**20])
@pytest.mark.parametrize(("classes", "size"), [("ab", (32, 48)), ("abcde", (27, 41))])
def test_loss_and_gradients_equal_those_of_full_size_logits(
    decoder, at_once, classes, size, monkeypatch
):
    monkeypatch.setitem(upsampling._LOGITS_AT_ONCE, "cpu", at_once)
    images, labels = torch.randn(3, 3, *size), torch.randint(len(classes), (3, *size)).byte()
    labels[0], labels[1, 5:20, 9:] = 255, 255
    results = []
    for model in pair(decoder, classes):
        loss = model.loss(images, SegmentBatch(list(labels), [dict(img_shape=size)] * 3))["loss"]
        results.append([loss, *torch.autograd.grad(3 * loss, list(model.parameters()))])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)


def test_a_batch_without_labels_has_a_zero_loss_and_padding_is_zero():
    model, seen = pair()[0], []
    model.backbone.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    batch = SegmentBatch([torch.full((32, 48), 255).byte()], [dict(img_shape=(20, 30))])
    loss = model.loss(torch.ones(1, 3, 32, 48), batch)["loss"]
    assert loss == 0
    assert not any(own.any() for own in torch.autograd.grad(loss, list(model.parameters())))
    assert seen[0].sum() == seen[0][..., :20, :30].sum() == 3 * 20 * 30


@pytest.mark.parametrize("seed", range(24))
def test_classes_equal_those_of_full_size_logits(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setitem(upsampling._LOGITS_AT_ONCE, "cpu", int(rng.choice([1, 2000, 2**20])))
    monkeypatch.setattr(upsampling, "_STRIP_WIDTH", int(rng.choice([7, 1024])))
    ours, plain = pair(
        mode=["slide", "slide", "whole"][seed % 3],
        box=[(96, 40), None][seed // 3 % 2],
        window=rng.integers(17, 50, 2).tolist(),
        stride=int(rng.integers(9, 18)),
        scales=[(1,), (0.5, 1.25)][seed // 6 % 2],
        flip=seed >= 12,
        windows_per_pass=int(rng.integers(1, 6)),
    )
    images = [torch.randn(3, *rng.integers(15, 90, 2)) for _ in range(2)]
    with torch.no_grad():
        for image, found in zip(images, ours.segment(images, "ab"), strict=True):
            shares = plain.probabilities(image)
            assert found.shape == image.shape[1:]
            assert (shares.amax(0) - shares.gather(0, found[None].long())).max() < 1e-5


@pytest.mark.parametrize(
    ("size", "resized", "down", "across"),
    [
        ((1000, 2000), (512, 1024), [0], [0, 480, 512]),
        ((300, 400), (512, 683), [0], [0, 171]),
        ((4000, 500), (4096, 512), [*range(0, 3584, 480), 3584], [0]),  # enlarged to the window
    ],
)
def test_windows_lie_where_the_recipe_puts_them(size, resized, down, across):
    (view,) = views.Testing(512).views(*size, "")
    assert (view.down.resized, view.across.resized) == resized
    assert (view.down.starts, view.across.starts) == (down, across)


@pytest.mark.parametrize(
    ("options", "size", "message"),
    [
        ({}, (3, 2000), "a side may have 16,384"),
        (dict(mode="whole", box=None), (4000, 6000), "mode=slide"),
        (dict(stride=600), (9, 9), "from 1 to the window"),
        (dict(scales=2), (9, 9), "list of factors"),
    ],
)
def test_tests_past_the_limits_are_refused(options, size, message):
    with pytest.raises(InputError, match=message):
        views.Testing(512, **options).views(*size, "a.jpg")


def test_one_class_is_refused():
    with pytest.raises(InputError, match="background as a class"):
        pair("LinearDecoder", "a")


@pytest.mark.parametrize("distilled", [False, True])
def test_the_encoder_starts_as_timms(distilled):
    kind = timm.models.VisionTransformerDistilled if distilled else timm.models.VisionTransformer
    theirs = scrambled(kind((32, 32), 8, embed_dim=16, depth=2, num_heads=2))
    torch.save(theirs.state_dict(), "start.pth")
    backbone = VIT | dict(img_size=(32, 32), init_cfg=dict(checkpoint="start.pth"))
    model = Segmenter(backbone, dict(type="LinearDecoder"), distilled=distilled).eval()
    model.init_weights()
    images = torch.randn(2, 3, 32, 32)
    assert_matches(model.features(images).flatten(1, 2), theirs.forward_features(images)[:, -16:])
    with pytest.raises(InputError, match=f"distilled={distilled}"):
        Segmenter(backbone, dict(type="LinearDecoder"), distilled=not distilled).init_weights()


def test_mmsegmentations_layout_gives_the_logits_of_mmcvs_layers():
    from mmcv.cnn.bricks.transformer import FFN, MultiheadAttention

    def layer(eps):
        parts = dict(ln1=torch.nn.LayerNorm(64, eps), ln2=torch.nn.LayerNorm(64, eps))
        parts["attn"] = MultiheadAttention(64, 1, batch_first=True)
        return torch.nn.ModuleDict(parts | dict(ffn=FFN(64, 256, act_cfg=dict(type="GELU"))))

    def through(own, tokens):
        tokens = own.attn(own.ln1(tokens), identity=tokens)
        return own.ffn(own.ln2(tokens), identity=tokens)

    nn = torch.nn
    encoder = nn.ModuleDict(dict(layers=nn.ModuleList([layer(1e-6)]), ln1=nn.LayerNorm(64, 1e-6)))
    encoder["patch_embed"] = nn.ModuleDict(dict(projection=nn.Conv2d(3, 64, 8, 8, bias=False)))
    encoder.cls_token, encoder.pos_embed = (nn.Parameter(torch.randn(1, n, 64)) for n in (1, 17))
    head = nn.ModuleDict(dict(layers=nn.ModuleList([layer(1e-5)]), dec_proj=nn.Linear(64, 64)))
    head.update({name: nn.Linear(64, 64, bias=False) for name in ("patch_proj", "classes_proj")})
    head.update(dict(decoder_norm=nn.LayerNorm(64), mask_norm=nn.LayerNorm(3)))
    head.cls_emb = nn.Parameter(torch.randn(1, 3, 64))
    theirs = scrambled(nn.ModuleDict(dict(backbone=encoder, decode_head=head)))
    meta = dict(dataset_meta=dict(classes=("x", "y ", "z")))
    torch.save(dict(state_dict=theirs.state_dict(), meta=meta), "theirs.pth")

    image = torch.randn(1, 3, 32, 32)
    tokens = torch.cat([encoder.cls_token, encoder.patch_embed.projection(image).flatten(2).mT], 1)
    tokens = head.dec_proj(
        encoder.ln1(through(encoder.layers[0], tokens + encoder.pos_embed))[:, 1:]
    )
    tokens = head.decoder_norm(through(head.layers[0], torch.cat([tokens, head.cls_emb], 1)))[0]
    cosines = (
        F.normalize(head.patch_proj(tokens[:16])) @ F.normalize(head.classes_proj(tokens[16:])).T
    )

    backbone = VIT | dict(img_size=(32, 32), width=64, depth=1, num_heads=1, norm_eps=1e-2)
    model = Segmenter(backbone, dict(type="MaskTransformer", depth=1)).eval()
    load_weights(model, read_checkpoint("theirs.pth"))
    assert_matches(model.scores(image).flatten(0, 2), head.mask_norm(cosines))
    assert model.classes == ["x", "y", "z"]
    model.set_classes(["y", "x", "z"])
    with pytest.raises(InputError, match=r"predicts 3 classes \(x, y, z\)"):
        load_weights(model, read_checkpoint("theirs.pth"))


def test_two_classes_in_masks_of_0_and_255_are_learned(segmenter, tmp_path):
    rng = np.random.default_rng(0)
    for split, number in [*(("train", n) for n in range(32)), *(("val", n) for n in range(4))]:
        mask = cv2.circle(
            np.zeros((48, 48), np.uint8), rng.integers(10, 38, 2).tolist(), 13, 255, -1
        )
        image = rng.integers(0, 150, (48, 48, 3), np.uint8) + mask[..., None] // 3
        for kind, pixels in (("images", image), ("annotations", mask)):
            Path("masks", kind, split).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(f"masks/{kind}/{split}/{number}.png", pixels)
    options = [
        "train_dataloader.dataset.pipeline.5.brightness=0",
        "train_dataloader.dataset.pipeline.5.contrast=1,1",
    ]
    run("train", segmenter, "--data-root masks --epochs 8 --work-dir run --cfg-options", *options)
    assert metrics("run")["seg/mIoU"] > 0.8
    found = segment(init_model(None, "run"), "masks/images/val/3.png")
    assert (found == mask // 255).mean() > 0.9


def test_training_resuming_testing_and_python_agree(segmenter, parts, capsys):
    every_step = "default_hooks.checkpoint.max_keep_ckpts=-1"
    run("train", segmenter, "--epochs 2 --work-dir run --cfg-options", every_step)
    run("train", segmenter, "--epochs 2 --work-dir again --resume run/epoch_1.pth")
    assert_same_weights("run", "again")

    Path("only_val").mkdir()
    for kind in ("images", "annotations"):
        Path("only_val", kind).mkdir()
        Path("only_val", kind, "val").symlink_to(parts / kind / "val")
    options = "--cfg-options test_evaluator.out_dir=found"
    run(
        "test",
        segmenter,
        "run",
        "--data-root only_val --batch-size 3 --work-dir test --show-dir shown",
        options,
    )
    assert metrics("test") == pytest.approx(metrics("run"), abs=1e-3)
    assert len(list(Path("shown").iterdir())) == 5
    assert Path("test/predictions.png").exists()

    model, confusion = init_model(None, "run"), np.zeros((5, 5))
    for path in parts.glob("images/val/*"):
        found = segment(model, path)
        assert (found == np.asarray(Image.open(f"found/{path.stem}.png"))).mean() > 0.999
        np.add.at(
            confusion,
            (np.asarray(Image.open(parts / f"annotations/val/{path.stem}.png")), found),
            1,
        )
    iou = confusion.diagonal() / (confusion.sum(0) + confusion.sum(1) - confusion.diagonal())
    table = json.loads(Path("test/per_class.json").read_text())
    assert [row["IoU"] for row in table.values()] == pytest.approx(iou, abs=1e-3)
    for root, out_dir in ((parts, "x"), ("only_val", "annotations/val")):
        options = f"--data-root {root} --cfg-options test_evaluator.out_dir={parts}/{out_dir}"
        assert "outside" in refusal("test", segmenter, "run", options)


def test_a_test_reads_values_as_training_did_and_takes_averaged_weights(segmenter):
    averaged = write_config(Path(), "custom_hooks = [dict(type='EMAHook')]", base=segmenter)
    shifted = [
        f"{own}_dataloader.dataset.reduce_zero_label=True" for own in ("train", "val", "test")
    ]
    run("train", averaged, "--epochs 1 --work-dir run --cfg-options", *shifted)
    run("test", averaged, "run", "--work-dir test --cfg-options", *shifted)
    assert metrics("test") == metrics("run")
    options = "--cfg-options test_dataloader.dataset.ignore=4"
    assert "stored as 1" in refusal("test", averaged, "run", options)


def test_an_image_past_the_limits_stops_a_run_before_it_trains(segmenter):
    options = "--work-dir run --cfg-options model.test_cfg.scales=[400]"
    assert "a side may have" in refusal("train", segmenter, options)
    assert not list(Path("run").glob("*.pth"))


def test_dropout_and_drop_path_may_leave_no_sample():
    backbone = VIT | dict(dropout=0.1, drop_path_rate=0.999)
    model = Segmenter(backbone, dict(type="LinearDecoder"), ["a", "b"])
    assert model.scores(torch.randn(1, 3, 32, 48)).isfinite().all()


def test_other_classes_are_refused_in_a_test_and_start_fresh_in_fine_tuning(segmenter, capsys):
    def named(names):
        return [
            f"{split}_dataloader.dataset.metainfo.classes={names}"
            for split in ("train", "val", "test")
        ]

    run("train", segmenter, "--epochs 1 --work-dir run --cfg-options", *named("a,b,c,d,e"))
    message = refusal("test", segmenter, "run", "--cfg-options", *named("b,a,c,d,e"))
    assert "predicts 5 classes (a, b, c" in message
    options = ["load_from=run", "optim_wrapper.optimizer.lr=0", *named("a,b,c,d,e,f")]
    run("train", segmenter, "--epochs 1 --work-dir tuned --cfg-options", *options)
    before, after = (read_checkpoint(name).weights for name in ("run", "tuned"))
    changed = [key for key in before if not torch.equal(before[key], after[key])]
    assert changed == [
        "decoder.class_embeddings",
        "decoder.mask_norm.weight",
        "decoder.mask_norm.bias",
    ]
    assert "start fresh" in capsys.readouterr().out


def test_explain_shows_class_embeddings_and_patches(segmenter, parts):
    run("train", segmenter, "--epochs 1 --no-validate --work-dir run")
    model, photo = init_model(None, "run"), parts / "images/val/0.jpg"
    (explanation,) = explain(model, photo)
    seen, block = [], model.decoder.layers[-1]
    block.attn.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model.scores(
        model.data_preprocessor.normalise(torch.from_numpy(explanation.crop).permute(2, 0, 1))[None]
    )
    query, key, _ = block.attn.project(seen[0])
    weights = (query @ key.mT / query.shape[3] ** 0.5).softmax(3).mean(1)[0]
    assert_matches(torch.from_numpy(explanation.dependency("class 3")).flatten(), weights[-2, :-5])
    assert explain(model, photo, part="encoder")[0].subjects == ["class_token"]

    from mmvitpose.cli import main

    for part in ("encoder", "decoder"):
        main(["explain", "run", str(photo), "--out-dir", part, "--part", part])
        assert {path.suffix for path in Path(part).iterdir()} == {".jpg", ".html"}


def test_a_test_names_its_mode_and_takes_few_windows_at_once(finished, capsys, monkeypatch):
    scores, passes = Segmenter.scores, []
    monkeypatch.setattr(
        Segmenter, "scores", lambda self, own: passes.append(len(own)) or scores(self, own)
    )
    options = "--cfg-options model.test_cfg.scales=[1,2] model.test_cfg.windows_per_pass=3"
    run("test", *finished["segmentation"], "--work-dir test", options)
    assert "tested in 48x48 windows every 24x24 pixels at 2 scales" in capsys.readouterr().out
    assert max(passes) == 3


def test_starting_again_leaves_a_trained_class_token(segmenter):
    source = init_model(segmenter).state_dict()
    torch.save(source, "start.pth")
    start = dict(_delete_=True, type="Pretrained", checkpoint="start.pth")
    model = init_model(segmenter, cfg_options={"model.backbone.init_cfg": start})
    model.init_weights()
    assert torch.equal(model.class_token, source["class_token"])
    model.class_token.data.fill_(7)
    model.init_weights()
    assert (model.class_token == 7).all()
