"""The only code that patches another package. Importing `mmvitpose` applies all of it."""

from mmvitpose.compat import mmengine_patches, stand_ins


def install() -> None:
    stand_ins.install()
    mmengine_patches.resolve_our_base_configs()
    mmengine_patches.read_checkpoints_safely()
