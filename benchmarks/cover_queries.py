"""Make a copy of a test set in Market-1501's layout, in which every query is partly covered.

Half are covered by background and half by another person, both cut from the training crops.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from mmvitpose.datasets.photos import read_photo
from mmvitpose.datasets.unlabelled import find_images
from mmvitpose.visualization import save_image


def cover(query: np.ndarray, other: np.ndarray, by_person: bool, rng: np.random.Generator) -> None:
    """Hide 30% to 50%: from below or, one time in three, from a side."""
    (height, width), share = query.shape[:2], rng.uniform(0.3, 0.5)
    other = cv2.resize(other, (width, height))
    if not by_person:  # beside the head, a crop is nearly all background
        other = cv2.resize(other[: height // 7, : width // 4], (width, height))
    rows, columns = round(share * height), round(share * width)
    middle = other[:, (width - columns) // 2 :][:, :columns]
    match rng.choice(["below", "left", "right"], p=[2 / 3, 1 / 6, 1 / 6]):
        case "below":
            query[-rows:] = other[:rows]
        case "left":
            query[:, :columns] = middle
        case _:
            query[:, -columns:] = middle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_root", type=Path)
    parser.add_argument("out_dir", type=Path, help="a new folder")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    args.out_dir.mkdir(parents=True)
    (args.out_dir / "bounding_box_test").symlink_to(args.data_root.resolve() / "bounding_box_test")
    others = find_images(str(args.data_root / "bounding_box_train"))
    for index, path in enumerate(find_images(str(args.data_root / "query"))):
        query = read_photo(path)
        cover(query, read_photo(rng.choice(others)), index % 2 == 1, rng)
        save_image(query, args.out_dir / "query" / f"{Path(path).stem}.png")


if __name__ == "__main__":
    main()
