"""The WholeBody, MPII, AP-10K and OCHuman configs, on drawn figures in each one's layout."""

from mmvitpose.config import read_config
from tests.support import TINY_MODEL, metrics, refusal, run, write_config


def train_and_test(name, root, tmp_path):
    config = write_config(tmp_path, TINY_MODEL, base=f"mmvitpose::vitpose_b_{name}.py")
    run("train", config, "--epochs 1 --work-dir run --data-root", root)
    run("test", config, "run", "--work-dir test --data-root", root)
    return metrics("run"), metrics("test")


def test_wholebody(all_datasets, tmp_path):
    validation, test = train_and_test("wholebody", all_datasets / "coco", tmp_path)
    assert validation.keys() == test.keys() >= {"coco-wholebody/AP"}


def test_ap10k(all_datasets, tmp_path):
    validation, test = train_and_test("ap10k", all_datasets / "ap10k", tmp_path)
    assert validation == test


def test_mpii(all_datasets, tmp_path):
    validation, test = train_and_test("mpii", all_datasets / "mpii", tmp_path)
    assert validation == test
    assert test["PCK"] > 0


def test_ochuman_tests_a_coco_model_and_does_not_train(all_datasets, trained, tmp_path):
    model = f"model = {read_config(trained[0]).model.to_dict()!r}"
    config = write_config(tmp_path, model, base="mmvitpose::vitpose_b_ochuman.py")
    run("test", config, trained[1], "--work-dir test --data-root", all_datasets / "ochuman")
    assert metrics("test")["coco/AP"] > 0.1
    assert "cannot train" in refusal("train", config)
