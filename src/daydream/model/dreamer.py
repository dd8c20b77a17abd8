"""A trained network with its sampler, and the folder that holds one."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from daydream.game.replay import listed, listed_game, listed_games
from daydream.game.rules import Rules
from daydream.model.activations import activations
from daydream.model.board.beliefs import BeliefDecoder, Believed, as_believed
from daydream.model.board.calibration import contents
from daydream.model.board.memory import BoardMemory
from daydream.model.board.readable_memory import Edits, ReadableMemory
from daydream.model.board.set_up_positions import SetUps
from daydream.model.description import BOARD_MODEL, CHECKPOINTS, MODEL_FORMAT, Description, describe
from daydream.model.devices import choose_device
from daydream.model.families import FAMILIES, stored_network
from daydream.model.folders import model_folder
from daydream.model.network import Network, layer_name
from daydream.model.outside.service import ServiceLog
from daydream.model.protocol import DecodeState
from daydream.model.sampling import UNIFORMS, Sampling
from daydream.model.tokenizers import Tokenizer, read_tokenizer, write_tokenizer
from daydream.settings import EngineSettings, ModelSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, read_versioned_json, sha256, write_json
from daydream.util.seeds import stream

DREAM_TEMPERATURE = 0.8  # dreaminess turns the soft cap, at this temperature
MOST_ATTEMPTS = 1_000_000  # in one call of `sample`


@dataclass(frozen=True, eq=False, repr=False)
class Dreamer:
    """Samples moves from a transcript alone.

    Public: `sample`, `probabilities`, `belief`, `activations`, `hidden_states`, and `rules` to pass on.
    """

    rules: Rules
    tokenizer: Tokenizer
    network: Network
    metadata: dict[str, Any] = field(default_factory=dict)  # how it was trained, and its calibrations

    @classmethod
    def new(cls, rules: Rules, tokenizer: Tokenizer, settings: ModelSettings, seed: int = 0) -> Dreamer:
        network = FAMILIES[tokenizer.kind].network.untrained(
            settings, tokenizer, rules.piece_type_count, seed
        )
        return cls(rules, tokenizer, network)

    def __repr__(self) -> str:
        return (
            f"<Dreamer of {self.rules.name}: a {self.description['kind']}, {self.network.size:,} parameters>"
        )

    def sample(
        self,
        moves: Sequence[str],
        n: int = 1,
        temperature: float = 0.9,
        soft_cap: float | None = None,
        seed: int | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
        edits: Edits | None = None,
    ) -> list[str]:
        """`n` raw attempts at the next move, legal or not, all on one `belief`.

        `dreaminess` replaces the temperature and the soft cap.
        """
        if not 0 <= n <= MOST_ATTEMPTS:
            raise DaydreamError(
                f"n is {n:,}. Ask for 0 to {MOST_ATTEMPTS:,} attempts, "
                "or use `probabilities` for exact shares."
            )
        sampling = self.sampling(temperature, soft_cap, dreaminess, forgetting, edits)
        cursor = _believed(self.decode_state(moves, sampling=sampling), moves, sampling, seed).cursor
        uniforms = np.random.default_rng(seed).random((1, n, UNIFORMS))
        chunk = self.network.attempts_at_once
        parts = (cursor.sample([0], uniforms[:, at : at + chunk], sampling)[0] for at in range(0, n, chunk))
        return [draw.move for part in parts for draw in part]

    def probabilities(
        self,
        moves: Sequence[str],
        candidates: Sequence[str],
        temperature: float = 1.0,
        soft_cap: float | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
        seed: int | None = None,
        edits: Edits | None = None,
    ) -> list[float]:
        """The probability that one attempt after `moves` is each candidate; 0 for what none can be."""
        sampling = self.sampling(temperature, soft_cap, dreaminess, forgetting, edits)
        cursor = _believed(self.decode_state(moves, sampling=sampling), moves, sampling, seed).cursor
        candidates = listed(candidates)
        chunk = self.network.attempts_at_once
        parts = (
            cursor.score([0], [candidates[at : at + chunk]], sampling)[0]
            for at in range(0, len(candidates), chunk)
        )
        return [probability for part in parts for probability in part.tolist()]

    def belief(
        self,
        moves: Sequence[str],
        forgetting: float | None = None,
        seed: int | None = None,
        edits: Edits | None = None,
    ) -> str:
        """The placement that a board model's memory holds after `moves`."""
        mind = self.memory("show its belief").mind(listed_game(moves), 1)
        [board] = _believed(mind, moves, self.sampling(forgetting=forgetting, edits=edits), seed).boards
        assert board
        return self.rules.grid.placement(board)

    def activations(self, games: Iterable[Sequence[str]]) -> dict[str, Sequence[np.ndarray]]:
        """By name, an array for each game, whose index p follows p plies. Each is computed when read."""
        games = listed_games(games)
        self.tokenizer.check(sorted(set().union(*games)))
        return activations(self.network, games)

    @torch.no_grad()
    def hidden_states(self, moves: Sequence[str]) -> np.ndarray:
        """[layers + 1, plies + 1, width]: layer 0 is the embedding, and index p follows p plies."""
        named = self.network.activations([listed_game(moves)])
        return torch.stack([named[name] for name in self.layer_names]).cpu().numpy()

    def decode_state(
        self, moves: Sequence[str] = (), games: int = 1, sampling: Sampling | None = None
    ) -> DecodeState:
        """`games` games that have all begun with `moves`. Give the `sampling` if it may forget or edit."""
        if sampling and (sampling.forget_rate_by_ply or sampling.edits):
            return self.memory().mind(listed_game(moves), games)
        return FAMILIES[self.tokenizer.kind].cursor(self.network, listed_game(moves), games)

    def decode_state_from(self, fen: str, moves: Sequence[str] = ()) -> DecodeState:
        """One game that has gone on with `moves` from a set-up position."""
        if not self.takes_set_ups:
            kind = self.description["kind"]
            raise DaydreamError(
                f"This position comes with no moves from the start, and this {kind} has no memory of a board "
                "to write it in."
            )
        network = self.memory().network
        return BeliefDecoder(network, listed_game(moves), 1, contents(self.rules), self._set_ups.start(fen))

    @property
    def takes_set_ups(self) -> bool:
        """Attention alone keeps no slots to write a position in."""
        return self.has_beliefs and "recurrence" in self.network.settings.layers

    @cached_property
    def _set_ups(self) -> SetUps:
        return SetUps(self.memory().network, self.rules)

    def sampling(
        self,
        temperature: float = 0.9,
        soft_cap: float | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
        edits: Edits | None = None,
    ) -> Sampling:
        if dreaminess is not None:
            scale = self.metadata["dreaminess"]
            softness = np.interp(_amount("dreaminess", dreaminess), scale["levels"], scale["softness"])
            temperature = scale["temperature"]
            soft_cap = 1 / float(softness) if softness > 1e-6 else None
        forgets = forgetting is not None and _amount("forgetting", forgetting)
        return Sampling(
            temperature,
            soft_cap,
            forget_rate_by_ply=self.memory("forget").stale_shares(forgets) if forgets else (),
            edits=self.memory("take edits").edits(edits) if edits else (),
        )

    def memory(self, purpose: str = "forget or take edits") -> ReadableMemory:
        if not self._memory:
            kind = self.description["kind"]
            which = "was not taught boards" if kind == BOARD_MODEL else f"is a {kind}"
            raise DaydreamError(
                f"Only a board model that was taught boards can {purpose}, and this one {which}. "
                "Use a model such as micro, regular or grand. Every kind takes dreaminess, and can be probed."
            )
        return self._memory

    @cached_property
    def _memory(self) -> ReadableMemory | None:
        if isinstance(self.network, BoardMemory) and self.trained_on_boards:
            return ReadableMemory(self.network, self.rules, self.metadata)
        return None

    @property
    def has_beliefs(self) -> bool:
        """Whether its memory can be read, and so made to forget or edited."""
        return self._memory is not None

    @property
    def dream_modes(self) -> list[str]:
        """In which it can dream, the most telling first."""
        return ["forgetting"] * self.has_beliefs + ["dreaminess"]

    @property
    def has_probabilities(self) -> bool:
        return True

    @property
    def is_slow(self) -> bool:
        return self.network.needs_full_pass

    @property
    def prompt_settings(self) -> dict[str, Any]:
        return {}

    def take_service_log(self) -> ServiceLog:
        return ServiceLog()

    @property
    def layer_names(self) -> list[str]:
        return [layer_name(layer) for layer in range(len(self.network.settings.layers) + 1)]

    @property
    def description(self) -> Description:
        layers = self.network.settings.layers
        return describe(self.tokenizer.kind, layers, self.metadata.get("training", {}), self.rules)

    @property
    def trained_on_boards(self) -> bool:
        return bool(self.metadata.get("trained_on_boards"))

    @property
    def context_plies(self) -> int:
        return self.network.settings.context // self.network.tokens_per_ply

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of the weights file."""
        return hashlib.sha256(self._weights()).hexdigest()

    def untrained(self, seed: int) -> Dreamer:
        network = self.network.untrained(
            self.network.settings, self.tokenizer, self.rules.piece_type_count, seed
        )
        return replace(self, network=network.to(self.network.device), metadata={})

    def _weights(self) -> bytes:
        weights = self.network.state_dict()
        return save({_stored_name(name): tensor.cpu().contiguous() for name, tensor in weights.items()})

    def write(self, folder: Path, checkpoints: Path | None = None) -> None:
        """`checkpoints` is a folder of earlier models, to be copied in."""
        with atomic(folder) as scratch:
            scratch.mkdir()
            if checkpoints:
                shutil.copytree(checkpoints, scratch / CHECKPOINTS, ignore=shutil.ignore_patterns(".*"))
            (scratch / "weights.safetensors").write_bytes(self._weights())
            content = {
                "model": self.network.settings.model_dump(),
                "parameters": self.network.size,
                "sha256": self.hash,
            }
            write_json(scratch / "model.json", content | self.metadata, self.network.version)
            write_tokenizer(self.tokenizer, scratch / "tokenizer.json")
            self.rules.write(scratch / "rules.json")

    @classmethod
    def open(cls, path: str | PathLike[str], engine: EngineSettings, device: str = "cpu") -> Dreamer:
        folder = model_folder(path)
        version, notes = read_versioned_json(folder / "model.json", MODEL_FORMAT)
        rules = Rules.read(folder / "rules.json", engine)
        tokenizer = read_tokenizer(folder / "tokenizer.json")
        settings = ModelSettings(**notes.pop("model"))
        network = stored_network(tokenizer.kind, version).blank(settings, tokenizer, rules.piece_type_count)
        weights = folder / "weights.safetensors"
        try:
            if notes.pop("sha256") != sha256(weights):
                raise SafetensorError
            stored = load_file(weights)
            network.load_state_dict({name: stored[_stored_name(name)] for name in network.state_dict()})
        except (SafetensorError, RuntimeError, KeyError):
            raise DaydreamError(
                f"{weights} is damaged, or is another model's. Copy or train the model again."
            ) from None
        return cls(rules, tokenizer, network.to(choose_device(device, "device")), notes)


def _stored_name(name: str) -> str:
    """Files call a layer's first matrix "read" and its last "write"."""
    return re.sub(r"\.(qkv|fc)\.", ".read.", name).replace(".proj.", ".write.")


def _amount(name: str, value: float) -> float:
    try:
        if 0 <= value <= 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise DaydreamError(f"The {name} is {value!r}. Give a number from 0 to 1.")


def _believed(cursor: DecodeState, moves: Sequence[str], sampling: Sampling, seed: int | None) -> Believed:
    """The moves seed the belief too, or one seed would have the same squares forget in every position."""
    own = int(np.random.default_rng(seed).integers(2**63)) if sampling.forget_rate_by_ply else 0
    return as_believed(cursor, [0], sampling, [stream(own, f"belief {' '.join(listed_game(moves))}")])
