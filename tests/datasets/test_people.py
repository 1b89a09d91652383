import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mmvitpose import InputError
from mmvitpose.datasets import IdentitySampler, MarketDataset, PersonFolders, RandomErasedBox
from mmvitpose.datasets.seeding import SeededBatches
from tests.support import refusal, run


def sampler(sizes, batch_size, epoch=0, rank=0, world_size=1):
    crops = [dict(identity=person) for person, size in enumerate(sizes) for _ in range(size)]
    dataset = SimpleNamespace(data_list=crops)
    order = SimpleNamespace(dataset=dataset, seed=3, epoch=epoch, rank=rank, world_size=world_size)
    return IdentitySampler(order, batch_size)


@pytest.mark.parametrize("seed", range(15))
def test_processes_share_out_whole_sets_of_different_people(seed):
    rng = np.random.default_rng(seed)
    sizes, world_size = rng.geometric(0.08, rng.integers(9, 30)), int(rng.integers(1, 4))
    owner = np.repeat(np.arange(len(sizes)), sizes)
    parts = [sampler(sizes, 12, 0, rank, world_size) for rank in range(world_size)]
    batches = np.concatenate([list(part) for part in parts], 1)
    assert batches.shape == (len(parts[0]), 12 * world_size)
    assert all(set(Counter(owner[batch]).values()) == {4} for batch in batches)
    drawn = Counter(batches.ravel().tolist())
    assert all(count == 1 or sizes[owner[index]] < 4 for index, count in drawn.items())
    one_more = len(batches) + 1  # could not be filled
    assert np.maximum(sizes // 4, 1).clip(max=one_more).sum() < one_more * 3 * world_size

    later = list(sampler(sizes, 12, 1, 0, world_size))
    assert len(later) == len(batches)
    assert later != list(parts[0]) == batches[:, :12].tolist()


def test_a_crop_that_is_drawn_twice_is_augmented_twice():
    (batch,) = SeededBatches(sampler([1, 1], 8), seed=0)
    assert len({seed for _, seed in batch}) == 8


def test_erased_boxes_have_the_stated_size():
    np.random.seed(0)
    results = [RandomErasedBox()(dict(img=np.zeros((256, 128, 3)))) for _ in range(600)]
    boxes = np.array([result["erased"] for result in results if "erased" in result])
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    assert len(boxes) == pytest.approx(300, abs=40)
    assert ((boxes >= 0) & (boxes <= (128, 256, 128, 256))).all()
    assert np.ptp(width * height / 256 / 128) == pytest.approx(1 / 3 - 0.02, abs=0.02)
    assert 0.28 < (height / width).min() < 0.4 < 2.8 < (height / width).max() < 3.5


def fill(root, market, *names):
    for name in names:
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(market / "query/0009_c1_0.jpg", Path(root, name))
    return root


def labels(dataset):
    return [(crop["person"], crop["camera"]) for crop in dataset.data_list]


def test_market_names_junk_distractors_and_stray_files(market):
    gallery = ["-1_c1s1_0_00.jpg", "0000_c2s1_0_00.jpg", "0007_C12_f004.JPG", "7_c3s1_0.jpg.jpg"]
    stray = ["Query/Thumbs.db", "Query/._0007_c1.jpg", "Query/.DS_Store"]
    root = fill(
        "m", market, "Query/0007_c1.jpg", *stray, *(f"bounding_box_test/{n}" for n in gallery)
    )
    dataset = MarketDataset(root, test_mode=True)
    assert labels(dataset) == [("7", "1"), (None, "2"), ("7", "12"), ("7", "3")]
    assert "1 queries and a gallery of 3" in dataset.describe()
    assert "1 more are junk" in dataset.describe()


def test_person_folders_split_by_person_and_read_cameras(market):
    names = [f"Zoë {n}/{camera}/a.jpg" for n in range(30) for camera in ("door", "hall")]
    train, test = (
        PersonFolders(fill("p", market, *names), test_mode=mode) for mode in (False, True)
    )
    assert (len(train) + len(test), train.metainfo["cameras"]) == (60, ["door", "hall"])
    assert 4 < len(test) < 20
    assert not set(labels(train)) & set(labels(test))
    assert {crop["identity"] for crop in train.data_list} == set(range(len(train) // 2))
    assert PersonFolders("p", cameras=False).metainfo["cameras"] == []

    fill("p", market, *(f"new {n}/door/a.jpg" for n in range(30)))
    assert set(labels(test)) == {
        x for x in labels(PersonFolders("p", test_mode=True)) if "Zoë" in x[0]
    }
    with pytest.raises(InputError, match="Training and validation share"):
        PersonFolders("p", held_out=0).check_apart(test)

    root = fill("r", market, "train/a/1.jpg", "val/b/1.jpg", "test/c/1.jpg")
    assert labels(PersonFolders(root, prefer="test", test_mode=True)) == [("c", None)]
    root = fill("q", market, "train/a/1.jpg", "query/b/1.jpg", "gallery/b/2.jpg", "gallery/c/1.jpg")
    assert [c["is_query"] for c in PersonFolders(root, test_mode=True).data_list] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.jpg", "loose.jpg"], "no person's folder"),
        (["a/1.jpg", "b/door/1.jpg"], "cameras=False"),
        (["train/a/1.jpg"], "neither"),
        (["query/a/1.jpg", "b/1.jpg"], "rest of its split"),
    ],
)
def test_ambiguous_folders_are_refused(market, names, message):
    with pytest.raises(InputError, match=message):
        PersonFolders(fill("p", market, *names), test_mode=True)


@pytest.mark.parametrize(
    ("added", "removed", "options", "message"),
    [
        ("query/anna.jpg", "", "", "person and camera of"),
        ("query/0009_c7.jpg", "", "", "camera 7 is not among"),
        ("", "", "--batch-size 36", "has 8 identities, and the total batch of 36 needs 9"),
        ("", "", "--batch-size 10", "multiple of"),
        ("", "[qb][uo]*[yt]/*_c[23]_*", "", "skip_same_camera=False"),
        ("query/0099_c1.jpg", "query/*", "", "no other crop of any query's person"),
        ("", "", "--cfg-options model.num_identities=5", "training data has 8"),
        ("", "", "--cfg-options model.pose.checkpoint=none.pth", "`model.pose`"),
        ("", "", "--cfg-options model.cameras=3,2,1", "those of the training data"),
        ("", "", "--cfg-options model.pose=None", "needs a pose model"),
        ("", "", "--cfg-options val_evaluator.rerank.k3=1", "k3"),
    ],
)
def test_mistakes_are_refused_before_the_first_step(reid, market, added, removed, options, message):
    root = Path(shutil.copytree(market, "market"))
    for path in root.glob(removed) if removed else []:
        path.unlink()
    fill(root, market, *added.split())
    assert message in refusal("train", reid, f"--work-dir run --data-root market {options}")
    assert not list(Path("run").glob("*.pth"))


def test_one_camera_is_scored_once_the_rule_is_off(reid, market, capsys):
    for path in Path(shutil.copytree(market, "market")).glob("*/*_c[23]_*"):
        path.unlink()
    fill("market", market, "query/0099_c1.jpg")
    options = "--cfg-options val_evaluator.skip_same_camera=False"
    run("train", reid, "--epochs 1 --data-root market", options)
    assert "Skipped 1 of 5 queries" in capsys.readouterr().out
