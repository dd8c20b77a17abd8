"""The positions of corpus games on which probes are fitted and scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from daydream.corpus.schema import Split, read_games
from daydream.game.notation import read_placement
from daydream.game.replay import boards_of
from daydream.game.rules import Rules
from daydream.probes.linear_probe import ProbeExamples
from daydream.probes.subjects import ProbedDreamer, studied_plies
from daydream.util.seeds import stream

MIN_POSITIONS_PER_GAME = 4  # Enough games are read to fill the request if each gives only this many.


@dataclass(frozen=True)
class ProbePositions:
    """Some positions from each of several games, with their true boards. They lie in the games' order."""

    rules: Rules
    games: list[list[str]]  # the moves of each game
    game_numbers: np.ndarray  # [positions]: the index in `games` of the position's game
    plies: np.ndarray  # [positions]: the number of moves that lead to the position
    boards: np.ndarray  # [positions, squares], as indices into `symbols`

    @property
    def symbols(self) -> str:
        """Everything that a square can hold, as written in `Game.board`."""
        return _square_symbols(self.rules)

    @property
    def changed_squares(self) -> np.ndarray:
        """Whether each square differs from the start position, as [positions, squares]."""
        _, start_board = read_placement(self.rules.start_fen)
        return self.boards != encode_boards(self.rules, [start_board])

    def majority_board(self) -> np.ndarray:
        """Return what each square holds most often, [squares], as indices into `symbols`."""
        counts = [(self.boards == symbol).sum(0) for symbol in range(len(self.symbols))]
        return np.stack(counts).argmax(0)

    def examples(self, dreamer: ProbedDreamer, names: Sequence[str]) -> dict[str, ProbeExamples]:
        """Run the dreamer on the games, and return each of the named activations at these positions."""
        activations = dreamer.activations(self.games)
        collected: dict[str, list[np.ndarray]] = {name: [] for name in names}
        # Activations are computed when they are read, so all of a game's are read together.
        for number in range(len(self.games)):
            plies = self.plies[self.game_numbers == number]
            for name in names:
                collected[name].append(activations[name][number][plies])
        return {
            name: ProbeExamples(np.concatenate(by_game), self.plies, self.boards)
            for name, by_game in collected.items()
        }


def choose_positions(
    dreamer: ProbedDreamer, corpus: Path, split: Split, count: int, seed: int
) -> ProbePositions:
    """Choose `count` positions at random, or fewer if the corpus runs out.

    All lie within the model's context.

    Only half of a game's positions are taken, because neighbouring ones are alike and more games teach more.
    """
    random = stream(seed, f"probe {split}")
    candidates = read_games(corpus, split, max(1, count // MIN_POSITIONS_PER_GAME))
    games: list[list[str]] = []
    game_numbers: list[int] = []
    plies: list[int] = []
    boards = []
    for index in random.permutation(len(candidates)):
        all_moves, _ = candidates[index]
        moves = all_moves[: studied_plies(dreamer)]
        taken = min(count - len(plies), (len(moves) + 1) // 2)
        chosen_plies = 1 + np.sort(random.permutation(len(moves))[:taken])  # The start is never chosen.
        board_by_ply = boards_of(dreamer.rules, moves)
        for ply in chosen_plies.tolist():
            game_numbers.append(len(games))
            plies.append(ply)
            boards.append(board_by_ply[ply])
        games.append(moves)
        if len(plies) == count:
            break
    encoded = encode_boards(dreamer.rules, boards)
    return ProbePositions(dreamer.rules, games, np.array(game_numbers), np.array(plies), encoded)


def encode_boards(rules: Rules, boards: Sequence[str]) -> np.ndarray:
    """Turn boards as in `Game.board` into [boards, squares] of indices into the rule set's symbols."""
    symbols = _square_symbols(rules)
    to_indices = bytes.maketrans(symbols.encode(), bytes(range(len(symbols))))
    indices = np.frombuffer("".join(boards).encode().translate(to_indices), np.uint8)
    return indices.reshape(len(boards), -1).copy()  # An array over bytes is read-only, which torch dislikes.


def _square_symbols(rules: Rules) -> str:
    """Return the empty square, then the wall if the rule set has walls, then each piece in both colours."""
    wall = "*" if rules.walls or "*" in rules.start_fen else ""
    return "." + wall + "".join(letter.upper() + letter for letter in rules.pieces)
