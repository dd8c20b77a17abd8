"""The dreamer that `daydream.load` returns.

It adds the methods that only a user calls. They stand apart from `Dreamer`, so that a change to how a
near-miss is drawn does not count as a change to the code that trains a model.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daydream.api.attempts import Attempts, judge_attempts
from daydream.api.locating import located
from daydream.game.given_games import GameLike, read_game, read_game_list
from daydream.model.board.readable_memory import Edits, ReadableMemory
from daydream.model.board.set_up_positions import SetUpEncoder
from daydream.model.dreamer import Dreamer
from daydream.model.encoding import EncodedGames
from daydream.model.folders import MODEL_FILES, engine_for_model
from daydream.model.interventions import Interventions, chained
from daydream.model.network import Network
from daydream.util.errors import DaydreamError, os_errors_explained, suggest
from daydream.util.outputs import Outputs

if TYPE_CHECKING:
    import pandas as pd

# These keys of model.json hold only for the weights that were opened. A calibration is measured again on use.
_KEYS_OF_THE_OPENED_WEIGHTS = ("key", "parameters", "forgetting", "slots", "slot_probe")


class LoadedDreamer(Dreamer):
    """A network that attempts the next move of a game, given only the moves so far.

    It gets no board, no list of legal moves and no mask, so an attempt may be illegal.

        dreamer = daydream.load("regular")
        dreamer.attempts("1. e4 e5", n=5, seed=0)

    The public interface is `attempts`, `sample`, `probabilities`, `score`, `belief`, `activations`,
    `hidden_states`, `intervene`, `module`, `encode`, `save` and `rules`. The other members serve Daydream's
    own stages.

    A game may be a list of moves in UCI or SAN, a list of `chess.Move`, movetext or a `chess.Board`. With
    `fen=`, it starts from a set-up position. Bad input raises `DaydreamError`.
    """

    def attempts(
        self,
        game: GameLike,
        n: int = 20,
        temperature: float = 0.9,
        soft_cap: float | None = None,
        seed: int | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
        edits: Edits | None = None,
        fen: str | None = None,
    ) -> Attempts:
        """Draw attempts at the next move, as `sample` does, and judge each. The game must be legal.

        Returns:
            A sequence of attempts, each with its `move`, `legal`, `probability`, `reason` and `sentence`. It
            draws itself in a notebook, and has the method `save`.
        """
        sampling = self.sampling(temperature, soft_cap, dreaminess, forgetting, edits)
        given = read_game(self.rules, game, fen)
        given.final_position(self.rules)  # This refuses an illegal game.
        position = self.believed_position(given, sampling, seed, keeps_belief=True)
        samples = self.draw_attempts(position.decode_state, n, sampling, seed)
        edited = [edit.square for edit in sampling.edits]
        return judge_attempts(self.rules, self.description, given, samples, position.boards[0], edited)

    def score(self, games: Iterable[GameLike], fen: str | None = None) -> pd.DataFrame:
        """Measure the model in every position of some legal games, other than one that has no legal move.

        Returns:
            A DataFrame with a row for each position, and these columns:

            - `game`: the game's index in `games`.
            - `ply`: the number of its moves that lead to the position.
            - `illegal_mass`: the probability that an attempt at temperature 1 is illegal.
            - `top`: the likeliest attempt, and `top_legal`: whether it is legal.
            - `reason`: why it is illegal, if it is.
            - `fault`: if it is illegal and the model has a belief, "memory" if the attempt is legal on the
              believed board, and otherwise "head".
        """
        from daydream.evaluation.position_scores import score_positions

        return score_positions(self, read_game_list(self.rules, games, fen))

    @cached_property
    def module(self) -> Network:
        """The network, as a `torch.nn.Module` that takes what `encode` returns. It is not a copy."""
        return self.network

    def encode(self, games: Iterable[GameLike], fen: str | None = None) -> EncodedGames:
        """Return games as the input of `module`. Its `lengths` are the rows of each game in the output."""
        given = read_game_list(self.rules, games, fen)
        if not given:
            raise DaydreamError("There are no games to encode. For the start position, give [[]].")
        return self.encode_given(given)

    @contextmanager
    def intervene(self, functions: Interventions) -> Iterator[None]:
        """Within the block, replace named activations in every method, and in `module`.

        Args:
            functions: A function for each of some names of `activations`. It is given a copy of that
                activation in one game, as a tensor with a row for each token, and returns its replacement.
                A board model or a next-move model has a token for each position, so the shape is that of
                `activations`. A GPT has two tokens a move, and position p is in row 2p.
        """
        if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
            raise DaydreamError('Give a function for each name, as in {"layer.1": lambda x: 0 * x}.')
        names = self.network.activation_names
        for name in functions:
            if name not in names:
                raise DaydreamError(f'This model has no activation "{name}". {suggest(str(name), names)}')
        with self.network.intervening(chained(self.network.interventions, functions)):
            yield

    def save(self, folder: str | PathLike[str], force: bool = False) -> None:
        """Write the model as a folder that `daydream.load` opens, with any change made to its weights.

        It replaces only what an earlier `save` wrote there, unless `force` is set.
        """
        if not isinstance(folder, str | PathLike):
            raise DaydreamError(f"The folder is {folder!r:.60}. Give a path.")
        path = Path(folder).expanduser()
        if (path / "model" / "model.json").exists():
            raise DaydreamError(
                f"{path} holds a model in model/, which `load` would open in place of this one. "
                "Save to a new folder."
            )
        metadata = self._metadata_for(self.hash)
        with os_errors_explained(), Outputs("save", path, MODEL_FILES, force, is_command=False) as outputs:
            replace(self, metadata=metadata).write_files(outputs.scratch)

    # The memory and the set-up encoder are calibrated for one set of weights. A user may change the weights
    # through `module`, so these two methods ask a dreamer that was made for the current ones.

    def memory(self, purpose: str = "forget or take edits") -> ReadableMemory:
        return self._with_current_weights().memory(purpose)

    def set_up_encoder(self) -> SetUpEncoder:
        return self._with_current_weights().set_up_encoder()

    def _with_current_weights(self) -> Dreamer:
        """Return a dreamer of the same network, whose metadata and calibrations fit its current weights."""
        # Hashing takes milliseconds, so it is skipped until the user has read `module`.
        was_module_read = "module" in vars(self)  # `cached_property` stores it there.
        weights_hash = self.hash if was_module_read else self.stored_hash
        if weights_hash not in self._dreamer_by_hash:
            metadata = self._metadata_for(weights_hash)
            self._dreamer_by_hash.clear()
            self._dreamer_by_hash[weights_hash] = Dreamer(self.rules, self.tokenizer, self.network, metadata)
        return self._dreamer_by_hash[weights_hash]

    @cached_property
    def _dreamer_by_hash(self) -> dict[str | None, Dreamer]:
        """A cache of the last dreamer that `_with_current_weights` made, by the hash of its weights."""
        return {}

    def _metadata_for(self, weights_hash: str | None) -> dict[str, Any]:
        """Return the metadata, without the keys that no longer hold if the weights have been changed."""
        metadata = self.metadata
        if self.stored_hash and weights_hash != self.stored_hash:
            metadata = {key: metadata[key] for key in metadata if key not in _KEYS_OF_THE_OPENED_WEIGHTS}
            metadata.setdefault("changed_from", self.stored_hash)
        return metadata


def load_dreamer(model: str | PathLike[str], device: str = "cpu", trust_code: bool = False) -> LoadedDreamer:
    """Open any model that `located` finds."""
    with located(model) as folder:
        return LoadedDreamer.open(folder, engine_for_model(folder), device, trust_code)
