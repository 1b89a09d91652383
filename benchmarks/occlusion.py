"""Does a prediction rest on its dependency area? Hide parts of the crop, and see how far it moves.

For one labelled keypoint of each validation person, as many tokens' cells are filled with the
mean colour in three ways. The third controls for strong weights lying close to the keypoint.
"""

import argparse
from typing import Any

import numpy as np
import torch
from mmengine.registry import DefaultScope
from rich import box
from rich.console import Console
from rich.table import Table

from mmvitpose import explain, init_model
from mmvitpose.explanation import Explanation
from mmvitpose.registry import DATASETS

WAYS = ("the strongest", "random ones", "random ones, as far from the keypoint")


def choose_tokens(
    explanation: Explanation, name: str, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    weights = explanation.dependency([name]).ravel()
    strongest = np.argsort(-weights)[:count]
    places = np.indices(explanation.grid).reshape(2, -1).T
    distances = np.linalg.norm(places - places[explanation.tokens([name])], axis=1)
    free, matched = rng.permutation(len(weights)).tolist(), []
    for token in strongest:  # the first of the shuffled tokens at the nearest whole distance
        gaps = np.abs(distances[free].round() - distances[token].round())
        matched.append(free.pop(gaps.argmin()))
    return [strongest, rng.choice(len(weights), count, replace=False), np.array(matched)]


@torch.no_grad()
def displacements(
    model: Any, explanation: Explanation, keypoint: int, hidden: list[np.ndarray]
) -> np.ndarray:
    """How many of the crop's pixels the keypoint moves, under each set of hidden tokens."""
    crop = torch.from_numpy(explanation.crop).permute(2, 0, 1)
    images = model.data_preprocessor(dict(inputs=[crop] * (1 + len(hidden))))["inputs"]
    stride, origin = explanation.cells
    rows, columns = (
        ((np.arange(side) - origin) // stride).clip(0, cells - 1)
        for side, cells in zip(crop.shape[1:], explanation.grid, strict=True)
    )
    token_of_pixel = rows[:, None] * explanation.grid[1] + columns
    for image, tokens in zip(images[1:], hidden, strict=True):
        image[:, np.isin(token_of_pixel, tokens)] = 0
    found = model.head.locate(model(images, None))[0][:, keypoint].numpy()
    return np.linalg.norm((found[1:] - found[0]) * np.subtract(crop.shape[:0:-1], 1), axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("checkpoint")
    parser.add_argument("--data-root")
    parser.add_argument("--share", type=float, default=0.02, help="of the tokens, to hide")
    args = parser.parse_args()

    options = {"model.test_cfg.flip_test": False, "data_root": args.data_root}
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model: Any = init_model(args.config, args.checkpoint, device, options)
    with DefaultScope.overwrite_default_scope("mmvitpose"):
        dataset = DATASETS.build(model.cfg.val_dataloader.dataset)
    rng, moves = np.random.default_rng(0), []
    for person in map(dataset.get_data_info, range(len(dataset))):
        (explanation,) = explain(model, person["img_path"], person["bbox"])
        keypoint = rng.choice(np.flatnonzero(person["keypoints_visible"][0]))
        count = max(1, round(args.share * np.prod(explanation.grid)))
        hidden = choose_tokens(explanation, explanation.names[keypoint], count, rng)
        moves.append(displacements(model, explanation, keypoint, hidden))

    table = Table("hidden", "mean move", "median", "moves less than the first", box=box.MARKDOWN)
    by_way = np.transpose(moves)
    for way, own in zip(WAYS, by_way, strict=True):
        mean = f"{own.mean():.2f} ± {own.std() / len(own) ** 0.5:.2f} px"
        less = "" if way == WAYS[0] else f"{np.mean(own < by_way[0]):.0%}"
        table.add_row(way, mean, f"{np.median(own):.2f} px", less)
    print(f"{len(moves)} keypoints; {count} of {np.prod(explanation.grid)} tokens hidden.")
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
