"""The peak memory of `mmvitpose predict` on a video, and on ten of it in a row.

python -m benchmarks.long_video VIDEO CHECKPOINT [OPTIONS OF PREDICT...]
"""

import os
import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path

from mmvitpose.datasets.video_files import probe, read_video
from mmvitpose.visualization.video import VideoFile


def main(source: str, checkpoint: str, *options: str) -> None:
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            video = VideoFile(Path(scratch, "video.mp4"), probe(source).rate)
            for frame in chain.from_iterable(read_video(source) for _ in range(times)):
                video.add(frame)
            video.close()
            command = [sys.executable, "-m", "mmvitpose", "predict", checkpoint, str(video.path)]
            process = subprocess.Popen([*command, "--out-dir", scratch, *options])
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("The run failed.")
            print(f"{times} times: {usage.ru_maxrss * 1024 / 1e9:.2f} GB at its peak", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
