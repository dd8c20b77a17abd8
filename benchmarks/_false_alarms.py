"""Counts how often `daydream.compare` says that seeds of one recipe differ.

Build some grids that vary `training.seed`, and then name their recipes without the seed:

    python -m benchmarks._false_alarms results/kinds-board results/kinds-nextmove results/kinds-gpt
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import torch

import daydream
from daydream.evaluation.comparison import Comparison, SideResult, common_games, compare_results
from daydream.settings import BUNDLED_ENGINE

GAMES = 100
SIDE_SIZES = [(1, 1), (1, 2), (2, 2), (3, 3)]

_games_of = cache(lambda rules: [game.moves for game in common_games(rules, BUNDLED_ENGINE, GAMES, seed=1)])


def _comparisons(recipe: Path) -> Iterator[tuple[tuple[int, int], Comparison]]:
    """Yield a comparison for every way to put some of the recipe's seeds on two sides."""
    sums = []
    for folder in sorted(recipe.parent.glob(f"{recipe.name}-seed*")):
        dreamer = daydream.load(folder)
        by_game = dreamer.score(_games_of(dreamer.rules)).groupby("game")["illegal_mass"]
        sums.append(by_game.sum().to_numpy())
    positions = by_game.size().to_numpy()
    means = np.sum(sums, 1) / positions.sum()
    print(recipe.name, *(f"{mean:.3%}" for mean in means))
    seeds = set(range(len(sums)))
    for sizes in SIDE_SIZES:
        for a in combinations(seeds, sizes[0]):
            for b in combinations(seeds - set(a), sizes[1]):
                if len(a) < len(b) or a < b:
                    differences = np.take(sums, a, 0).mean(0) - np.take(sums, b, 0).mean(0)
                    first, second = (SideResult("", "", tuple(np.take(means, side))) for side in (a, b))
                    yield sizes, compare_results(first, second, differences, positions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+", type=Path)
    torch.set_num_threads(1)
    by_sizes = defaultdict(list)
    for recipe in parser.parse_args().recipes:
        for sizes, comparison in _comparisons(recipe):
            by_sizes[sizes].append(comparison)
    print("| Seeds | Comparisons | The interval leaves out 0 | They differ |\n|---|---|---|---|")
    for (a, b), comparisons in by_sizes.items():
        without_zero = sum(each.interval[0] > 0 or each.interval[1] < 0 for each in comparisons)
        alarms = sum(each.differs for each in comparisons)
        print(f"| {a} against {b} | {len(comparisons)} | {without_zero} | {alarms} |")


if __name__ == "__main__":
    main()
