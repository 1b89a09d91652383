"""Against models that transformers builds, saves and runs."""

import json
from pathlib import Path
from unittest.mock import Mock

import huggingface_hub
import huggingface_hub.errors
import pytest
import torch
import torch.nn.functional as F
import transformers
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import save_file

from mmvitpose import InputError, init_model
from mmvitpose.models import ViT
from tests.support import assert_matches, scrambled

WIDTHS = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=2)
OURS = dict(width=32, depth=2, num_heads=2)
OPTIONS = {"model.backbone": OURS, "model.head.in_channels": 32}


def save_vitpose(folder, simple=False, size=(256, 192), keypoints=17, **experts):
    backbone = transformers.VitPoseBackboneConfig(
        **WIDTHS, **experts, image_size=size, out_indices=[2]
    )
    config = transformers.VitPoseConfig(
        backbone_config=backbone, use_simple_decoder=simple, num_labels=keypoints
    )
    model = scrambled(transformers.VitPoseForPoseEstimation(config))
    model.save_pretrained(folder)
    return model


def started_from(source, **options):
    backbone = ViT(**OURS | options, init_cfg=dict(type="Pretrained", checkpoint=str(source)))
    backbone.init_weights()
    return backbone.eval()


@pytest.mark.parametrize(
    ("config", "size", "keypoints"),
    [
        ("vitpose_b_coco.py", (256, 192), 17),
        ("vitpose_b_simple_coco.py", (256, 192), 17),
        ("vitpose_b_wholebody.py", (192, 256), 133),
    ],
)
def test_transformers_vitpose_gives_the_same_heatmaps(config, size, keypoints):
    theirs = save_vitpose("saved", "simple" in config, size, keypoints)
    images = torch.randn(2, 3, *size)
    for source in ("saved", "saved/model.safetensors"):
        ours = init_model(config, source, cfg_options=OPTIONS | {"model.backbone.img_size": size})
        assert_matches(ours(images, None, mode="tensor"), theirs(images).heatmaps)


@pytest.mark.parametrize("simple", [False, True])
def test_a_hub_vitpose_for_coco_needs_no_config(simple, monkeypatch):
    monkeypatch.setitem(WIDTHS, "hidden_size", 384)
    theirs, images = save_vitpose("saved", simple), torch.randn(1, 3, 256, 192)
    options = {"model.backbone": OURS | dict(width=384)}
    assert_matches(
        init_model(None, "saved", cfg_options=options)(images, None), theirs(images).heatmaps
    )


def test_a_hub_name_is_fetched_with_its_config(monkeypatch):
    def download(repository, name):
        if not Path(repository, name).exists():
            raise LocalEntryNotFoundError(name)
        return f"{repository}/{name}"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    theirs, images = save_vitpose("owner/name"), torch.randn(1, 3, 256, 192)
    ours = init_model("vitpose_b_coco.py", "hf://owner/name", cfg_options=OPTIONS)
    assert_matches(ours(images, None, mode="tensor"), theirs(images).heatmaps)
    with pytest.raises(InputError, match="Cannot download hf://owner/other"):
        init_model("vitpose_b_coco.py", "hf://owner/other")


def test_a_pose_table_is_resized_as_a_grid_and_not_as_a_square():
    table = save_vitpose("saved").backbone.embeddings.position_embeddings
    grid = (table[:, 1:] + table[:, :1]).unflatten(1, (16, 12)).permute(0, 3, 1, 2)
    expected = F.interpolate(grid, (14, 14), mode="bicubic").permute(0, 2, 3, 1)
    Path("saved/config.json").unlink()
    torch.testing.assert_close(started_from("saved", img_size=(224, 224)).pos_embed, expected)


@pytest.mark.parametrize("kind", ["ViTModel", "ViTForImageClassification", "ViTMAEForPreTraining"])
def test_transformers_vit_starts_a_backbone(kind):
    is_mae, options = "MAE" in kind, dict(WIDTHS, intermediate_size=128, image_size=64)
    config = (
        transformers.ViTMAEConfig(**options, decoder_num_hidden_layers=1)
        if is_mae
        else transformers.ViTConfig(**options)
    )
    model = scrambled(getattr(transformers, kind)(config))
    model.save_pretrained("saved")
    theirs, images = getattr(model, "vit", model), torch.randn(2, 3, 64, 64)

    # Their encoder on the patches alone. MAE's final norm starts afresh.
    tokens = (
        theirs.embeddings.patch_embeddings(images) + theirs.embeddings.position_embeddings[:, 1:]
    )
    for layer in theirs.layers if hasattr(theirs, "layers") else theirs.encoder.layer:
        tokens = layer(tokens)
    expected = F.layer_norm(tokens, [32]) if is_mae else theirs.layernorm(tokens)
    (features,) = started_from("saved", img_size=(64, 64), patch_padding=0)(images)
    assert_matches(features.flatten(2).mT, expected)


def timm_weights(patch_size=16):
    """A 4x4-patch classifier, named as timm and the MAE repository name it."""
    source = scrambled(ViT(**OURS, img_size=(4 * patch_size,) * 2, patch_size=patch_size))
    weights = {
        key.replace("layers.", "blocks."): value for key, value in source.state_dict().items()
    }
    table = torch.cat([torch.ones(1, 1, 32), source.pos_embed.data.flatten(1, 2)], 1)
    return source, weights | {"pos_embed": table, "cls_token": torch.ones(1, 1, 32)}


def test_timm_starts_a_backbone_and_its_stated_head_count_is_checked():
    source, weights = timm_weights()
    save_file(weights | {"head.weight": torch.ones(5, 32)}, "model.safetensors")
    started = started_from("model.safetensors", img_size=(64, 64))
    torch.testing.assert_close(started.state_dict(), source.state_dict())

    Path("config.json").write_text(json.dumps({"architecture": "vit_small_patch16_224"}))
    with pytest.raises(InputError, match="6 attention heads, and this model has 2"):
        started_from("model.safetensors")


def test_the_original_mae_huge_layout_gets_a_padded_kernel_and_a_fresh_norm():
    source, weights = timm_weights(patch_size=14)
    decoder = {"mask_token": torch.ones(1, 1, 8), "decoder_pred.weight": torch.ones(8, 8)}
    torch.save({"model": weights | decoder}, "mae.pth")
    started = started_from("mae.pth")
    kernel = started.patch_embed.proj.weight
    assert torch.equal(kernel, F.pad(source.patch_embed.proj.weight, (1, 1, 1, 1)))
    assert torch.equal(started.norm.weight, torch.ones(32))
    assert started.pos_embed.shape == (1, 16, 12, 32)


def test_a_backbone_alone_cannot_predict():
    torch.save({"model": timm_weights()[1]}, "mae.pth")
    with pytest.raises(InputError, match="a backbone and no head"):
        init_model("vitpose_b_coco.py", "mae.pth", cfg_options=OPTIONS)


def test_what_a_subclass_adds_to_a_block_keeps_its_own_values():
    source, weights = timm_weights()
    torch.save(weights, "vit.pth")
    backbone = ViT(**OURS, init_cfg=dict(type="Pretrained", checkpoint="vit.pth"))
    backbone.layers[0].attn.gain = torch.nn.Parameter(torch.tensor(3.0))
    backbone.init_weights()
    assert backbone.layers[0].attn.gain == 3
    assert torch.equal(backbone.layers[0].attn.qkv.weight, source.layers[0].attn.qkv.weight)


@pytest.mark.parametrize("kind", ["Dinov2", "Dinov2WithRegisters"])
def test_dinov2_gives_the_same_features_with_its_class_token_and_registers(kind):
    config = getattr(transformers, f"{kind}Config")(**WIDTHS, image_size=56, patch_size=14)
    theirs = scrambled(getattr(transformers, f"{kind}Model")(config))
    theirs.save_pretrained("saved")
    size = (42, 28)
    options = dict(img_size=size, patch_size=14, patch_padding=0)
    images = torch.randn(2, 3, *size)
    features = started_from("saved", **options, layer_scale=True)(images)[0].flatten(2).mT
    assert_matches(features, theirs(images).last_hidden_state[:, -features.shape[1] :])
    with pytest.raises(InputError, match="layer_scale=True"):
        started_from("saved", **options)
    with pytest.raises(InputError, match="extra tokens of saved cannot be used with windows"):
        started_from("saved", **options, layer_scale=True, attention=dict(window=2))


def test_transformers_vitpose_plus_has_six_experts_and_cocos_decoder():
    theirs, images = (
        save_vitpose("saved", num_experts=6, part_features=8),
        torch.randn(1, 3, 256, 192),
    )
    ours = init_model("vitpose_b_coco.py", "saved", cfg_options=OPTIONS)
    assert_matches(ours(images, None), theirs(images, dataset_index=torch.tensor([0])).heatmaps)
    with pytest.raises(InputError, match="has a decoder only for coco"):
        init_model("vitpose_b_ap10k.py", "saved", cfg_options=OPTIONS)


def test_a_start_of_which_nothing_fits_is_an_error():
    torch.save({"encoder.weight": torch.ones(3)}, "other.pth")
    with pytest.raises(InputError, match=r"other\.pth"):
        started_from("other.pth")


@pytest.mark.parametrize(
    ("kind", "message"),
    [("GatedRepoError", "accept its terms"), ("RepositoryNotFoundError", "private")],
)
def test_the_hubs_refusals_are_told_apart(kind, message, monkeypatch):
    def refuse(repository, name, revision):
        assert (repository, revision) == ("a/b", "v1")
        raise getattr(huggingface_hub.errors, kind)("401", response=Mock(headers={}))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(InputError, match=message):
        init_model(None, "hf://a/b@v1")
