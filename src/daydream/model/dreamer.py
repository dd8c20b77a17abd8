"""`Dreamer`: one of our own models, with the methods that sample from it, inspect it, save it and open it."""

from __future__ import annotations

import hashlib
import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeGuard

import chess
import numpy as np
import torch
from torch import nn

from daydream.game.given_games import GameLike, GivenGame, read_game, read_game_list
from daydream.game.rules import Rules
from daydream.model.activations import lazy_activations
from daydream.model.board.beliefs import BelievedPositions, as_believed
from daydream.model.board.memory import BoardMemory
from daydream.model.board.readable_memory import Edits, ReadableMemory
from daydream.model.board.set_up_positions import SetUpEncoder
from daydream.model.candidates import read_candidates
from daydream.model.description import BOARD_MODEL, CHECKPOINTS, describe, has_readable_memory
from daydream.model.devices import choose_device
from daydream.model.encoding import EncodedGames, EncodedPosition
from daydream.model.families import FAMILIES, stored_network_class
from daydream.model.folders import WEIGHTS_FILE, model_folder
from daydream.model.interventions import adding_to_layers
from daydream.model.network import Network, layer_name
from daydream.model.outside.service import ServiceLog
from daydream.model.protocol import DecodeState
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sample, Sampling
from daydream.model.storage import load_weights, serialise_weights
from daydream.model.tokenizers import Tokenizer, read_tokenizer, write_tokenizer
from daydream.results.base import DreamerDescription
from daydream.results.model import ModelFile, TokenizerFile
from daydream.settings import EngineSettings, ModelSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic
from daydream.util.seeds import stream
from daydream.util.user_code import module_of, require_trust, source_hash

log = logging.getLogger(__name__)

DREAM_TEMPERATURE = 0.8  # Dreaminess holds the temperature at this value, and varies the soft cap.
MAX_ATTEMPTS = 1_000_000  # in one call of `Dreamer.sample`
_MIN_SOFTNESS = 1e-6  # Softness is 1 / soft cap. At or below this value, there is no cap.


@dataclass(frozen=True, eq=False, repr=False)
class Dreamer:
    """A network that attempts the next move of a game, given only the moves so far.

    It gets no board, no list of legal moves and no mask, so an attempt may be illegal. `daydream.load`
    returns a subclass, `LoadedDreamer`, which documents the public interface and the forms that a game may
    take.
    """

    rules: Rules
    tokenizer: Tokenizer
    network: Network
    # How the model was trained, and its calibrations. The keys are those of `ModelFile`.
    metadata: dict[str, Any] = field(default_factory=dict)
    stored_hash: str | None = None  # the hash that the weights had when they were opened

    def __repr__(self) -> str:
        kind = self.description.kind
        return f"<Dreamer of {self.rules.name}: a {kind}, {self.network.size:,} parameters>"

    # The public interface

    def sample(
        self,
        moves: GameLike,
        n: int = 1,
        temperature: float = 0.9,
        soft_cap: float | None = None,
        seed: int | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
        edits: Edits | None = None,
        fen: str | None = None,
    ) -> list[str]:
        """Draw attempts at the next move.

        Args:
            moves: The game so far.
            n: The number of attempts, up to 1,000,000.
            temperature: What the logits are divided by. At 0 the model takes its likeliest choices.
            soft_cap: If given, each logit becomes `soft_cap * tanh(logit / soft_cap)` before that division.
                A smaller cap makes unlikely moves likelier.
            seed: The seed of the attempts and of the forgetting. Without one, every call differs.
            dreaminess: A number from 0 to 1 that replaces `temperature` and `soft_cap`. The legal rate falls
                evenly from the model's best at 0 to about 5% at 1.
            forgetting: A number from 0 to 1 that makes some squares recall what they held earlier in the
                game. It is roughly the share of attempts that this makes illegal.
            edits: Pieces to put into the model's memory, by square, as in `{"e6": None, "d6": "q"}`. Upper
                case is White, and None empties the square.
            fen: A set-up position from which the game starts.

        Only a board model or a next-move model takes `forgetting`, `edits` and `fen`. All `n` attempts are
        made on one board, which `belief` returns for the same arguments and seed.

        Returns:
            The `n` attempts as the model wrote them. They may repeat or be illegal, and a GPT's may be no
            move at all.
        """
        sampling = self.sampling(temperature, soft_cap, dreaminess, forgetting, edits)
        position = self.believed_position(read_game(self.rules, moves, fen), sampling, seed)
        return [attempt.move for attempt in self.draw_attempts(position.decode_state, n, sampling, seed)]

    def probabilities(
        self,
        moves: GameLike,
        candidates: Iterable[str | chess.Move],
        temperature: float = 1.0,
        soft_cap: float | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
        seed: int | None = None,
        edits: Edits | None = None,
        fen: str | None = None,
    ) -> list[float]:
        """Return the exact probability that one attempt at the next move is each of the candidates.

        Args:
            moves: The game so far.
            candidates: The attempts to score, in UCI or SAN. They need not be legal.
            temperature: What the logits are divided by. The default gives the network's own distribution,
                whereas `sample` defaults to 0.9.
            soft_cap: If given, each logit becomes `soft_cap * tanh(logit / soft_cap)` before that division.
            dreaminess: A number from 0 to 1 that replaces `temperature` and `soft_cap`, as in `sample`.
            forgetting: How much the model misremembers, from 0 to 1, as in `sample`.
            seed: The seed of the forgetting. It has no other effect.
            edits: Pieces to put into the model's memory, by square, as in `{"e6": None, "d6": "q"}`.
            fen: A set-up position from which the game starts.

        Returns:
            One probability for each candidate, in order. They are not normalised over the candidates. Text
            that the model cannot write gets 0.
        """
        sampling = self.sampling(temperature, soft_cap, dreaminess, forgetting, edits)
        game = read_game(self.rules, moves, fen)
        decode_state = self.believed_position(game, sampling, seed).decode_state
        words = read_candidates(self.rules, game, candidates, writes_text=self.tokenizer.kind != "ply")
        chunk = self.network.max_attempts_per_call
        probabilities = []
        for start in range(0, len(words), chunk):
            [scores] = decode_state.score([0], [words[start : start + chunk]], sampling)
            probabilities += scores.tolist()
        return probabilities

    def belief(
        self,
        moves: GameLike,
        forgetting: float | None = None,
        seed: int | None = None,
        edits: Edits | None = None,
        fen: str | None = None,
    ) -> str:
        """Return the board that the model's memory holds. Only a board model or a next-move model has one.

        Args:
            moves: The game so far.
            forgetting: A number from 0 to 1 that makes some squares recall what they held earlier in the
                game. It is roughly the share of attempts that this would make illegal.
            seed: The seed of the forgetting. Without one, every call forgets other squares.
            edits: Pieces to put into the memory after any forgetting, as in `{"e6": None, "d6": "q"}`. Upper
                case is White, and None empties the square.
            fen: A set-up position from which the game starts.

        Returns:
            The first field of a FEN, such as "rnbqk/ppppp/5/PPPPP/RNBQK". It need not be a possible position.
        """
        self.memory("show its belief")
        sampling = self.sampling(forgetting=forgetting, edits=edits)
        game = read_game(self.rules, moves, fen)
        [board] = self.believed_position(game, sampling, seed, keeps_belief=True).boards
        assert board
        return self.rules.grid.placement(board)

    def activations(
        self, games: Iterable[GameLike], fen: str | None = None
    ) -> dict[str, Sequence[np.ndarray]]:
        """Return the network's inner values along many games.

        Args:
            games: A list of games, such as `[["e2e4"], ["d2d4", "d7d5"]]`.
            fen: A set-up position from which every game starts.

        Returns:
            For each name below, a read-only list with an array for each game. Index p of an array holds the
            value after p plies.

            - "layer.0", "layer.1", …: [plies + 1, width], the embedding and then each layer's output.
            - "layer.N.memory": [plies + 1, slots, channels], if layer N is a recurrence.
            - "layer.N.query", ".erase" and ".write": [plies + 1, slots], the gates of that recurrence.
            - "memory": [plies + 1, squares, channels], which the sight head reads.
            - "head.squares": [plies + 1, squares, features], each square after it has looked along its lines.
            - "head.summary": [plies + 1, features], the head's features of the whole board.
            - "layer.N.attention": [plies + 1, heads, tokens], if layer N is attention.

        Games are computed in batches as they are read, and only the latest batches are kept. So it is fastest
        to read the games in order, and all the names of a game together.
        """
        given = read_game_list(self.rules, games, fen)
        # Bad input is refused here, and not when its game is read.
        self.tokenizer.check(sorted(set().union(*(game.moves for game in given))))
        for game in {game.fen: game for game in given}.values():
            self.encoded_start(game)
        return lazy_activations(self.network, given, self.encode_given)

    @torch.no_grad()
    def hidden_states(self, moves: GameLike, fen: str | None = None) -> np.ndarray:
        """Return every layer's output along one game. For many games, `activations` is faster.

        Args:
            moves: The game.
            fen: A set-up position from which it starts.

        Returns:
            An array [layers + 1, plies + 1, width]. Layer 0 is the embedding, and index p of the second axis
            holds the state after p plies.
        """
        activations = self.network.activations(self.encode_given([read_game(self.rules, moves, fen)]))
        return torch.stack([activations[name] for name in self.layer_names]).cpu().numpy()

    # Sampling in many games at once

    def sampling(
        self,
        temperature: float = 0.9,
        soft_cap: float | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
        edits: Edits | None = None,
    ) -> Sampling:
        """Check the options that `sample` documents, and resolve them with this model's calibrations."""
        if dreaminess is not None:
            if "dreaminess" not in self.metadata:
                raise DaydreamError("This model was never trained, so it has no dreaminess. Give a soft_cap.")
            table = self.metadata["dreaminess"]
            level = _checked_fraction("dreaminess", dreaminess)
            softness = float(np.interp(level, table["levels"], table["softness"]))
            temperature = table["temperature"]
            soft_cap = 1 / softness if softness > _MIN_SOFTNESS else None
        amount = 0 if forgetting is None else _checked_fraction("forgetting", forgetting)
        return Sampling(
            temperature,
            soft_cap,
            forget_rate_by_ply=self.memory("forget").forget_rate_by_ply(amount) if amount else (),
            edits=self.memory("take edits").edits(edits) if edits else (),
        )

    def decode_state(
        self, moves: Sequence[str] = (), games: int = 1, sampling: Sampling | None = None
    ) -> DecodeState:
        """Return the state of `games` games that have all begun with `moves`, in UCI.

        Pass the `sampling` if it may forget or edit, because the state must then keep its memory's history.
        """
        if sampling and (sampling.forget_rate_by_ply or sampling.edits):
            return self.memory().belief_decoder(moves, games)
        return FAMILIES[self.tokenizer.kind].decode_state(self.network, list(moves), games)

    def decode_state_from(self, fen: str, moves: Sequence[str] = (), games: int = 1) -> DecodeState:
        """Return the state of games that began at a set-up position, and have gone on with `moves`."""
        start = self.encoded_start(GivenGame(list(moves), fen))
        return self.memory().belief_decoder(moves, games, start)

    def believed_position(
        self, game: GivenGame, sampling: Sampling, seed: int | None, keeps_belief: bool = False
    ) -> BelievedPositions:
        """Return the state of one game after its moves, with the sampling's forgetting and edits applied.

        With `keeps_belief`, the believed board is read even if nothing changes it.
        """
        if seed is not None and (not _is_whole_number(seed) or seed < 0):
            raise DaydreamError(f"The seed is {seed!r}. Give a whole number from 0 up, or none.")
        if game.fen:
            decode_state = self.decode_state_from(game.fen, game.moves)
        elif self.has_beliefs and keeps_belief:
            decode_state = self.memory().belief_decoder(game.moves, 1)
        else:
            decode_state = self.decode_state(game.moves, sampling=sampling)
        belief_seed = int(np.random.default_rng(seed).integers(2**63)) if sampling.forget_rate_by_ply else 0
        # The moves are part of the seed. Otherwise one seed would make the same squares forget everywhere.
        random = stream(belief_seed, f"belief {' '.join(game.moves)}")
        return as_believed(decode_state, [0], sampling, [random])

    def draw_attempts(
        self, decode_state: DecodeState, n: int, sampling: Sampling, seed: int | None
    ) -> list[Sample]:
        """Return `n` attempts in the one game that `decode_state` holds."""
        if not _is_whole_number(n) or not 0 <= n <= MAX_ATTEMPTS:
            raise DaydreamError(
                f"n is {n!r}. Ask for 0 to {MAX_ATTEMPTS:,} attempts, "
                "or use `probabilities` for exact shares."
            )
        uniforms = np.random.default_rng(seed).random((1, n, UNIFORMS_PER_ATTEMPT))
        chunk = self.network.max_attempts_per_call
        attempts = []
        for start in range(0, n, chunk):
            attempts += decode_state.sample([0], uniforms[:, start : start + chunk], sampling)[0]
        return attempts

    def encoded_start(self, game: GivenGame) -> EncodedPosition | None:
        """Return the set-up position that a game starts from, or None if it has the rule set's own start."""
        if not game.fen:
            return None
        if not self.takes_set_ups:
            kind = self.description.kind
            raise DaydreamError(
                f"This position comes with no moves from the start, and this {kind} has no memory of a board "
                "to write it in."
            )
        return self.set_up_encoder().encode(game.fen)._replace(implied_plies=game.implied_plies)

    def encode_given(self, games: Sequence[GivenGame]) -> EncodedGames:
        return self.network.encode([game.moves for game in games], list(map(self.encoded_start, games)))

    # The memory of a board model or a next-move model

    def memory(self, purpose: str = "forget or take edits") -> ReadableMemory:
        """Return the model's memory of the board. If it has none, the error says that it cannot `purpose`."""
        if not self._memory:
            kind = self.description.kind
            reason = "was not taught boards" if kind == BOARD_MODEL else f"is a {kind}"
            raise DaydreamError(
                f"Only a board model that was taught boards, or a next-move model, can {purpose}. "
                f"This one {reason}. "
                "Use a model such as micro, regular or grand. Every kind takes dreaminess, and can be probed."
            )
        return self._memory

    def set_up_encoder(self) -> SetUpEncoder:
        """Return the encoder that writes a set-up position into this model's memory."""
        return self._set_up_encoder

    @cached_property
    def _memory(self) -> ReadableMemory | None:
        is_readable = has_readable_memory(self.description, self.trained_on_boards)
        if isinstance(self.network, BoardMemory) and is_readable:
            return ReadableMemory(self.network, self.rules, self.metadata)
        return None

    @cached_property
    def _set_up_encoder(self) -> SetUpEncoder:
        return SetUpEncoder(self.memory().network, self.rules)

    @property
    def trained_on_boards(self) -> bool:
        """Whether training had a loss on what stands on each square."""
        return bool(self.metadata.get("trained_on_boards"))

    @property
    def has_beliefs(self) -> bool:
        """Whether the model's memory can be read as a board, and so be edited or made to forget."""
        return self._memory is not None

    @property
    def takes_set_ups(self) -> bool:
        """Whether a position can be written into the memory. Only a recurrence keeps slots to write in."""
        return self.has_beliefs and "recurrence" in self.network.settings.layers

    # Facts about the model. `AnyDreamer` documents those that outside models have too.

    @property
    def layer_names(self) -> list[str]:
        """The activation names of the embedding and of each layer's output, in order."""
        return [layer_name(layer) for layer in range(len(self.network.settings.layers) + 1)]

    @property
    def probed_in_memory(self) -> bool:
        return self.network.probed_in_memory

    @property
    def layer_modules(self) -> list[nn.Module]:
        """The module that computes each layer after the embedding."""
        return list(self.network.get_submodule("blocks").children())

    def steering(self, vectors: Mapping[int, np.ndarray]) -> AbstractContextManager[None]:
        """Within the block, add a vector to some layers' output at every token. Layers count from 1."""
        return adding_to_layers(self.layer_modules, vectors)

    @property
    def description(self) -> DreamerDescription:
        layers = self.network.settings.layers
        return describe(self.tokenizer.kind, layers, self.metadata, self.rules)

    @property
    def hash(self) -> str:
        """The SHA-256 of the weights file. It is not cached, because a user may change the weights."""
        return hashlib.sha256(serialise_weights(self.network)).hexdigest()

    @property
    def dream_modes(self) -> list[str]:
        return ["forgetting", "dreaminess"] if self.has_beliefs else ["dreaminess"]

    @property
    def has_probabilities(self) -> bool:
        return True

    @property
    def is_slow(self) -> bool:
        return self.network.needs_full_pass

    @property
    def context_plies(self) -> int:
        return self.network.settings.context // self.network.tokens_per_ply

    def protocol(self, stage_settings: dict[str, Any]) -> dict[str, Any]:
        return stage_settings

    @property
    def has_stopped(self) -> bool:
        return False

    def take_service_log(self) -> ServiceLog:
        return ServiceLog()

    # Making, saving and opening

    @classmethod
    def new(cls, rules: Rules, tokenizer: Tokenizer, settings: ModelSettings, seed: int = 0) -> Dreamer:
        """Return a dreamer with random weights. The tokenizer picks its family."""
        network_class = FAMILIES[tokenizer.kind].network
        network = network_class.untrained(settings, tokenizer, rules.piece_type_count, seed)
        return cls(rules, tokenizer, network)

    def untrained(self, seed: int) -> Dreamer:
        """Return a dreamer of the same architecture with random weights, as a control for experiments."""
        settings = self.network.settings
        network = self.network.untrained(settings, self.tokenizer, self.rules.piece_type_count, seed)
        return replace(self, network=network.to(self.network.device), metadata={})

    def write(self, folder: Path, checkpoints: Path | None = None) -> None:
        """Save the model as a folder. `checkpoints` is a folder of earlier models, which is copied in."""
        with atomic(folder) as scratch:
            scratch.mkdir()
            if checkpoints:
                shutil.copytree(checkpoints, scratch / CHECKPOINTS, ignore=shutil.ignore_patterns(".*"))
            self.write_files(scratch)

    def write_files(self, folder: Path) -> None:
        """Write the model's files in a folder that exists."""
        content = {
            "format": self.network.version,
            "model": self.network.settings.model_dump(),  # A dict, so that defaults are stored too.
            "parameters": self.network.size,
            "sha256": self.hash,
        }
        (folder / WEIGHTS_FILE).write_bytes(serialise_weights(self.network))
        ModelFile.model_validate(content | self.metadata).write(folder / ModelFile.FILE_NAME)
        write_tokenizer(self.tokenizer, folder / TokenizerFile.FILE_NAME)
        self.rules.write(folder / "rules.json")

    @classmethod
    def open(
        cls, path: str | PathLike[str], engine: EngineSettings, device: str = "cpu", trust_code: bool = False
    ) -> Self:
        """Open a model's folder, or the folder of its tier. `engine` is used if the rule set needs one."""
        folder = model_folder(path)
        stored = ModelFile.read(folder / ModelFile.FILE_NAME)
        if not trust_code:
            require_trust(stored.model.user_layers, folder)
        rules = Rules.read(folder / "rules.json", engine)
        tokenizer = read_tokenizer(folder / TokenizerFile.FILE_NAME)
        network_class = stored_network_class(tokenizer.kind, stored.format)
        network = network_class.uninitialised(stored.model, tokenizer, rules.piece_type_count)
        load_weights(network, folder / WEIGHTS_FILE, stored.sha256)
        for name in stored.model.user_layers:
            if (stored.user_code or {}).get(name) not in (None, source_hash(module_of(name))):
                log.warning(
                    "%s has changed since %s was trained, so the model may play otherwise.", name, path
                )
        metadata = stored.to_dict()
        for key in ("format", "model", "sha256"):  # `write` takes these from the network.
            del metadata[key]
        return cls(rules, tokenizer, network.to(choose_device(device, "device")), metadata, stored.sha256)


def _checked_fraction(name: str, value: float) -> float:
    """Return the value of the option `name`, or raise DaydreamError if it is not a number from 0 to 1."""
    try:
        if 0 <= value <= 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise DaydreamError(f"The {name} is {value!r}. Give a number from 0 to 1.")


def _is_whole_number(value: object) -> TypeGuard[int]:
    return isinstance(value, Integral) and not isinstance(value, bool)
