"""Positions of corpus games, with their boards and a network's states there, for probes to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from daydream.corpus.schema import Split, read_games
from daydream.game.notation import read_placement
from daydream.game.replay import boards_of
from daydream.game.rules import Rules
from daydream.model.dreamer import Dreamer
from daydream.probes.linear_probe import Examples
from daydream.util.seeds import stream


@dataclass(frozen=True)
class Positions:
    rules: Rules
    moves: list[list[str]]  # of each game
    games: np.ndarray  # [positions], in order
    plies: np.ndarray  # [positions]
    boards: np.ndarray  # [positions, squares], as indices into the symbols

    @property
    def symbols(self) -> str:
        return symbols_of(self.rules)

    @property
    def changed(self) -> np.ndarray:
        """[positions, squares]: whether each differs from the start position."""
        return self.boards != encode(self.rules, [read_placement(self.rules.start_fen)[1]])

    def examples(self, dreamer: Dreamer, names: Sequence[str]) -> dict[str, Examples]:
        """For each of these activations."""
        named = dreamer.activations(self.moves)
        states: dict[str, list[np.ndarray]] = {name: [] for name in names}
        for game in range(len(self.moves)):
            for name in names:
                states[name].append(named[name][game][self.plies[self.games == game]])
        return {name: Examples(np.concatenate(states[name]), self.plies, self.boards) for name in names}


def choose_positions(dreamer: Dreamer, corpus: Path, split: Split, wanted: int, seed: int) -> Positions:
    """Half the positions of each game, within the context: neighbours are alike, so more games teach more."""
    random = stream(seed, f"probe {split}")
    games = read_games(corpus, split, max(1, wanted // 4))
    kept: list[list[str]] = []
    places = []
    boards = []
    for index in random.permutation(len(games)):
        moves = games[index][0][: dreamer.context_plies]
        plies = 1 + np.sort(random.permutation(len(moves))[: min(wanted, (len(moves) + 1) // 2)])
        every = boards_of(dreamer.rules, moves)
        boards += [every[ply] for ply in plies]
        places += [(len(kept), ply) for ply in plies]
        kept.append(moves)
        if not (wanted := wanted - len(plies)):
            break
    numbers, plies = np.transpose(places)
    return Positions(dreamer.rules, kept, numbers, plies, encode(dreamer.rules, boards))


def symbols_of(rules: Rules) -> str:
    walls = "*" if rules.walls or "*" in rules.start_fen else ""
    return "." + walls + "".join(letter.upper() + letter for letter in rules.pieces)


def encode(rules: Rules, boards: Sequence[str]) -> np.ndarray:
    symbols = symbols_of(rules)
    table = bytes.maketrans(symbols.encode(), bytes(range(len(symbols))))
    return np.frombuffer("".join(boards).encode().translate(table), np.uint8).reshape(len(boards), -1).copy()
