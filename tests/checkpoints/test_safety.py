import argparse
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import ConfigDict
from mmengine.logging import HistoryBuffer

from mmvitpose import InputError, init_model
from mmvitpose.checkpoints import read_checkpoint, write_checkpoint
from mmvitpose.checkpoints.sources import locate
from mmvitpose.checkpoints.unpickling import safe_load

WEIGHTS = {"weight": torch.arange(3.0)}


class Call:
    def __init__(self, function, *args):
        self.reduced = function, args

    def __reduce__(self):
        return self.reduced


CALLS = [
    Call(os.mkdir, "ran"),
    Call(exec, "open('ran', 'w')"),
    Call(subprocess.run, ["touch", "ran"]),
    Call(Path.touch, Path("ran")),
    Call(np.savetxt, "ran", [1]),
]


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("call", CALLS)
def test_a_file_cannot_run_code(call, zipped):
    torch.save(
        {"state_dict": WEIGHTS, "meta": call}, "file.pth", _use_new_zipfile_serialization=zipped
    )
    try:
        outcome = list(read_checkpoint("file.pth").weights)
    except InputError as error:
        outcome = "to be run" in str(error)
    assert outcome in (["weight"], True)
    assert not Path("ran").exists()


def test_a_frameworks_own_objects_do_not_stop_the_weights_from_loading():
    meta = dict(
        sigmas=np.arange(6, dtype=">f4").reshape(2, 3).T,
        seed=np.int64(3),
        counts=defaultdict(int, a=1),
    )
    extras = dict(log=HistoryBuffer([1.0], [1]), args=argparse.Namespace(lr=1), cfg=ConfigDict(a=1))
    torch.save({"state_dict": WEIGHTS, "meta": meta, **extras}, "file.pth")
    content = safe_load(Path("file.pth"))
    assert content.keys() == {"state_dict", "meta"}
    np.testing.assert_equal(content["meta"], dict(meta))


def test_a_files_bytes_never_become_object_pointers():
    arrays = dict(forged=Call(np.ndarray, (1,), "O", b"A" * 8), objects=np.array([None, 1]))
    torch.save(WEIGHTS | arrays, "file.pth")
    assert safe_load(Path("file.pth")).keys() == {"weight"}


def test_a_file_cut_anywhere_gets_a_message(trained):
    whole = locate(trained[1]).read_bytes()
    for length in [0, 1, *np.random.default_rng(0).integers(2, len(whole) - 1, 20)]:
        Path("cut.pth").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"cut\.pth is truncated"):
            read_checkpoint("cut.pth")


def test_our_checkpoint_is_plain_data_and_enough_to_rebuild_the_model(trained):
    config, work_dir = trained
    content = torch.load(locate(work_dir), weights_only=True)
    assert content["meta"]["dataset_meta"]["keypoint_id2name"][0] == "nose"
    images = torch.randn(1, 3, 96, 64)
    with_config, alone = (init_model(source, work_dir)(images, None) for source in (config, None))
    assert torch.equal(with_config, alone)


@pytest.mark.parametrize(
    "change",
    [
        lambda config: config["model"].update(neck=dict(type="os.mkdir", path="ran")),
        lambda config: config.update(
            model=dict(type="DWPoseDistiller", teacher_cfg="planted.py", student_cfg="planted.py")
        ),
        lambda config: config["model"]["head"].update(loss=dict(type="planted")),
        lambda config: config["model"]["head"].update(loss=dict(type="planted.ViT")),
        lambda config: config["test_dataloader"]["dataset"]["pipeline"].append(
            dict(type="planted")
        ),
    ],
)
def test_a_stored_config_cannot_import(trained, change, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    content = torch.load(locate(trained[1]))
    change(content["config"])
    torch.save(content, "changed.pth")
    with pytest.raises(InputError, match="Name the config"):
        init_model(None, "changed.pth")
    assert not Path("ran").exists()


def test_a_stored_configs_imports_and_files_are_ignored(trained, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    content = torch.load(locate(trained[1]))
    content["config"]["custom_imports"] = dict(imports=["planted"])
    content["config"]["model"].update(_scope_="planted", metainfo=dict(from_file="planted.py"))
    torch.save(content, "changed.pth")
    assert init_model(None, "changed.pth").dataset_meta["num_keypoints"] == 17
    assert not Path("ran").exists()


def test_a_failed_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(content, file):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    write_checkpoint(WEIGHTS, tmp_path / "file.pth")
    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        write_checkpoint({}, tmp_path / "file.pth")
    assert [path.name for path in tmp_path.iterdir()] == ["file.pth"]
    torch.testing.assert_close(torch.load("file.pth"), WEIGHTS)
