import pytest
import torch
import torch.nn.functional as F

from mmvitpose import InputError, init_model
from mmvitpose.checkpoints import load_weights, read_checkpoint
from mmvitpose.layers import ExpertFeedForward
from mmvitpose.models import ExpertViT, ViT

SMALL = dict(width=16, depth=2, num_heads=2)


@pytest.mark.parametrize(("stride", "padding"), [(16, 2), (8, 4), (4, 6)])
def test_the_grid_is_the_input_over_the_stride(stride, padding):
    backbone = ViT(**SMALL, img_size=(64, 48), patch_stride=stride)
    assert backbone.patch_embed.proj.padding == (padding, padding)
    assert backbone.pos_embed.shape[1:3] == (64 // stride, 48 // stride)
    assert backbone(torch.randn(1, 3, 96, 32))[0].shape[2:] == (96 // stride, 32 // stride)


def test_fine_tuning_at_another_size_stride_and_attention(trained):
    changes = dict(img_size=(128, 96), patch_stride=8, attention=dict(window=4, relative=True))
    model = init_model(trained[0], cfg_options={"model.backbone": changes})
    checkpoint = read_checkpoint(trained[1])
    load_weights(model, checkpoint, fine_tune=True)
    table = checkpoint.weights["backbone.pos_embed"].permute(0, 3, 1, 2)
    expected = F.interpolate(table, (16, 12), mode="bicubic").permute(0, 2, 3, 1)
    torch.testing.assert_close(model.backbone.pos_embed, expected)
    assert not model.backbone.layers[0].attn.relative.rows.any()


@pytest.mark.parametrize(
    ("key", "value"), [("attention.window", 2), ("patch_stride", 8), ("patch_padding", 0)]
)
def test_weights_do_not_predict_under_another_structure(trained, key, value):
    with pytest.raises(InputError, match=f"trained with `model.backbone.{key}="):
        init_model(*trained, cfg_options={f"model.backbone.{key}": value})


def test_a_checkpoint_that_states_no_structure_still_opens(trained):
    content = read_checkpoint(trained[1]).content
    del content["meta"]["structure"]
    torch.save(content, "earlier.pth")
    assert init_model(None, "earlier.pth").backbone.width == 64


def saved_for_backward(backbone):
    weights, kept = {weight.untyped_storage().data_ptr() for weight in backbone.parameters()}, {}

    def count(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        backbone(torch.randn(2, 3, 64, 48))[0].sum().backward()
    return sum(storage.nbytes() for key, storage in kept.items() if key not in weights)


@pytest.mark.parametrize(
    ("frozen", "parts"),
    [("attention", ("norm1", "attn")), ("ffn", ("norm2", "mlp", "patch_embed", "pos_embed"))],
)
def test_freezing_survives_train_and_keeps_fewer_activations(frozen, parts):
    backbone = ViT(**SMALL, frozen=frozen).train()
    assert saved_for_backward(backbone) < saved_for_backward(ViT(**SMALL))
    for name, weight in backbone.named_parameters():
        assert (weight.grad is None) == any(part in name for part in parts), name


def test_each_sample_meets_its_own_expert():
    layer, tokens = ExpertFeedForward(8, 16, "abc", 3), torch.randn(4, 5, 2, 8)
    chosen = torch.tensor([2, 0, 0, 2])
    hidden = F.gelu(layer.fc1(tokens))
    own = [layer.experts["abc"[index]](row) for index, row in zip(chosen, hidden, strict=True)]
    output = layer(tokens, chosen)
    torch.testing.assert_close(output, torch.cat([layer.fc2(hidden), torch.stack(own)], -1))
    torch.testing.assert_close(output[1:3], layer(tokens[1:3], 0))
    output.sum().backward()
    assert not layer.experts["b"].weight.grad.any()


def test_drop_path_keeps_samples_with_their_experts():
    backbone, images = (
        ExpertViT("ab", **SMALL, drop_path_rate=0.5).train(),
        torch.randn(8, 3, 32, 32),
    )
    chosen, results = torch.arange(8) % 2, []
    for expert in (chosen, 0, 1):
        torch.manual_seed(1)
        results.append(backbone(images, expert=expert)[0])
    torch.testing.assert_close(results[0], torch.where(chosen.view(8, 1, 1, 1) == 0, *results[1:]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(attention=dict(shift=True)), "need a `window`"),
        (dict(attention=dict(window=(8, 0))), r"\(rows, columns\)"),
        (dict(attention=dict(window=8, full_blocks=[2])), "are 0 to 1"),
        (dict(frozen="mhsa"), "Choose one of: None, attention, ffn"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        ViT(**SMALL, **options)
