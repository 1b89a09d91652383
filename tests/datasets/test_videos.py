import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from torch.utils.data import DataLoader

from mmvitpose import InputError
from mmvitpose.datasets import (
    CocoFrames,
    ImageNetVID,
    KittiTracking,
    LoadEarlierFrames,
    LoadFrame,
    MOTSequences,
    PackFrame,
)
from mmvitpose.datasets.video_files import FrameReader, checksum, read_video
from mmvitpose.structures import collate
from mmvitpose.visualization import save_image
from tests.support import VAL_FILE, edit_json

ROWS = "1,1,3,5,10.5,20,1,1,1\n3,1,41,1,30,9,0,7,1\n3,2,1,1,9,9,0,3,1\n"


def frame(number):
    return (
        np.full((32, 48, 3), number % 50 * 5, np.uint8)
        + np.eye(32, 48, number // 50, np.uint8)[..., None] * 9
    )


def sequence(rows=ROWS, numbers=(1, 2, 3, 4), **options):
    for number in numbers:
        save_image(frame(number), Path(f"seq/img1/{number:06}.png"))
    Path("seq/gt").mkdir(parents=True, exist_ok=True)
    Path("seq/gt/gt.txt").write_text(rows)
    return MOTSequences("seq", **options)


def boxes_of(data):
    infos = map(data.get_data_info, range(len(data)))
    return [
        np.column_stack([own["boxes"], own["labels"], own["ignored"]]).tolist() for own in infos
    ]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        "\ufeff" + ROWS.replace("\n", "\r\n\r\n"),
        ROWS.replace(",", ";").replace(".", ","),
        ROWS.replace(",", "\t"),
        ROWS.replace(",", " "),
        "\n".join(" ".join(f"{float(own):e}" for own in row.split(",")) for row in ROWS.split()),
        "My labels\nframe,id,x,y,w,h,counts,class,seen\n" + ROWS.replace(",", ", ") + ",,,,\n",
        '"1","1","3","5","10.5","20"\n3.0,1,41,1,30,9,0,-4.1,7,0\n',
    ],
)
def test_any_way_to_save_mots_rows_gives_the_same_boxes(rows):
    assert boxes_of(sequence(rows)) == [[[2, 4, 12.5, 24, 0, 0]], [], [[40, 0, 48, 9, 0, 1]], []]


@pytest.mark.parametrize(
    ("rows", "numbers", "message"),
    [
        ("1,1,3,5,x,20", (1,), "numbers in columns 3 to 6"),
        ("1,1,3,5,nan,20", (1,), "numbers in columns 3 to 6"),
        (ROWS + "end,1,1,1,1,1", (1, 3), "column 1"),
        ("0,1,3,5,9,20", (1, 2), "boxes in frame 0"),
        (ROWS, (1, 2), "boxes in frame 3"),
        (ROWS, (0, 1, 2, 3), "count from 0"),
        ("1,1,3,5,9,20,1,2,1", (1,), "class 2"),
        ("", (1,), "no box"),
        ("a,1,3,5,9,20\nb,1,3,5,9,20", (1,), "starts with a frame's number"),
        (ROWS, (), "one video file"),
    ],
)
def test_unclear_sequences_are_refused(rows, numbers, message):
    with pytest.raises(InputError, match=message):
        sequence(rows, numbers)


def test_mot17s_copies_count_once_and_its_class_may_be_named():
    expected = boxes_of(sequence())
    for detector in ("DPM", "FRCNN", "SDP"):
        shutil.copytree("seq", f"set/MOT17-02-{detector}")
    assert boxes_of(MOTSequences("set", metainfo=dict(classes=["walker"]))) == expected
    assert "1 follow a gap" in sequence(every=2, test_mode=True).describe()


def test_classes_come_from_labels_txt_and_halves_do_not_overlap():
    sequence()
    Path("seq/gt/labels.txt").write_text("cat\ndog\n")
    rows = "".join(f"{number},1,1,1,9,9,1,2,1,-1\n" for number in range(1, 6))
    halves = [sequence(rows, range(1, 6), part=part) for part in ((0, 0.5), (0.5, 1))]
    assert [[own["frame"] for own in half._infos()] for half in halves] == [[1, 2], [3, 4, 5]]
    assert halves[0].metainfo["classes"] == ["cat", "dog"]
    assert boxes_of(sequence(rows, metainfo=dict(classes=["dog", "cat"])))[0][0][4] == 0
    assert boxes_of(halves[0])[0][0][4] == 1


@pytest.mark.parametrize("workers", [0, 2])
def test_a_video_file_gives_the_right_frame_in_any_order(workers):
    Path("seq").mkdir()
    writer = cv2.VideoWriter("seq/a.MP4", cv2.VideoWriter.fourcc(*"mp4v"), 25, (48, 32))
    for number in range(150):
        writer.write(frame(number))
    writer.release()
    data, expected = (
        sequence(ROWS, (), pipeline=[LoadFrame(), PackFrame()]),
        list(read_video("seq/a.MP4")),
    )
    data[0]  # so that workers inherit an open file
    order = [149, 3, 4, 90, 0, 148, 20]
    loader = DataLoader(data, sampler=order, num_workers=workers, collate_fn=collate)
    for index, batch in zip(order, loader, strict=True):
        assert np.array_equal(batch["inputs"][0], expected[index])
    for miss in (-40, 7):  # as when a seek lands elsewhere
        found = FrameReader().read("seq/a.MP4", 100 + miss, checksum(expected[100]))
        assert np.array_equal(found, expected[100])
    Path("seq/a.MP4").write_bytes(b"no video")
    with pytest.raises(InputError, match="not a video"):
        sequence(ROWS, ())


def test_earlier_frames_come_from_the_same_video():
    np.random.seed(0)
    data = sequence(pipeline=[LoadFrame(), LoadEarlierFrames(3)])
    found = [
        {
            own["earlier"][0, 1, 0] // 5
            for own in map(data.__getitem__, [index] * 30)
            if "earlier" in own
        }
        for index in range(4)
    ]
    assert found == [set(), {1}, {1, 2}, {2, 3}]


def test_every_layout_gives_the_same_boxes(all_datasets):
    mot = boxes_of(MOTSequences(str(all_datasets / "MOT17"), sequences="*fixed"))
    for data, name in (
        (KittiTracking(str(all_datasets / "kitti_tracking")), "car"),
        (ImageNetVID(str(all_datasets / "ILSVRC2015"), "train"), "zebra"),
        (ImageNetVID(str(all_datasets / "ILSVRC2015"), "val"), "zebra"),
    ):
        label = data.metainfo["classes"].index(name)
        assert boxes_of(data) == [[[*box[:4], label, 0] for box in own] for own in mot]


def test_coco_orders_frames_and_classes_by_their_ids():
    save_image(frame(1), Path("a.png"))
    places = [dict(video_id=5, frame_id=2), {}, dict(video_id=5, frame_id=1)]
    images = [
        dict(own, id=n, file_name="a.png", width=48, height=32) for n, own in enumerate(places)
    ]
    label = dict(id=1, image_id=0, category_id=9, bbox=[1, 2, 3, 4])
    categories = [dict(id=9, name="b"), dict(id=2, name="a")]
    coco = dict(images=images, annotations=[label], categories=categories)
    Path("labels.json").write_text(json.dumps(coco))
    data = CocoFrames(".", "labels.json")
    assert data.videos() == [[0, 1], [2]]
    assert boxes_of(data) == [[], [[1, 2, 4, 6, 1, 0]], []]
    images[2]["frame_id"] = 2
    Path("labels.json").write_text(json.dumps(coco))
    with pytest.raises(InputError, match="frame 2 twice"):
        CocoFrames(".", "labels.json")


def test_without_the_size_check_frames_have_their_real_size(own_coco):
    edit_json(own_coco / VAL_FILE, lambda coco: coco["images"][0].update(width=7))
    options = dict(data_prefix=dict(img="val2017"), check_sizes=False)
    frame = CocoFrames(str(own_coco), VAL_FILE, **options).get_data_info(0)
    assert frame["shape"] == cv2.imread(frame["img_path"]).shape[:2]
