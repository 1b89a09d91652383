"""The only code that patches another package. Importing `mmvitpose` applies all of it."""

from mmvitpose.compat import patches, stand_ins


def install() -> None:
    stand_ins.install()
    patches.install()
