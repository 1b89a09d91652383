import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmvitpose import InputError
from mmvitpose.datasets import KeypointExport, LoadPhoto
from mmvitpose.datasets.exports.skeletons import pairs_from_names
from mmvitpose.datasets.holding_out import held_groups
from mmvitpose.visualization import save_image
from tests.datasets.tools import NAMES, WRITERS, export, write_deeplabcut
from tests.support import ROOT, VAL_FILE

REAL_COCO = ROOT.parent / "shared/data/coco"
TABLE = "scorer,me,me,me,me\nbodyparts,nez é,nez é,tail,tail\ncoords,x,x,x,x\n".replace(
    "x,x", "x,y"
)
TABLE += "d/a b.png,1.5,2,,\nd/c.png,3,4,5,6.25\n"
POINTS = {"a b.png": [[1.5, 2], [0, 0]], "c.png": [[3, 4], [5, 6.25]]}


def read(names=("nez é", "tail"), root="export", split="train", **options):
    options.setdefault("held_out", 0)
    return KeypointExport(root, split, metainfo=dict(keypoints=list(names)), **options)


def samples(data):
    return list(map(data.get_data_info, range(len(data))))


def points_of(data):
    return {Path(own["img_path"]).name: own["keypoints"][0].tolist() for own in samples(data)}


def write(name, content, images=("d/a b.png", "d/c.png")):
    for image in images:
        save_image(np.zeros((20, 30, 3), np.uint8), Path("export", image))
    (path := Path("export", name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("real", [False, True])
def test_each_format_reads_back_to_the_same_instances(writer, real, coco):
    if real and not REAL_COCO.is_dir():
        pytest.skip("the sample of COCO is absent")
    root = REAL_COCO if real else coco
    images = export(writer, root / VAL_FILE, root / "val2017")
    found = sorted(samples(read(NAMES)), key=lambda own: own["img_path"])
    images.sort(key=lambda own: own[0]["file_name"])
    expected = [(image, *person) for image, people in images for person in people]
    for sample, (image, box, points) in zip(found, expected, strict=True):
        assert Path(sample["img_path"]).name == image["file_name"]
        assert sample["keypoints_visible"][0].tolist() == [name in points for name in NAMES]
        places = [points.get(name, (0, 0)) for name in NAMES]
        assert np.allclose(sample["keypoints"][0], places, atol=1e-3)
        inside = np.clip(box, 0, [image["width"] - 1, image["height"] - 1] * 2)
        assert writer is write_deeplabcut or np.allclose(sample["bbox"][0], inside, atol=1e-3)


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "\ufeffMy mice\n\n" + TABLE.replace("\n", "\r\n,,,,\r\n"),
        TABLE.replace(",", ";").replace("1.5", "1,5").replace("6.25", "6,25"),
        TABLE.replace(",", "\t"),
        TABLE.replace("1.5", '"1,5"').replace("2,,", "2,NaN,nan"),
        TABLE.replace("d/", "C:\\Users\\me\\d\\").replace(".png", ".PNG"),
        TABLE.replace("d/", "/another/folder/"),
        TABLE.replace("d/", "labeled-data,d,").replace("r,", "r,,,").replace("s,", "s,,,"),
    ],
)
def test_any_way_to_save_a_table_gives_the_same_points(table):
    write("labels.CSV", table)
    assert points_of(read()) == POINTS


def coco_file(values=(3, 4, 2, 5, 6, 1), **changes):
    image = dict(id=0, file_name="c.png", width=30, height=20) | changes
    label = dict(image_id=0, category_id=0, keypoints=list(values))
    category = dict(id=0, name="mouse", keypoints=["nez é", "tail"])
    return dict(images=[image], annotations=[label], categories=[category])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 4, 5, 6], [[3, 4], [5, 6]]),
        ([[3, 4], [0, 0]], [[3, 4], [0, 0]]),
        ([3, 4, 1, 5, 6, 0], [[3, 4], [0, 0]]),
        (["3", "4", "2", None, None, None], [[3, 4], [0, 0]]),
    ],
)
def test_cocos_points_may_have_two_values_or_three(values, expected):
    write("a.json", coco_file(values))
    assert points_of(read()) == {"c.png": expected}


def labelme(*shapes):
    shapes = [
        dict(label=label, points=places, shape_type=["point", "rectangle"][len(places) - 1])
        for label, *places in shapes
    ]
    return dict(imagePath="d/c.png", shapes=shapes)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", TABLE.replace("1.5", "1,5,7"), "more cells"),
        ("a.csv", TABLE.replace("1.5", "one"), "`nez é` of d/a b.png"),
        ("a.csv", TABLE.replace("tail", "nez é"), "two body parts"),
        ("a.csv", TABLE.replace("x,y\n", "x,likelihood\n"), "predictions"),
        ("a.csv", TABLE.replace(".png", "1.png"), "none of their 2 images"),
        ("a.csv", TABLE.replace("d/a b", "x/c").replace("d/c", "y/c"), "could be any of"),
        ("a.csv", TABLE.replace("tail", "Tail"), "no keypoint tail"),
        ("a.json", coco_file(width=60), r"is \(30, 20\), not \(60, 20\)"),
        ("a.json", coco_file([1, 2, 3, 4, 5]), "5 keypoint values"),
        ("a.json", coco_file([0.1, 0.2, 0.3, 0.4]), "in pixels"),
        ("a.json", coco_file([100, 200, 300, 400]), "outside their images"),
        ("a.json", coco_file() | dict(annotations=[]), "no annotations"),
        ("a.json", coco_file() | dict(images=[dict(id=0)]), "lacks 'file_name'"),
        ("CollectedData.csv", TABLE.replace("bodyparts", "parts"), "starts with `bodyparts`"),
        ("a.json", "{", "not valid JSON"),
        ("a.json", labelme(("tail", [1, 2]), ("tail", [3, 4])), "2 points labelled `tail`"),
        ("a.json", labelme(("tail", [5, 5]), *[("m", [0, 0], [9, 9])] * 2), "lies in 2 boxes"),
        ("a.json", [dict(annotator=1, img="c.png")], "JSON-MIN"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("a.xml", "<annotations><image", "Cannot read"),
        ("a.yaml", "kpt_shape: [", "Cannot read"),
    ],
)
def test_unclear_labels_are_refused(name, content, message):
    write(name, content)
    with pytest.raises(InputError, match=message):
        read()


def test_loose_points_join_the_box_that_they_lie_in():
    boxes = [("m", [0, 0], [9, 9]), ("m", [10, 0], [19, 9])]
    write("a.json", labelme(("tail", [15, 5]), ("nez é", [2, 2]), ("tail", [4, 4]), *boxes))
    found = [(own["bbox"][0, 0], own["keypoints"][0].tolist()) for own in samples(read())]
    assert found == [(10, [[0, 0], [15, 5]]), (0, [[2, 2], [4, 4]])]


def test_a_lone_box_of_something_else_is_not_the_instances():
    write("a.json", labelme(("tail", [25, 15]), ("nez é", [22, 12]), ("food", [0, 0], [9, 9])))
    assert samples(read())[0]["bbox"][0].tolist() == [14, 4, 33, 23]


def test_a_bare_name_takes_no_image_from_another_folder():
    for name in ("a_test/1", "b_training/1", "b_training/2"):
        content = labelme(("tail", [2, 2]), ("nez é", [3, 3])) | dict(imagePath=f"{name[-1]}.png")
        write(f"{name}.json", content, ["a_test/1.png", "a_test/2.png", "b_training/1.png"])
    assert [own["img_path"] for own in samples(read())] == [
        f"export/{own}/1.png" for own in ("a_test", "b_training")
    ]


def test_two_files_that_disagree_are_refused():
    write("1.json", coco_file())
    write("2.json", coco_file([9, 9, 9, 9]))
    with pytest.raises(InputError, match=r"1\.json and .*2\.json label"):
        read()


def test_a_missing_image_is_counted_and_takes_no_other_videos():
    write(
        "a.csv", TABLE + "e/c.png,7,7,7,7\ne/f.png,8,8,8,8\n", ["d/a b.png", "d/c.png", "g/f.png"]
    )
    assert points_of(data := read()) == POINTS
    assert "2 images that are missing" in data.describe()


@pytest.mark.parametrize(("size", "shape"), [((30, 20), (20, 30)), ((20, 30), (30, 20))])
def test_a_rotated_photo_is_read_as_it_was_labelled(size, shape):
    write("a.json", coco_file(width=size[0], height=size[1]), ["x.png"])
    (exif := Image.Exif())[0x0112] = 6
    Image.new("L", (30, 20)).save("export/C.JPG", exif=exif)
    assert read(pipeline=[LoadPhoto()])[0]["img"].shape == (*shape, 3)


def names_in(**options):
    return [
        {own["img_path"] for own in samples(read(split=split, held_out=0.2, **options))}
        for split in ("train", "val")
    ]


@pytest.mark.parametrize("videos", [1, 5])
def test_one_split_is_parted_by_video_or_image_and_stays_so(videos):
    images = [f"v{number % videos}/{number}.png" for number in range(60)]
    rows = [TABLE.partition("d/")[0], *(f"{image},3,4,5,6\n" for image in images)]
    write("test.csv", "".join(rows[:41]), images)
    before = names_in()
    write("test.csv", "".join(rows))
    training, validation = names_in()
    assert before[0] < training
    assert before[1] < validation
    assert (len(training | validation), training & validation) == (60, set())
    folders = [{Path(path).parent for path in own} for own in (training, validation)]
    assert bool(folders[0] & folders[1]) == (videos == 1)


def test_few_groups_leave_most_for_training():
    for seed in range(50):
        assert len(held_groups([f"{seed}a", f"{seed}b", f"{seed}c"], 0.2)) == 1


def test_given_splits_are_kept_and_share_no_image():
    for split, images in (("train", ["1.png", "2.png"]), ("valid", ["1.png"])):
        for image in images:
            write(
                f"annotations/{split}_{image}.json",
                coco_file(file_name=image),
                [f"{split}/{image}"],
            )
    assert names_in() == [{"export/train/1.png", "export/train/2.png"}, {"export/valid/1.png"}]
    shutil.move("export/train", "export/all")
    shutil.rmtree("export/valid")
    assert names_in() == [{"export/all/2.png"}, {"export/all/1.png"}]


@pytest.mark.parametrize("lists", [False, True])
def test_yolos_splits_come_from_its_folders_or_lists(lists):
    for name in ("a/1", "a/2", "b/1", "old/3"):
        write(f"labels/{name}.txt", "0 .5 .5 1 1 .1 .2 0 0\n", [f"images/{name}.jpg"])
    write("t.txt", "/old/images/a/1.jpg\n./images/a/2.jpg")
    write("v.txt", "images\\b\\1.jpg")
    places = ("t.txt", "v.txt") if lists else ("../images/a", "C:\\old\\images\\b")
    write("data.yaml", "kpt_shape: [2, 2]\ntrain: {}\nval: {}".format(*places))
    found = names_in(names=["point 0", "point 1"])
    assert found == [{f"export/images/a/{n}.jpg" for n in (1, 2)}, {"export/images/b/1.jpg"}]
    assert points_of(read(["point 1", "point 0"]))["2.jpg"] == [[0, 0], [3, 4]]


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("nose,left_ear,right_ear", [["left_ear", "right_ear"]]),
        ("RShoulder,LShoulder,Neck", [["LShoulder", "RShoulder"]]),
        ("paw 1 L,paw 1 R,leftear,rightear", [["paw 1 L", "paw 1 R"], ["leftear", "rightear"]]),
        ("nose,tail", None),
        ("left_ear,nose", None),
        ("leftear,rightear,frontleftpaw,frontrightpaw", None),
        ("left_ear,right_ear,Lhand", None),
        ("left_ear,right_eye", None),
        ("left_ear,right_ear,paw1,paw2", None),
        ("left_ear,right_ear,pawLF,pawRF", None),
    ],
)
def test_flip_pairs_come_from_clear_names_alone(names, pairs):
    assert pairs_from_names(names.split(",")) == pairs
