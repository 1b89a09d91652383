import shutil
from pathlib import Path

from tests.support import ROOT, execute, metrics

SOURCES = ["setup.py", "setup.cfg", "pyproject.toml", "requirements.txt", "README.md", "LICENSE"]


def test_an_install_from_a_copy_without_symlinks_runs_through_mim(tmp_path):
    shutil.copytree(ROOT / "configs", "source/configs")
    shutil.copytree(
        ROOT / "mmvitpose", "source/mmvitpose", ignore=shutil.ignore_patterns("configs")
    )
    Path("source/mmvitpose/.mim/configs").write_text("../../configs")  # as a zip archive leaves it
    for name in SOURCES:
        shutil.copy(ROOT / name, "source")
    Path("source/build/lib/mmvitpose").mkdir(parents=True)
    Path("source/build/lib/mmvitpose/vitpose_demo.py").touch()  # left by an earlier build
    execute("pip", "install", "--no-deps --target site ./source")

    few = [f"{split}_dataloader.dataset.num_images=4" for split in ("train", "val")]
    command = ["mim", "train", "mmvitpose", "vitpose_demo.py", "--epochs", 1, "--cfg-options", *few]
    output = execute(*command, PYTHONPATH=str(tmp_path / "site"))
    assert str(tmp_path / "site/mmvitpose/.mim/configs/vitpose_demo.py") in output
    assert "coco/AP" in metrics("work_dirs/vitpose_demo")
