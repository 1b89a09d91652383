import json
import random

import cv2
import numpy as np
import pytest
from mmpose import datasets as stock
from PIL import ExifTags, Image

from mmvitpose import InputError
from mmvitpose.datasets import CocoDataset, LoadPhoto
from tests.support import BOXES, VAL_FILE, edit_json

PHOTO = "val2017/000001.jpg"


def load(root, kind=CocoDataset, **options):
    files = dict(data_root=str(root), ann_file=VAL_FILE, data_prefix=dict(img="val2017"))
    return kind(**files, test_mode=True, **options)


def instances(
    dataset, keys=("id", "img_id", "bbox", "bbox_score", "keypoints", "keypoints_visible")
):
    infos = [dataset.get_data_info(index) for index in range(len(dataset))]
    return [[info[key] for key in keys] for info in infos]


def test_instances_equal_mmposes(own_coco):
    def spoil(coco):
        coco["annotations"][0].update(iscrowd=1)
        coco["annotations"][1].update(keypoints=[0] * 51, num_keypoints=0)
        coco["annotations"][2].update(bbox=[-20, 5, 900, 100])

    edit_json(own_coco / VAL_FILE, spoil)
    ours = load(own_coco)
    np.testing.assert_equal(instances(ours), instances(load(own_coco, stock.CocoDataset)))
    assert ours.skipped == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_editors_and_labelling_tools_save_them(coco, own_coco, encoding):
    def strip(content):
        del content["categories"]
        for label in content["annotations"]:
            del label["area"], label["iscrowd"], label["num_keypoints"]

    edit_json(own_coco / VAL_FILE, strip)
    for path in (own_coco / VAL_FILE, own_coco / BOXES):
        path.write_text(
            json.dumps(json.loads(path.read_text()), indent=1), encoding, newline="\r\n"
        )
    np.testing.assert_equal(instances(load(own_coco)), instances(load(coco)))
    np.testing.assert_equal(
        *(instances(load(root, bbox_file=str(root / BOXES))) for root in (coco, own_coco))
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.pop("images"), "no list of `images`"),
        (lambda c: c["images"][2].pop("width"), r"images\[2\] has no `width`"),
        (lambda c: c["images"][0].update(width=640), r"000001.jpg is \(320, 240\), not \(640"),
        (lambda c: c["annotations"].clear(), "no instance with a box and a labelled keypoint"),
        (lambda c: c["annotations"][3].update(id=1), r"annotations\[3\] repeats the id 1"),
        (lambda c: c["annotations"][3].update(image_id=99), "is on image 99"),
        (lambda c: c["annotations"][3].update(bbox=[1, 2, 3]), "four numbers"),
        (lambda c: c["annotations"][3].update(keypoints=[1, 2] * 17), "34 keypoint values"),
        (lambda c: c["annotations"][3].update(keypoints=[np.nan] * 51), "finite numbers"),
        (lambda c: [a.update(keypoints=[5, 5, 0] * 17) for a in c["annotations"]], "above 0"),
    ],
)
def test_a_malformed_annotation_file_names_the_entry(own_coco, change, message):
    edit_json(own_coco / VAL_FILE, change)
    with pytest.raises(InputError, match=message):
        load(own_coco)


def test_any_wrong_value_loads_or_gets_a_message_that_names_the_file(coco, own_coco):
    rng, refused = random.Random(0), []
    for _ in range(60):
        content = json.loads((coco / VAL_FILE).read_text())
        entry = rng.choice(content[rng.choice(["images", "annotations", "categories"])])
        entry[rng.choice(list(entry))] = rng.choice(
            [None, "7", -1, 1e400, [], {}, [[1]], ["a"] * 4]
        )
        (own_coco / VAL_FILE).write_text(json.dumps(content))
        try:
            found = instances(load(own_coco), ("bbox", "keypoints"))
            assert all(np.isfinite(array).all() for instance in found for array in instance)
        except InputError as error:
            refused.append(str(error))
    assert len(refused) > 20
    assert all(VAL_FILE in message for message in refused)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda boxes: boxes[1].pop("score"), "box 1 has no `score`"),
        (lambda boxes: boxes[1].update(image_id=99), "box 1 is on image 99"),
        (lambda boxes: [box.update(category_id=0) for box in boxes], r"one of \[1\]"),
    ],
)
def test_a_malformed_box_file_names_the_entry(own_coco, change, message):
    edit_json(own_coco / BOXES, change)
    with pytest.raises(InputError, match=message):
        load(own_coco, bbox_file=str(own_coco / BOXES))


@pytest.mark.parametrize("keep", [0, 10, 3000])
def test_a_truncated_photo_is_found_before_it_is_needed(own_coco, keep):
    (own_coco / PHOTO).write_bytes((own_coco / PHOTO).read_bytes()[:keep])
    with pytest.raises(InputError, match=f"Truncated, damaged or not an image: .*{PHOTO}"):
        load(own_coco)


def save_turned(path, pixels, turns, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.rot90(pixels[..., ::-1], turns)).save(path, "JPEG", exif=exif, quality=98)


@pytest.mark.parametrize(
    "save",
    [
        lambda path, pixels: save_turned(path, pixels, 1, 6),  # labelled as a viewer shows it
        lambda path, pixels: save_turned(path, pixels, 2, 3),
        lambda path, pixels: save_turned(path, pixels, 0, 6),  # labelled as stored
        lambda path, pixels: path.write_bytes(path.read_bytes() + b"a phone's trailer"),
        lambda path, pixels: path.write_bytes(cv2.imencode(".png", pixels * np.uint16(257))[1]),
        lambda path, pixels: Image.fromarray(pixels[..., ::-1]).convert("RGBA").save(path, "PNG"),
    ],
)
def test_photos_as_cameras_and_editors_save_them(own_coco, save):
    pixels = cv2.imread(str(own_coco / PHOTO))
    save(own_coco / PHOTO, pixels)
    loaded = load(own_coco, pipeline=[LoadPhoto()])[0]["img"]
    assert np.abs(loaded.astype(int) - pixels).mean() < 3
