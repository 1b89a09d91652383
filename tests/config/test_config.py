from pathlib import Path

import mmpose
import pytest
import torch
from mmengine.config import Config

from mmvitpose import InputError, init_model
from mmvitpose.config import move_data, read_config, resolve_config
from mmvitpose.registry import MODELS
from tests.support import BOXES, ROOT, write_config

STOCK = Path(mmpose.__file__).parent / ".mim/configs/body_2d_keypoint/topdown_heatmap/coco"
SIZES = {"s": "small", "b": "base", "l": "large", "h": "huge"}
# With the classic and the simple decoder.
PARAMETERS = {
    "s": (24_290_193, 21_722_129),
    "b": (89_993_745, 85_911_569),
    "l": (308_543_761, 303_452_177),
    "h": (637_207_569, 631_106_577),
}


def count_parameters(config):
    with torch.device("meta"):
        model = MODELS.build(dict(config.model, _scope_="mmvitpose"))
    return sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize(
    "path", sorted((ROOT / "configs").glob("*.py")), ids=lambda path: path.stem
)
def test_every_config_builds_as_plain_mmengine_reads_it(path):
    plain = count_parameters(Config.fromfile(path))
    assert plain == count_parameters(resolve_config(read_config(path.name))) > 10**5


@pytest.mark.parametrize("simple", [False, True])
@pytest.mark.parametrize("size", SIZES)
def test_models_and_recipes_equal_mmposes(size, simple):
    ours = read_config(f"vitpose_{size}{'_simple' * simple}_coco.py")
    name = f"td-hm_ViTPose-{SIZES[size]}{'-simple' * simple}_8xb64-210e_coco-256x192.py"
    theirs = Config.fromfile(STOCK / name, import_custom_modules=False)

    def recipe(config):
        wrapper = config.optim_wrapper
        return [
            (wrapper.optimizer, wrapper.paramwise_cfg.layer_decay_rate, wrapper.clip_grad.max_norm),
            [{"by_epoch": True, **scheduler} for scheduler in config.param_scheduler],
            (config.train_cfg.max_epochs, config.train_cfg.val_interval),
            (config.auto_scale_lr, config.train_dataloader.batch_size),
            (config.model.backbone.drop_path_rate, config.model.data_preprocessor.mean),
        ]

    assert recipe(ours) == recipe(theirs)
    assert count_parameters(ours) == PARAMETERS[size][simple]


def test_data_root_moves_datasets_boxes_and_evaluators():
    ours = read_config("vitpose_b_coco.py")
    stock = read_config(STOCK / "td-hm_ViTPose-base_8xb64-210e_coco-256x192.py")
    for config in (ours, stock):
        move_data(config, "/my data")
        assert config.train_dataloader.dataset.data_root == "/my data"
        assert config.train_dataloader.dataset.ann_file.startswith("annotations/")
        assert config.test_dataloader.dataset.bbox_file == f"/my data/{BOXES}"
    assert stock.test_evaluator.ann_file.startswith("/my data/annotations/")


def test_the_crops_follow_the_backbones_size():
    config = resolve_config(
        read_config("vitpose_b_coco.py"), {"model.backbone.img_size": [384, 288]}
    )
    for split in ("train", "val", "test"):
        steps = config[f"{split}_dataloader"].dataset.pipeline
        assert [step.input_size for step in steps if "input_size" in step] == [(288, 384)]


def test_a_variable_is_allowed_only_if_the_config_uses_it(tmp_path):
    used = write_config(tmp_path, "epochs = 3", "train_cfg = dict(max_epochs=epochs)")
    assert resolve_config(read_config(used)).train_cfg.max_epochs == 3
    for key in ("max_epochs", "batch_size", "epochs", "lr"):
        with pytest.raises(InputError, match=f"Unknown config key `{key}`"):
            resolve_config(read_config(write_config(tmp_path, f"{key} = 3")))


def test_init_model_leaves_the_callers_config_alone(tiny):
    config = Config.fromfile(tiny)
    before = config.to_dict()
    model = init_model(config, cfg_options={"model.backbone.depth": 1})
    assert len(model.backbone.layers) == 1
    assert config.to_dict() == before


def test_a_config_that_fails_names_its_line(tmp_path):
    with pytest.raises(InputError, match="line 2: NameError"):
        read_config(write_config(tmp_path, "model = dict(neck=nothing)"))


def test_data_root_moves_the_datasets_even_if_the_config_also_reads_it(tmp_path):
    boxes = "test_dataloader = dict(dataset=dict(bbox_file=data_root + '/boxes.json'))"
    config = resolve_config(read_config(write_config(tmp_path, "data_root = '/mine'", boxes)))
    assert config.train_dataloader.dataset.data_root == "/mine"
    assert config.test_dataloader.dataset.bbox_file == "/mine/boxes.json"


@pytest.mark.parametrize(
    ("line", "roots"),
    [
        ("data_root = '/mine'", ["/mine", "/mine"]),
        ("train_dataloader = dict(dataset=dict(data_root='/mine'))", ["/mine", "data/coco/"]),
    ],
)
def test_data_root_in_a_child_of_mmposes_config(tmp_path, line, roots):
    base = STOCK / "td-hm_res50_8xb64-210e_coco-256x192.py"
    config = resolve_config(read_config(write_config(tmp_path, line, base=base)))
    assert [config[f"{split}_dataloader"].dataset.data_root for split in ("train", "val")] == roots
