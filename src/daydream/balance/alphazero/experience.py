"""The self-play games of training, and the positions that the network learns from."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from daydream.balance.alphazero.search import SearchedRoot, TreeSearch, play_in_lockstep
from daydream.balance.alphazero.tree import DISCOUNT
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.settings import AlphaZeroSettings
from daydream.util.seeds import stream

NO_ACTION = -1  # This pads the actions of a position that has fewer legal moves than others.

# The λ of TD(λ). This much of a position's value target comes from the next position's target, and the rest
# from the search's own value. At 1 the target is the game's result, as in the paper, but that is too noisy
# for a few thousand games.
_TD_LAMBDA = 0.9


class Experience(NamedTuple):
    """Positions from self-play, each with what the network should learn to say about it."""

    planes: Tensor  # [positions, squares, input planes]: the network's input
    actions: Tensor  # [positions, moves]: the index of each legal move's logit, padded with NO_ACTION
    shares: Tensor  # [positions, moves]: the policy's target, which is each move's share of the visits
    values: Tensor  # [positions]: the value's target, for the side to move

    def followed_by(self, newer: "Experience") -> "Experience":
        """Return these positions, and then those of `newer`."""
        move_count = max(self.actions.shape[1], newer.actions.shape[1])
        pairs = zip(self._padded_to(move_count), newer._padded_to(move_count), strict=True)
        return Experience(*(torch.cat(pair) for pair in pairs))

    def latest(self, position_count: int) -> "Experience":
        return Experience(*(tensor[-position_count:] for tensor in self))

    def take(self, rows: Tensor, device: torch.device) -> "Experience":
        """Return the positions that have these indices, on a device."""
        return Experience(*(tensor[rows].to(device) for tensor in self))

    def _padded_to(self, move_count: int) -> "Experience":
        padding = (0, move_count - self.actions.shape[1])
        actions = pad(self.actions, padding, value=NO_ACTION)
        return self._replace(actions=actions, shares=pad(self.shares, padding))


def play_training_games(
    rules: Rules, search: TreeSearch, settings: AlphaZeroSettings, iteration: int
) -> tuple[Experience, list[str]]:
    """Play one iteration's games. Return all their positions, and each game's result, such as "1-0"."""
    games = [new_game(rules) for _ in range(settings.games)]
    streams = [stream(settings.seed, "alphazero game", iteration, number) for number in range(len(games))]
    roots_by_game: list[list[SearchedRoot]] = [[] for _ in games]

    def choose_moves(ongoing: list[int]) -> list[str]:
        ongoing_games = [games[index] for index in ongoing]
        noise_streams = [streams[index] for index in ongoing]
        roots = search.search(ongoing_games, settings.simulations, noise_streams)
        moves = []
        for index, root in zip(ongoing, roots, strict=True):
            roots_by_game[index].append(root)
            is_sampled = len(games[index].moves) < settings.sampled_plies
            moves.append(root.sample_move(streams[index]) if is_sampled else root.best_move())
        return moves

    outcomes = play_in_lockstep(games, choose_moves, settings.max_plies)
    results = [outcome.result for outcome in outcomes]
    return _to_experience(roots_by_game, results), results


def _to_experience(roots_by_game: list[list[SearchedRoot]], results: list[str]) -> Experience:
    roots = []
    value_targets = []
    for game_roots, result in zip(roots_by_game, results, strict=True):
        roots += game_roots
        value_targets += _value_targets(game_roots, result)

    max_moves = max(len(root.moves) for root in roots)
    actions = np.full((len(roots), max_moves), NO_ACTION, np.int32)
    shares = np.zeros((len(roots), max_moves), np.float32)
    for row, root in enumerate(roots):
        actions[row, : len(root.moves)] = root.actions
        shares[row, : len(root.moves)] = root.visits / root.visits.sum()
    return Experience(
        planes=torch.from_numpy(np.stack([root.planes for root in roots])),
        actions=torch.from_numpy(actions),
        shares=torch.from_numpy(shares),
        values=torch.from_numpy(np.array(value_targets, np.float32)),
    )


def _value_targets(roots: list[SearchedRoot], result: str) -> list[float]:
    """Return the value target of each ply of a game, for the side to move. A stopped game counts as drawn."""
    value_for_white = {"1-0": 1.0, "0-1": -1.0}.get(result, 0.0)
    white_to_move_at_end = len(roots) % 2 == 0
    target = value_for_white if white_to_move_at_end else -value_for_white
    targets = []
    for root in reversed(roots):
        # The later target is for the opponent, so it is subtracted.
        target = (1 - _TD_LAMBDA) * root.value - _TD_LAMBDA * DISCOUNT * target
        targets.append(target)
    targets.reverse()
    return targets
