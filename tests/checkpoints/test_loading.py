import pytest
import torch

from mmvitpose import InputError, init_model
from mmvitpose.checkpoints import load_weights, read_checkpoint
from mmvitpose.checkpoints.sources import locate

FEWER_KEYPOINTS = {"model.head.out_channels": 5}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (FEWER_KEYPOINTS, "predicts 17 keypoints, and this config 5"),
        ({"test_dataloader.dataset.type": "AP10KDataset"}, "other keypoints"),
        ({"model.backbone.num_heads": 4}, "2 attention heads, and this model has 4"),
        ({"model.backbone.depth": 3}, r"Missing: backbone\.layers\.2"),
        ({"model.backbone.depth": 1}, r"Left over: backbone\.layers\.1"),
        ({"model.backbone.mlp_ratio": 2}, "Wrong shape"),
        ({"model.head.deconv_out_channels": [32]}, r"Left over: head\.deconv_layers"),
    ],
)
def test_another_models_checkpoint_is_refused(trained, options, message):
    with pytest.raises(InputError, match=message):
        init_model(*trained, cfg_options=options)


@pytest.mark.parametrize(
    ("options", "fresh"),
    [(FEWER_KEYPOINTS, "head.final_layer"), ({"model.head.deconv_out_channels": [8]}, "head.")],
)
def test_fine_tuning_restarts_only_what_differs_in_the_head(trained, options, fresh):
    model, checkpoint = init_model(trained[0], cfg_options=options), read_checkpoint(trained[1])
    before = {key: value.clone() for key, value in model.state_dict().items()}
    load_weights(model, checkpoint, fine_tune=True)
    for key, value in model.state_dict().items():
        assert torch.equal(value, (before if key.startswith(fresh) else checkpoint.weights)[key])


def test_a_later_format_asks_for_an_upgrade(trained):
    torch.save(torch.load(locate(trained[1])) | {"mmvitpose_format": 2}, "later.pth")
    with pytest.raises(InputError, match="Upgrade mmvitpose"):
        read_checkpoint("later.pth")


@pytest.mark.parametrize(
    "text", ["img_size=(384, 288), num_heads=12", "img_size=(\n 384,\n 288,\n ), 'num_heads': 12"]
)
def test_an_openmmlab_files_config_text_states_its_size(text):
    torch.save({"state_dict": {"module.w": torch.ones(1)}, "meta": {"cfg": text}}, "file.pth")
    checkpoint = read_checkpoint("file.pth")
    assert (checkpoint.image_size, checkpoint.num_heads) == ((384, 288), 12)
    assert list(checkpoint.weights) == ["w"]
