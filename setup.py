"""Ship `configs/` inside the package, where mim looks for it. The metadata is in setup.cfg."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    def run(self) -> None:
        package = Path(self.build_lib, "mmvitpose")
        # What an earlier build left there would ship too, and mim refuses duplicate configs.
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        # Copied from the real folder, because zip archives lose the checkout's symlink.
        shutil.copytree(
            "configs", package / ".mim/configs", ignore=shutil.ignore_patterns("__pycache__")
        )


setup(cmdclass={"build_py": BuildWithConfigs})
