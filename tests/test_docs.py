import re
import shlex

import pytest

from mmvitpose.cli import _parse
from tests.support import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("projects/*/README.md")]
MIMS_OWN = r"--(gpus|gpus-per-node|partition|cpus-per-task|srun-args) \S+|--checkpoint|\[options\]"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings], anchor
    for line in re.findall(r"^ *(?:mim|mmvitpose) .*", text.replace("\\\n", ""), re.M):
        line = re.sub(r"mim (\w+) mmvitpose", r"mmvitpose \1", re.sub(MIMS_OWN, "", line))
        config = getattr(_parse(shlex.split(line, comments=True)[1:]), "config", None) or ""
        if config.endswith(".py") and config != "mouse.py":
            assert any((folder / config).exists() for folder in (ROOT, ROOT / "configs")), config
