"""The objective of a character model: predict the next character, in random windows of the corpus's text.

This is how the reference, Romello Goodman's Daydream, was trained. The text has a line of UCI moves for each
game. A window may start anywhere in a game, and runs on into the games that follow.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.game.rules import Rules
from daydream.model.gpt.character import CharacterNetwork
from daydream.model.layers.basic import NO_DROPOUT, Dropout, count_macs
from daydream.model.layers.packing import PackedBatch
from daydream.settings import TrainingSettings
from daydream.training.data.game_store import GameStore

CHARACTERS_PER_MOVE = 5  # as in "e2e4" and its space
MAX_VALIDATION_CHARACTERS = 65_536
VALIDATION_WINDOWS_PER_PASS = 16


class CharacterObjective:
    """Makes a character model's batches of text, and computes its next-character loss on them.

    It reads corpus games alone, and so has no use for the `rules` and `shards` that every objective is given.
    """

    def __init__(
        self,
        network: CharacterNetwork,
        corpus: Path,
        rules: Rules,
        settings: TrainingSettings,
        folder: Path,
        shards: Sequence[Path] = (),
    ) -> None:
        self._network = network
        self._context = network.settings.context
        self._dropout_rate = settings.dropout
        # The store holds integers, so each distinct move is numbered when it is first met.
        code_by_move: dict[str, int] = {}
        self._store = GameStore(corpus, lambda move: code_by_move.setdefault(move, len(code_by_move)), folder)
        self._move_by_code = list(code_by_move)
        self.macs_per_position = count_macs(network)

    def batch(self, size: int, random: Generator) -> np.ndarray:
        """Return random windows of text, [windows, context + 1], with about `size` characters to predict."""
        windows = max(1, size // self._context)
        return np.stack([self._random_window(random) for _ in range(windows)])

    def loss_terms(self, batch: np.ndarray, random: Generator) -> dict[str, Tensor]:
        inputs = batch[:, :-1].flatten()
        targets = batch[:, 1:].flatten()
        lengths = np.full(len(batch), self._context)
        dropout = Dropout(self._dropout_rate, random)
        return {"next_character": self._next_character_loss(inputs, targets, lengths, dropout)}

    def games_in(self, batch: np.ndarray) -> list[list[str]]:
        """Return the games that begin inside the windows, or else one game with no moves."""
        games = []
        for window in batch.tolist():
            whole_moves = self._network.tokenizer.decode(window).rpartition(" ")[0]
            games += [line.split() for line in whole_moves.split("\n")[1:]]
        return games or [[]]

    @torch.no_grad()
    def validation_loss(self, games: Sequence[list[str]]) -> float:
        """Return the mean cross-entropy of a character, with the games' text cut into consecutive windows."""
        text = "".join(" ".join(game) + "\n" for game in games)
        tokens = self._network.tokenizer.encode(text)[: MAX_VALIDATION_CHARACTERS + 1]
        all_inputs = tokens[:-1]
        all_targets = tokens[1:]
        characters_per_pass = VALIDATION_WINDOWS_PER_PASS * self._context
        total = 0.0
        for start in range(0, len(all_targets), characters_per_pass):
            inputs = all_inputs[start : start + characters_per_pass]
            targets = all_targets[start : start + characters_per_pass]
            window_bounds = [*range(0, len(targets), self._context), len(targets)]
            total += len(targets) * float(self._next_character_loss(inputs, targets, np.diff(window_bounds)))
        return total / len(all_targets)

    def close(self) -> None:
        self._store.close()

    def _next_character_loss(
        self, inputs: np.ndarray, targets: np.ndarray, lengths: np.ndarray, dropout: Dropout = NO_DROPOUT
    ) -> Tensor:
        """Return the mean cross-entropy over windows of these `lengths`, which lie end to end."""
        network = self._network
        output = network.run_layers(
            network.tensor(inputs), PackedBatch(lengths, network.device), dropout=dropout
        )
        return F.cross_entropy(network.logits(output.hidden), network.tensor(targets))

    def _random_window(self, random: Generator) -> np.ndarray:
        """Return the tokens, [context + 1], of a window that starts in or near a random corpus move."""
        window_length = self._context + 1
        game, first_ply = self._store.locate(int(random.integers(self._store.total_plies)))
        text = ""
        while len(text) < window_length + CHARACTERS_PER_MOVE:
            codes = self._store.read_game(game % len(self._store))[first_ply:]
            text += " ".join(self._move_by_code[code] for code in codes.tolist()) + "\n"
            game += 1
            first_ply = 0
        start = int(random.integers(CHARACTERS_PER_MOVE))  # so that a window may begin inside a move
        return self._network.tokenizer.encode(text[start : start + window_length])
