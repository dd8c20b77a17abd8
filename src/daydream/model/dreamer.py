"""A trained network with its sampler, and the folder that holds one."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from daydream._errors import DaydreamError
from daydream._files import atomic, read_versioned_json, sha256, write_json
from daydream.game.rules import Rules
from daydream.model.devices import choose_device
from daydream.model.families import FAMILIES, stored_network
from daydream.model.kinds import MODEL_FORMAT, Description, describe
from daydream.model.network import Cursor, Network
from daydream.model.sampling import UNIFORMS, Sampling
from daydream.model.tokenizers import Tokenizer, read_tokenizer, write_tokenizer
from daydream.settings import ModelSettings

DREAM_TEMPERATURE = 0.8  # dreaminess turns the soft cap, at this temperature


@dataclass(frozen=True, eq=False, repr=False)
class Dreamer:
    """Samples moves from a transcript alone. Public: `sample`, `probabilities` and `hidden_states`."""

    rules: Rules
    tokenizer: Tokenizer
    network: Network
    notes: dict[str, Any] = field(default_factory=dict)  # how it was trained, and its dreaminess scale

    @classmethod
    def new(cls, rules: Rules, tokenizer: Tokenizer, settings: ModelSettings, seed: int = 0) -> Dreamer:
        network = FAMILIES[tokenizer.kind].network.untrained(settings, tokenizer, len(rules.pieces), seed)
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
    ) -> list[str]:
        """`n` raw attempts at the next move, legal or not. `dreaminess` replaces the other two knobs."""
        if n < 0:
            raise DaydreamError(f"n is {n}. Ask for 0 or more attempts.")
        cursor = self.cursor(moves)
        sampling = self.sampling(temperature, soft_cap, dreaminess)
        uniforms = np.random.default_rng(seed).random((1, n, UNIFORMS))
        chunk = self.network.attempts_at_once
        parts = (cursor.draw([0], uniforms[:, at : at + chunk], sampling)[0] for at in range(0, n, chunk))
        return [draw.move for part in parts for draw in part]

    def probabilities(
        self,
        moves: Sequence[str],
        candidates: Sequence[str],
        temperature: float = 1.0,
        soft_cap: float | None = None,
        dreaminess: float | None = None,
    ) -> list[float]:
        """The probability that one attempt after `moves` is each candidate; 0 for what none can be."""
        cursor = self.cursor(moves)
        sampling = self.sampling(temperature, soft_cap, dreaminess)
        candidates = _listed(candidates)
        chunk = self.network.attempts_at_once
        parts = (
            cursor.score([0], [candidates[at : at + chunk]], sampling)[0]
            for at in range(0, len(candidates), chunk)
        )
        return [probability for part in parts for probability in part.tolist()]

    @torch.no_grad()
    def hidden_states(self, moves: Sequence[str]) -> np.ndarray:
        """[layers + 1, plies + 1, width]: layer 0 is the embedding, and index p follows p plies."""
        return self.network.hidden_states(_listed(moves)).cpu().numpy()

    @torch.no_grad()
    def probed(self, moves: Sequence[str]) -> np.ndarray:
        return self.network.probed(moves).cpu().numpy()

    def cursor(self, moves: Sequence[str] = (), games: int = 1) -> Cursor:
        """`games` games that have all begun with `moves`."""
        return FAMILIES[self.tokenizer.kind].cursor(self.network, _listed(moves), games)

    def sampling(
        self, temperature: float = 0.9, soft_cap: float | None = None, dreaminess: float | None = None
    ) -> Sampling:
        if dreaminess is None:
            return Sampling(temperature, soft_cap)
        if not 0 <= dreaminess <= 1:
            raise DaydreamError(f"The dreaminess is {dreaminess}. Give a number from 0 to 1.")
        scale = self.notes["dreaminess"]
        softness = float(np.interp(dreaminess, scale["levels"], scale["softness"]))
        return Sampling(scale["temperature"], 1 / softness if softness > 1e-6 else None)

    @property
    def description(self) -> Description:
        layers = self.network.settings.layers
        return describe(self.tokenizer.kind, layers, self.notes.get("training", {}), self.rules)

    @property
    def trained_on_boards(self) -> bool:
        return bool(self.notes.get("trained_on_boards"))

    @property
    def context_plies(self) -> int:
        return self.network.settings.context // self.network.tokens_per_ply

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of the weights file."""
        return hashlib.sha256(self._weights()).hexdigest()

    def untrained(self, seed: int) -> Dreamer:
        network = self.network.untrained(self.network.settings, self.tokenizer, len(self.rules.pieces), seed)
        return replace(self, network=network.to(self.network.device), notes={})

    def _weights(self) -> bytes:
        weights = self.network.state_dict()
        return save({_stored_name(name): tensor.cpu().contiguous() for name, tensor in weights.items()})

    def write(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            (scratch / "weights.safetensors").write_bytes(self._weights())
            content = {
                "model": self.network.settings.model_dump(),
                "parameters": self.network.size,
                "sha256": self.hash,
            }
            write_json(scratch / "model.json", content | self.notes, self.network.version)
            write_tokenizer(self.tokenizer, scratch / "tokenizer.json")
            self.rules.write(scratch / "rules.json")

    @classmethod
    def open(cls, path: str | PathLike[str], device: str = "cpu") -> Dreamer:
        folder = Path(path)
        if (folder / "model" / "model.json").is_file():  # a tier's folder, or a release
            folder /= "model"
        for name in ("model.json", "weights.safetensors", "tokenizer.json", "rules.json"):
            if not (folder / name).is_file():
                raise DaydreamError(
                    f"{path} is not a model: it has no {name}. Give a folder like results/micro/model."
                )
        version, notes = read_versioned_json(folder / "model.json", MODEL_FORMAT)
        rules = Rules.read(folder / "rules.json")
        tokenizer = read_tokenizer(folder / "tokenizer.json")
        settings = ModelSettings(**notes.pop("model"))
        network = stored_network(tokenizer.kind, version).blank(settings, tokenizer, len(rules.pieces))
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


def _listed(moves: Sequence[str]) -> list[str]:
    return moves.split() if isinstance(moves, str) else list(moves)
