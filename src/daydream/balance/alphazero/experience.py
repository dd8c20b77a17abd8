"""Self-play games, turned into positions to learn from."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from daydream.balance.alphazero.player import Root, TreeSearch, play_together
from daydream.balance.alphazero.tree import DISCOUNT
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.settings import AlphaZeroSettings
from daydream.util.seeds import stream

# A value target is this much the next position's, and the rest the search's own. At 1 it is the game's
# result, as in the paper, which is too noisy for a few thousand games.
_LAMBDA = 0.9


class Experience(NamedTuple):
    """A row for each position."""

    planes: Tensor
    actions: Tensor  # of the legal moves, padded with −1
    shares: Tensor  # of the visits, for each of those
    values: Tensor

    def then(self, new: "Experience", window: int) -> "Experience":
        """The last `window` positions of both."""
        width = max(self.actions.shape[1], new.actions.shape[1])
        both = zip(self._widened(width), new._widened(width), strict=True)
        return Experience(*(torch.cat(parts)[-window:] for parts in both))

    def _widened(self, width: int) -> "Experience":
        extra = (0, width - self.actions.shape[1])
        return self._replace(actions=pad(self.actions, extra, value=-1), shares=pad(self.shares, extra))


def self_play(
    rules: Rules, search: TreeSearch, settings: AlphaZeroSettings, iteration: int
) -> tuple[Experience, dict[str, float]]:
    """One iteration's positions, and figures that describe its games."""
    games = [new_game(rules) for _ in range(settings.games)]
    randoms = [stream(settings.seed, "alphazero game", iteration, number) for number in range(len(games))]
    lines: list[list[Root]] = [[] for _ in games]

    def choose(going: list[int]) -> list[str]:
        roots = search.search([games[i] for i in going], settings.simulations, [randoms[i] for i in going])
        for index, root in zip(going, roots, strict=True):
            lines[index].append(root)
        sampled = len(games[going[0]].moves) < settings.sampled_plies
        return [lines[index][-1].pick(randoms[index] if sampled else None) for index in going]

    results = [outcome.result for outcome in play_together(games, choose, settings.max_plies)]
    roots = [root for line in lines for root in line]
    actions = np.full((len(roots), max(len(root.moves) for root in roots)), -1, np.int32)
    shares = np.zeros(actions.shape, np.float32)
    for row, root in enumerate(roots):
        actions[row, : len(root.moves)] = root.actions
        shares[row, : len(root.moves)] = root.visits / root.visits.sum()
    values = [value for line, result in zip(lines, results, strict=True) for value in _targets(line, result)]
    arrays = np.stack([root.planes for root in roots]), actions, shares, np.array(values, np.float32)
    tally = Counter(results)
    figures = {
        "plies": len(roots) / len(games),
        "white_wins": tally["1-0"] / len(games),
        "black_wins": tally["0-1"] / len(games),
        "capped": tally["*"] / len(games),
    }
    return Experience(*map(torch.from_numpy, arrays)), figures


def _targets(line: list[Root], result: str) -> list[float]:
    """For the side to move at each ply."""
    target, targets = {"1-0": 1.0, "0-1": -1.0}.get(result, 0.0) * (-1) ** len(line), []
    for root in reversed(line):
        target = (1 - _LAMBDA) * root.value - _LAMBDA * DISCOUNT * target
        targets.append(target)
    return targets[::-1]
