import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from mmvitpose import InputError
from mmvitpose.datasets import (
    CityscapesLabels,
    LabelFolders,
    LoadLabels,
    LoadPhoto,
    PackSegments,
    RandomColours,
    RandomMixedCrop,
)

CLASSES = np.arange(24, dtype=np.uint8).reshape(4, 6) % 3
PHOTO = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)


def save(path, image, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)


def paletted(indices, palette):
    image = Image.fromarray(indices, "P")
    image.putpalette(palette)
    return image


def dataset(*labels, classes=None, root="set", **options):
    for number, own in enumerate(labels):
        save(f"{root}/images/{number}.jpg", PHOTO)
        save(f"{root}/labels/{number}.png", own)
    options.setdefault("data_prefix", dict(img="images", labels="labels"))
    metainfo = dict(classes=list(classes)) if classes else None
    pipeline = [LoadPhoto(), LoadLabels(), PackSegments()]
    return LabelFolders(root, metainfo=metainfo, pipeline=pipeline, **options)


def labels_of(data, index=0):
    return data[index]["data_samples"].labels[0].numpy()


@pytest.mark.parametrize("classes", [None, "abc"])
@pytest.mark.parametrize(
    "stored",
    [
        CLASSES,
        CLASSES.astype(np.uint16),
        paletted(CLASSES, [9, 0, 200, 255, 255, 255, 0, 128, 0]),
        *(Image.fromarray(CLASSES).convert(mode) for mode in ("RGB", "RGBA", "LA")),
    ],
)
def test_any_way_to_save_the_same_labels_gives_them(stored, classes):
    data = dataset(stored, classes=classes)
    assert np.array_equal(labels_of(data), CLASSES)
    assert len(data.metainfo["classes"]) == 3


@pytest.mark.parametrize("classes", [None, "ab"])
@pytest.mark.parametrize("white", [True, np.uint8(1), np.uint8(255), np.uint16(65535)])
def test_masks_need_no_option(white, classes):
    data = dataset((CLASSES == 1) * white, (CLASSES > 9) * white, classes=classes)
    assert np.array_equal(labels_of(data), CLASSES == 1)
    assert not labels_of(data, 1).any()


@pytest.mark.parametrize(
    ("stored", "options", "expected", "said"),
    [
        ([0, 1, 255], dict(classes="ab"), [0, 1, 255], "33.3% of the pixels are unlabelled (255)"),
        ([0, 1, 2], dict(classes="ab", reduce_zero_label=True), [255, 0, 1], "1 is a, 2 is b"),
        (
            [0, 1, 255],
            dict(classes="ab", reduce_zero_label=True),
            [255, 0, 255],
            "no pixel shows b",
        ),
        ([0, 128, 255], dict(values=[0, 128, 255]), [0, 1, 2], "128 is class 1"),
        ([0, 7, 9], dict(values=[[0, 9], 7]), [0, 1, 0], "0/9 is class 0"),
        ([0, 1, 11], dict(ignore=11), [0, 1, 255], "unlabelled (11)"),
        ([0, 0, 255], dict(classes="ab", ignore=255), [0, 0, 255], "no pixel shows b"),
    ],
)
def test_what_is_shifted_or_left_out_is_asked_for_and_said(stored, options, expected, said):
    data = dataset(np.uint8(stored)[CLASSES], test_mode=True, **options)
    assert np.array_equal(labels_of(data), np.uint8(expected)[CLASSES])
    assert said in data.describe()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([PHOTO], {}, r"0\.png is a colour image"),
        ([np.dstack([CLASSES, CLASSES * 100])], {}, r"0\.png has transparent"),
        ([CLASSES, CLASSES[:3]], {}, r"1\.png is 6x3, and its image 6x4"),
        ([CLASSES, CLASSES + 1], dict(classes="abc"), r"1\.png holds 3, which is none of the 3"),
        ([CLASSES * 100], dict(classes="abc"), r"stored as \[0, 100, 200\]"),
        ([CLASSES * 100], {}, r"stored as \[0, 100, 200\]"),
        ([np.uint8([0, 1, 255])[CLASSES]], dict(classes="abc"), r"stored as \[0, 1, 255\]"),
        ([CLASSES * np.uint16(300)], {}, "holds 300, 600"),
        ([CLASSES], dict(classes=["Background", "a"], reduce_zero_label=True), "would shift"),
        ([CLASSES * 0 + 255], dict(classes="abc"), "Every pixel"),
        ([CLASSES * 0], dict(classes="abc"), "one class alone"),
        ([CLASSES % 2, CLASSES % 2 * 255], {}, r"foreground is 1 in .*0\.png, and 255 in"),
        (
            [(np.arange(24).reshape(4, 6) + 24 * n).astype(np.uint8) for n in range(11)],
            {},
            "smoothing",
        ),
        ([CLASSES], dict(ignore=0), "reduce_zero_label=True"),
        ([CLASSES], dict(values=dict(a=0, b=1, c=2)), "is a list"),
        ([CLASSES], dict(values=["0", 1, 2]), "whole numbers"),
        ([CLASSES], dict(classes=["a", " ", "c"]), "empty name"),
        (
            [paletted(CLASSES % 2, [0, 0, 0, *own]) for own in ([9, 0, 0], [0, 9, 0])],
            {},
            "one palette",
        ),
        ([CLASSES % 2 * 255, paletted(CLASSES % 2, [0] * 3 + [255] * 3)], {}, "one palette"),
        ([CLASSES], dict(classes="aab"), "Two classes are named `a`"),
        ([CLASSES], dict(values=[0, 1, 2], ignore=2), "at most once"),
        (
            [paletted(CLASSES % 2, [0, 0, 0, 9, 0, 0]), paletted(CLASSES % 2, [9, 0, 0, 0, 0, 0])],
            {},
            "one palette",
        ),
        (
            [paletted(CLASSES * 0, [9, 0, 0]), paletted(CLASSES % 2, [0, 0, 0, 9, 0, 0])],
            {},
            "one palette",
        ),
    ],
)
def test_unclear_labels_are_refused(labels, options, message):
    with pytest.raises(InputError, match=message):
        dataset(*labels, **options)


def test_lossy_and_damaged_labels_are_refused():
    dataset(CLASSES)
    whole = Path("set/labels/0.png").read_bytes()
    Image.fromarray(CLASSES).save(jpeg := io.BytesIO(), "JPEG")
    for content, message in (
        (jpeg.getvalue(), "JPEG file, which"),
        (whole[:45], "truncated"),
        (whole[:11] + b"\1" + whole[12:], "truncated"),
        (b"", "truncated"),
    ):
        Path("set/labels/0.png").write_bytes(content)
        with pytest.raises(InputError, match=rf"0\.png is .*{message}"):
            dataset()


def test_splits_that_read_255_differently_are_refused():
    training = dataset(np.uint8([0, 1, 255])[CLASSES], classes="ab")
    with pytest.raises(InputError, match="value 255"):
        training.check_apart(dataset(np.uint8([0, 0, 255])[CLASSES], classes="ab", root="val"))


def test_splits_with_other_palettes_are_refused():
    training = dataset(paletted(CLASSES % 2, [0, 0, 0, 9, 0, 0]))
    with pytest.raises(InputError, match="one palette"):
        training.check_apart(dataset(paletted(CLASSES % 2, [9, 0, 0, 0, 0, 0]), root="val"))


def test_labels_in_three_16_bit_channels_are_not_read_as_zeros():
    dataset(CLASSES)
    cv2.imwrite("set/labels/0.png", np.dstack([CLASSES] * 3).astype(np.uint16))
    with pytest.raises(InputError, match="16-bit"):
        dataset()


def test_names_come_from_a_file_as_an_editor_saves_it():
    dataset(CLASSES)
    Path("names.txt").write_text("\ufeffa\r\n\r\nb \r\nc\r\n\r\n")
    folders = dict(img="images", labels="labels")
    data = LabelFolders("set", folders, metainfo=dict(classes="names.txt"))
    assert data.metainfo["classes"] == ["a", "b", "c"]
    with pytest.raises(InputError, match="palette"):
        LabelFolders("set", folders, metainfo=dict(palette=[(1, 2, 3), (4, 5, 6), "red"]))


def test_a_split_file_finds_accents_and_keeps_a_dotted_name_whole():
    for name in ("e\u0301", "a"):
        save(f"set/{name}.jpg", PHOTO)
        save(f"set/{name}.png", CLASSES)
    options = dict(data_prefix=dict(img="", labels=""), split_file="list.txt")
    Path("set/list.txt").write_text("\u00c9\n")
    assert np.array_equal(labels_of(dataset(**options)), CLASSES)
    Path("set/list.txt").write_text("A.2\n")
    with pytest.raises(InputError, match=r"lists A\.2, "):
        dataset(**options)


@pytest.mark.parametrize(("turns", "half_turns"), [(0, 0), (-1, 2)])
def test_a_half_turn_is_read_as_the_sets_quarter_turns_are(turns, half_turns):
    for name, orientation, own in (("a", 3, half_turns), ("b", 6, turns)):
        exif = Image.Exif()
        exif[0x0112] = orientation
        save(f"set/images/{name}.png", PHOTO, exif=exif)
        save(f"set/labels/{name}.png", np.rot90(CLASSES, own))
    image = dataset()[0]["inputs"].permute(1, 2, 0).numpy()
    assert np.array_equal(image[..., ::-1], np.rot90(PHOTO, half_turns))


def test_files_pair_by_stem_and_none_is_left_out_unasked():
    for image, label in (("a.JPEG", "A.PNG"), ("in/b.1.bmp", "in/b.1.png")):
        save(f"set/images/{image}", PHOTO)
        save(f"set/labels/{label}", CLASSES)
    Path("set/labels/Thumbs.db").touch()
    Path("set/images/._a.jpg").touch()
    data = dataset()
    assert [data.get_data_info(index)["name"] for index in range(len(data))] == ["a", "in/b.1"]
    for extra, message in (
        ("images/c.jpg", "no label for"),
        ("labels/c.png", "no image for"),
        ("images/a.png", "one name"),
    ):
        save(f"set/{extra}", CLASSES)
        with pytest.raises(InputError, match=message):
            dataset()
        Path("set/list.txt").write_text("\ufeff\r\n in\\b.1.bmp \r\n\r\n")
        assert len(dataset(split_file="list.txt")) == 1
        Path("set", extra).unlink()


def test_labels_may_lie_beside_their_images():
    save("set/a.png", PHOTO)
    save("set/a_mask.png", CLASSES)
    data = dataset(data_prefix=dict(img="", labels=""), label_ending="_mask")
    assert np.array_equal(labels_of(data), CLASSES)


@pytest.mark.parametrize("turns", [0, -1])
def test_a_label_fits_its_photo_as_stored_or_as_shown(turns):
    exif = Image.Exif()
    exif[0x0112] = 6
    save("set/images/a.png", PHOTO, exif=exif)
    save("set/labels/a.png", np.rot90(CLASSES, turns))
    image = dataset()[0]["inputs"].permute(1, 2, 0).numpy()
    assert np.array_equal(image[..., ::-1], np.rot90(PHOTO, turns))


@pytest.mark.parametrize(
    ("kind", "stored"), [("labelIds", [7, 33, 4]), ("labelTrainIds", [0, 18, 255])]
)
def test_cityscapes_reads_either_kind_of_ids(kind, stored):
    save("set/leftImg8bit/val/ulm/ulm_1_leftImg8bit.png", PHOTO)
    save("set/gtFine/val/ulm/ulm_1_gtFine_color.png", PHOTO)
    save(f"set/gtFine/val/ulm/ulm_1_gtFine_{kind}.png", np.uint8(stored)[CLASSES])
    folders = dict(img="leftImg8bit/val", labels="gtFine/val")
    found = CityscapesLabels("set", folders, pipeline=[LoadLabels()])[0]["gt_seg_map"]
    assert np.array_equal(found, np.uint8([0, 18, 255])[CLASSES])


def test_crops_keep_labels_on_their_pixels_and_prefer_several_classes():
    np.random.seed(0)
    labels = np.repeat([[0] * 30 + [1] * 30], 10, 0).astype(np.uint8)
    mixed = 0
    for _ in range(50):
        crop = RandomMixedCrop((20, 16))(dict(img=np.dstack([labels] * 3), gt_seg_map=labels))
        packed = PackSegments()(crop)
        (found,) = packed["data_samples"].labels
        assert found.shape == packed["inputs"].shape[1:] == (16, 20)
        assert (found[:10] == packed["inputs"][0, :10]).all()
        assert (found[10:] == 255).all()
        mixed += 0.25 < found[:10].float().mean() < 0.75
    assert mixed > 42  # 11 of 50 without the further tries


def test_colours_change_and_no_channel_is_swapped():
    np.random.seed(0)
    red = np.full((2, 2, 3), (60, 60, 150), np.uint8)
    found = np.array([RandomColours()(dict(img=red))["img"][0, 0] for _ in range(400)])
    assert (found.argmax(1) == 2).all()
    assert (found == red[0, 0]).all(1).mean() == pytest.approx(1 / 16, abs=0.04)
