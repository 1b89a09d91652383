"""What `mim train mmvitpose` runs."""

from mmvitpose.cli import run_tool

if __name__ == "__main__":
    run_tool("train")
