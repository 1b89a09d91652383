import shutil
from pathlib import Path

import cv2
import pytest
import torch
import transformers

from mmvitpose import init_model
from mmvitpose.checkpoints import load_weights, read_checkpoint
from mmvitpose.models.mae import Split
from tests.support import assert_matches, assert_same_weights, refusal, run, scrambled, write_config

SMALL = dict(
    backbone=dict(width=32, depth=2, num_heads=2, img_size=(64, 64)),
    decoder=dict(width=16, depth=1, num_heads=2),
)


def save_theirs(**options):
    config = transformers.ViTMAEConfig(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=128,
        image_size=64,
        decoder_hidden_size=16,
        decoder_num_hidden_layers=1,
        decoder_num_attention_heads=2,
        decoder_intermediate_size=64,
        layer_norm_eps=1e-6,
        **options,
    )
    model = scrambled(transformers.ViTMAEForPreTraining(config))
    model.decoder.decoder_pos_embed.data[:, 0] = 0  # the class slot of a sine table
    model.save_pretrained("saved")
    return model


@pytest.mark.parametrize("normalise", [True, False])
def test_loss_and_predictions_equal_transformers(normalise):
    theirs = save_theirs(norm_pix_loss=normalise)
    options = {"model": SMALL | dict(normalise_targets=normalise)}
    ours = init_model("mae_b_coco.py", "saved", cfg_options=options)
    images, noise = torch.randn(3, 3, 64, 64), torch.rand(3, 16)
    split, expected = Split(*noise.argsort(1).split([4, 12], 1)), theirs(images, noise=noise)
    hidden = expected.logits.take_along_dim(split.hidden[..., None], 1)
    assert_matches(ours.predict_patches(images, split), hidden)
    assert_matches(ours.loss(images, split)["loss_pixels"], expected.loss)
    assert torch.equal(
        ours.paste(
            images, split.seen, ours.to_patches(images).take_along_dim(split.seen[..., None], 1)
        ),
        images,
    )


def test_the_authors_names_load_whole_or_with_a_new_decoder():
    source = scrambled(init_model("mae_b_coco.py", cfg_options={"model": SMALL}))
    theirs = {}
    for key, value in source.state_dict().items():
        if key.endswith("pos_embed"):
            value = torch.cat([torch.zeros(1, 1, value.shape[-1]), value.flatten(1, 2)], 1)
        for ours, name in [
            ("backbone.", ""),
            ("mae_decoder.mask", "mask"),
            ("mae_decoder.", "decoder_"),
            ("layers", "blocks"),
            ("class_", "cls_"),
        ]:
            key = key.replace(ours, name)
        theirs[key] = value
    torch.save({"model": theirs}, "full.pth")
    model = init_model("mae_b_coco.py", "full.pth", cfg_options={"model": SMALL})
    torch.testing.assert_close(model.state_dict(), source.state_dict())

    torch.save({"model": {k: v for k, v in theirs.items() if "decoder" not in k}}, "encoder.pth")
    model = init_model("mae_b_coco.py", cfg_options={"model": SMALL})
    load_weights(model, read_checkpoint("encoder.pth"), fine_tune=True)
    torch.testing.assert_close(model.backbone.state_dict(), source.backbone.state_dict())


@pytest.fixture
def on_a_folder(tmp_path):
    lines = f"model = {SMALL}", "train_dataloader = dict(batch_size=4)", "load_from = None"
    return write_config(tmp_path, *lines, base="mmvitpose::mae_b_images.py")


def test_a_folder_continues_public_weights_resumes_and_starts_a_pose_run(on_a_folder, coco, tiny):
    save_theirs()
    options = ["--epochs 6 --data-root", coco, "--cfg-options load_from=saved auto_scale_lr=None"]
    run("train", on_a_folder, "--work-dir mae", *options, "model.backbone.img_size=64,48")
    run(
        "train",
        on_a_folder,
        "--work-dir rest --resume mae/epoch_5.pth",
        *options,
        "model.backbone.img_size=64,48",
    )
    assert_same_weights("mae", "rest")
    checkpoint = read_checkpoint("mae")
    losses = [entry["loss"] for entry in checkpoint.content["history"]["train"]]
    assert losses[-1] < losses[0]
    assert cv2.imread("mae/reconstructions.png").shape == (3 * 68 + 4, 8 * 52 + 4, 3)

    pose = write_config(
        Path(),
        "_base_.model.backbone.init_cfg = dict(type='Pretrained', checkpoint='mae')",
        base=tiny,
    )
    run("train", pose, "--epochs 1 --work-dir pose --cfg-options optim_wrapper.optimizer.lr=0")
    weights, key = read_checkpoint("pose").weights, "backbone.layers.1.attn.qkv.weight"
    assert torch.equal(weights[key], checkpoint.weights[key])
    assert torch.equal(weights["backbone.norm.weight"], torch.ones(32))
    assert "a backbone and no head" in refusal("test", tiny, "mae")


def test_a_folder_as_people_keep_it(on_a_folder, coco, capsys):
    Path("frames/day 2/.thumbnails").mkdir(parents=True)
    assert "holds no image" in refusal("train", on_a_folder, "--data-root frames")
    for name in ("a.JPG", "day 2/b.jpeg", "day 2/.thumbnails/b.jpg"):
        shutil.copy(coco / "val2017/000001.jpg", f"frames/{name}")
    Path("frames/._a.JPG").write_text("a resource fork")
    Path("frames/notes.txt").touch()
    Path("frames/day 2/up").symlink_to("..")
    run("train", on_a_folder, "--data-root frames --epochs 1 --work-dir run")
    assert "Training: 2 images." in capsys.readouterr().out
    Path("frames/cut.jpg").write_bytes(Path("frames/a.JPG").read_bytes()[:300])
    assert "frames/cut.jpg" in refusal("train", on_a_folder, "--data-root frames")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("model.backbone.attention.window=2", "MAE cannot be used with windows"),
        ("model.backbone.patch_padding=2", "must tile the image"),
        ("model.backbone.img_size=70,64", "a multiple of 16"),
        ("model.mask_ratio=1", "hides no patch, or all"),
    ],
)
def test_bad_settings_are_refused(on_a_folder, coco, option, message):
    assert message in refusal("train", on_a_folder, "--data-root", coco, "--cfg-options", option)
