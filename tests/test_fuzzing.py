"""Our readers, on files with one random fault: the result is right, or the error is ours."""

import copy
import json
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch

from mmvitpose import InputError, Predictor, init_model
from mmvitpose.checkpoints.layouts import LAYOUTS
from mmvitpose.checkpoints.sources import locate
from mmvitpose.checkpoints.weights import rename
from mmvitpose.config import read_config
from mmvitpose.datasets import CocoDataset, CocoFrames, KeypointExport, MOTSequences
from mmvitpose.inference.export import export_for_transformers
from mmvitpose.limits import MAX_KEYPOINTS, MAX_LABEL_BYTES
from tests.datasets.tools import NAMES, WRITERS, export
from tests.support import BOXES, VAL_FILE, failure, refusal, scrambled

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    0.5,
    10**9,
    1e300,
    float("nan"),
    "",
    "x",
    [],
    [[]],
    [1, 2],
    {},
    {"a": 1},
]
ODD_WORDS = ["", "-1", "1e400", "nan", "999999999", "x", "\0", "é", ",", '"', "\n", "[", "<", "0.5"]
ROUNDS = 60
QUICK = dict(serialize_data=False)  # which would collect garbage each time


def places(tree):
    """Every (container, key), with few from a long list, so that rare keys get their turn."""
    keys = (
        tree
        if isinstance(tree, dict)
        else range(min(len(tree), 3))
        if isinstance(tree, list)
        else ()
    )
    for key in keys:
        yield tree, key
        yield from places(tree[key])


def damaged_tree(tree, rng):
    tree = copy.deepcopy(tree)
    container, key = rng.choice(list(places(tree)))
    if rng.random() < 0.2:
        del container[key]
    else:
        container[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return tree


def damaged_text(text, rng):
    if text.startswith(("{", "[")):
        return json.dumps(damaged_tree(json.loads(text), rng))
    word = rng.choice(list(re.finditer(r"[\w.-]+|\W", text[:3000])))
    return text[: word.start()] + rng.choice(ODD_WORDS) + text[word.end() :] * (rng.random() < 0.9)


def fuzz_files(files, read, key):
    """A fault in one place must leave most of what is read as it was, and all of it finite."""
    rng, whole, refusals = random.Random(0), {own[key].tobytes() for own in read()}, 0
    for _ in range(ROUNDS):
        text = (file := rng.choice(files)).read_text()
        file.write_text(changed := damaged_text(text, rng))
        try:
            found = read()
            assert all(np.isfinite(own[key]).all() for own in found), changed[:3000]
            if (
                len(changed) > 0.9 * len(text)
                and "bodyparts" not in text
                and "kpt_shape" not in text
            ):
                assert sum(own[key].tobytes() not in whole for own in found) <= 4, changed[:3000]
        except InputError:
            refusals += 1
        file.write_text(text)
    assert 0 < refusals < ROUNDS


def samples(dataset):
    return list(map(dataset.get_data_info, range(len(dataset))))


@pytest.mark.parametrize("writer", WRITERS)
def test_labelling_tools_exports(writer, coco):
    export(writer, coco / VAL_FILE, coco / "val2017")
    files = sorted(own for own in Path("export").rglob("*.*") if own.suffix != ".jpg")
    options = dict(QUICK, held_out=0, metainfo=dict(keypoints=NAMES))
    chosen = files[:2] + [own for own in files if own.suffix == ".yaml"]
    fuzz_files(chosen, lambda: samples(KeypointExport("export", "train", **options)), "keypoints")


@pytest.mark.parametrize("file", [VAL_FILE, BOXES])
def test_cocos_keypoints_and_boxes(own_coco, file):
    options = dict(
        QUICK, data_root=str(own_coco), ann_file=VAL_FILE, data_prefix=dict(img="val2017")
    )
    boxes = dict(bbox_file=str(own_coco / BOXES), test_mode=True) if file == BOXES else {}
    fuzz_files([own_coco / file], lambda: samples(CocoDataset(**options, **boxes)), "bbox")


def test_detection_labels(own_coco, videos):
    options = dict(QUICK, ann_file=VAL_FILE, data_prefix=dict(img="val2017"))
    fuzz_files(
        [own_coco / VAL_FILE], lambda: samples(CocoFrames(str(own_coco), **options)), "boxes"
    )
    shutil.copytree(videos, "mot")
    fuzz_files(
        sorted(Path("mot").rglob("gt.txt")), lambda: samples(MOTSequences("mot", **QUICK)), "boxes"
    )


@pytest.mark.parametrize("name", ["labels.json", "results.json", "predictions.jsonl", "gt.txt"])
def test_box_files(trained, coco, photo, clip, name):
    model, source = init_model(None, trained[1]), clip[0] if name == "gt.txt" else photo[0]
    line = dict(source=str(photo[0]), instances=[dict(box=photo[1], score=1, label="person")])
    originals = {"labels.json": coco / VAL_FILE, "results.json": coco / BOXES, "gt.txt": clip[1]}
    Path(name).write_text(originals[name].read_text() if name in originals else json.dumps(line))

    def read():
        found = Predictor(model, boxes=name, flip=False).stream(source)
        return [dict(row=box) for own in found for box in own.boxes]

    fuzz_files([Path(name)], read, "row")


@pytest.mark.parametrize("task", ["pose", "reid", "segmentation", "detection"])
def test_the_config_and_names_in_a_checkpoint(trained, finished, photo, task):
    content, rng = torch.load(locate((finished | dict(pose=trained))[task][1])), random.Random(1)
    config = {name: content["config"][name] for name in ("model", "test_dataloader")}
    content = dict(content, optimizer=None)
    boxes, outcomes = "whole" if task == "pose" else None, set()
    for _ in range(ROUNDS):
        torch.save(content | damaged_tree(dict(config=config, meta=content["meta"]), rng), "a.pth")
        try:
            predictor = Predictor("a.pth", boxes=boxes)
            outcomes.add(predictor.draw(predictor(photo[0])).dtype.name)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"uint8", "refused"}


def foreign_weights(layout, tiny, transpose):
    """(config, weights) in a public layout."""
    from safetensors.torch import load_file

    from benchmarks.weights import save_for_mmpose

    if layout == "transpose":
        weights = scrambled(init_model(transpose)).state_dict()
        rules = [
            (r"^head\.|^backbone\.stem\.", ""),
            (r"^backbone\.layers", "global_encoder.layers"),
        ]
        rules += [(r"^backbone\.", ""), (r"attn\.qkv\.", "self_attn.in_proj_")]
        rules += [(r"\.attn\.proj", ".self_attn.out_proj"), (r"mlp\.fc", "linear")]
        return transpose, rename(weights, rules) | {
            "pos_embedding": init_model(transpose).backbone.position_table((12, 8)).transpose(0, 1)
        }
    tiny.write_text(tiny.read_text().replace("(8, 8)", "(256, 256)"))
    model = scrambled(init_model(tiny))
    if layout == "mmpose":
        save_for_mmpose(model, Path("mmpose.pth"))
        return tiny, torch.load("mmpose.pth")["state_dict"]
    if layout == "transformers":
        export_for_transformers(model, Path("hub"))
        return tiny, load_file("hub/model.safetensors")
    rules = [
        (r"^head\.", "keypoint_head."),
        (r"backbone\.layers", "backbone.blocks"),
        (r"backbone\.norm", "backbone.last_norm"),
    ]
    weights = rename(model.state_dict(), rules)
    return tiny, weights | {"backbone.pos_embed": torch.randn(1, 13, 32)}


@pytest.mark.parametrize("layout", ["official", "mmpose", "transformers", "transpose"])
def test_converters_never_pass_over_a_fault(layout, tiny, transpose):
    (config, weights), rng = foreign_weights(layout, tiny, transpose), random.Random(2)
    config, images = (
        read_config(config),
        torch.randn(1, 3, *read_config(config).model.backbone.img_size),
    )
    torch.save(weights, "whole.pth")
    wanted = init_model(config, "whole.pth")(images, None)
    faults = [
        torch.flatten,
        lambda own: own[None],
        lambda own: own.flatten()[:1],
        lambda own: own.flatten()[:0],
        None,
    ]
    for _ in range(ROUNDS // 2):
        key, fault, changed = rng.choice(list(weights)), rng.choice(faults), dict(weights)
        changed[key if fault else f"{key}_x"] = (fault or torch.clone)(changed.pop(key))
        torch.save(changed, "a.pth")
        with suppress(InputError):
            assert torch.equal(init_model(config, "a.pth")(images, None), wanted), key


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda own: own.name)
def test_a_few_of_a_layouts_names_are_no_model(layout, tiny):
    marker = re.sub(r"\(.*\)\?|\\", "", layout.marker).replace(".*", "weight")
    assert re.fullmatch(layout.marker, marker)
    for shape in ((), (3,), (1, 5, 3)):
        torch.save({marker: torch.zeros(shape), "pos_embed": torch.zeros(shape)}, "a.pth")
        with pytest.raises(InputError, match=r"a\.pth"):
            init_model(tiny, "a.pth")


def test_input_past_a_limit_is_refused_unread(trained, tiny, own_coco):
    with open(own_coco / VAL_FILE, "ab") as file:
        file.truncate(MAX_LABEL_BYTES + 1)  # a hole, which takes no disk
    assert "too large" in refusal("test", *trained, "--boxes gt --data-root", own_coco)
    assert "too large" in failure("new", own_coco / VAL_FILE, "-o", "own.py")

    many = f"--cfg-options model.head.out_channels={MAX_KEYPOINTS + 1}"
    assert "the limit is" in refusal("train", tiny, many)
    Path("data.yaml").write_text("kpt_shape: [1000000000, 3]")
    assert "the limit is" in failure("new", "data.yaml", "-o", "own.py")
    assert "from 16 to 4096" in refusal(
        "train", tiny, "--cfg-options model.backbone.img_size=9999,64"
    )

    for size in ("40000 9", "30000 30000"):
        Path("huge.ppm").write_text(f"P6 {size} 255 " + "0" * 99)
        with pytest.raises(InputError, match="too large"):
            Predictor(trained[1], boxes="whole")("huge.ppm")

    content = torch.load(locate(trained[1]))
    for key in ("depth", "width"):
        changed = copy.deepcopy(content["config"])
        changed["model"]["backbone"][key] = 10**6
        torch.save(dict(content, config=changed), "a.pth")
        with pytest.raises(InputError, match="larger model"):
            init_model(None, "a.pth")
