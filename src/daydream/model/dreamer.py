"""A trained network with its sampler, and the folder that holds one."""

from __future__ import annotations

import hashlib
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
from daydream._files import atomic, read_json, sha256, write_json
from daydream.game.rules import Rules
from daydream.model.cursors import Cursor, PlyCursor, TextCursor, read_plies, read_text
from daydream.model.network import CharacterNetwork, PlyNetwork, build_network
from daydream.model.sampling import UNIFORMS, Sampling
from daydream.model.tokenizers import (
    CharacterTokenizer,
    PlyTokenizer,
    Tokenizer,
    read_tokenizer,
    write_tokenizer,
)
from daydream.settings import ModelSettings

DREAM_TEMPERATURE = 0.8  # dreaminess turns the soft cap, at this temperature
_CHUNK = 4096  # attempts drawn at once


@dataclass(frozen=True, eq=False, repr=False)
class Dreamer:
    """Samples moves from a transcript alone. Public: `sample`, `probabilities` and `hidden_states`."""

    rules: Rules
    tokenizer: Tokenizer
    network: CharacterNetwork | PlyNetwork
    notes: dict[str, Any] = field(default_factory=dict)  # how it was trained, and its dreaminess scale

    def __repr__(self) -> str:
        return f"<Dreamer of {self.rules.name}, {self.network.size:,} parameters>"

    def sample(
        self, moves: Sequence[str], n: int = 1, temperature: float = 0.9, soft_cap: float | None = None,
        seed: int | None = None, dreaminess: float | None = None,
    ) -> list[str]:  # fmt: skip
        """`n` raw attempts at the next move, legal or not. `dreaminess` replaces the other two knobs."""
        if n < 0:
            raise DaydreamError(f"n is {n}. Ask for 0 or more attempts.")
        cursor, sampling = self.cursor(moves), self.sampling(temperature, soft_cap, dreaminess)
        uniforms = np.random.default_rng(seed).random((1, n, UNIFORMS))
        chunk = _CHUNK if isinstance(self.tokenizer, PlyTokenizer) else 64
        parts = (cursor.draw([0], uniforms[:, at : at + chunk], sampling)[0] for at in range(0, n, chunk))
        return [draw.move for part in parts for draw in part]

    def probabilities(
        self, moves: Sequence[str], candidates: Sequence[str], temperature: float = 1.0,
        soft_cap: float | None = None, dreaminess: float | None = None,
    ) -> list[float]:  # fmt: skip
        """The chance that one attempt after `moves` is each candidate; 0 for text that no attempt can be."""
        cursor, sampling = self.cursor(moves), self.sampling(temperature, soft_cap, dreaminess)
        candidates, chunk = _listed(candidates), _CHUNK if isinstance(self.tokenizer, PlyTokenizer) else 64
        parts = (
            cursor.score([0], [candidates[at : at + chunk]], sampling)[0]
            for at in range(0, len(candidates), chunk)
        )
        return [chance for part in parts for chance in part.tolist()]

    @torch.no_grad()
    def hidden_states(self, moves: Sequence[str]) -> np.ndarray:
        """[layers + 1, plies + 1, width]: layer 0 is the embedding, and index p follows p plies."""
        moves, network, tokenizer = _listed(moves), self.network, self.tokenizer
        if isinstance(network, PlyNetwork) and isinstance(tokenizer, PlyTokenizer):
            return torch.stack(read_plies(network, tokenizer, moves).layers).cpu().numpy()
        assert isinstance(network, CharacterNetwork) and isinstance(tokenizer, CharacterTokenizer)
        # One pass serves every ply whose line fits the context. Each later ply has a window of its own.
        ends = np.cumsum([0, *(len(move) + 1 for move in moves)])
        fit = int((ends < network.settings.context - UNIFORMS).sum())
        states = [torch.stack(read_text(network, tokenizer, moves[: fit - 1]).layers)[:, ends[:fit]]]
        states += [
            torch.stack(read_text(network, tokenizer, moves[:ply]).layers)[:, -1:]
            for ply in range(fit, len(ends))
        ]
        return torch.cat(states, 1).cpu().numpy()

    def cursor(self, moves: Sequence[str] = (), games: int = 1) -> Cursor:
        """`games` games that have all begun with `moves`."""
        network, tokenizer = self.network, self.tokenizer
        if isinstance(network, PlyNetwork) and isinstance(tokenizer, PlyTokenizer):
            return PlyCursor(network, tokenizer, _listed(moves), games)
        assert isinstance(network, CharacterNetwork) and isinstance(tokenizer, CharacterTokenizer)
        return TextCursor(network, tokenizer, _listed(moves), games)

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
    def trained_on_boards(self) -> bool:
        return bool(self.notes.get("trained_on_boards"))

    @property
    def context_plies(self) -> int:
        return self.network.settings.context // (1 if isinstance(self.tokenizer, PlyTokenizer) else 5)

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of the weights file."""
        return hashlib.sha256(self._weights()).hexdigest()

    def untrained(self, seed: int) -> Dreamer:
        network = build_network(self.network.settings, self.tokenizer, len(self.rules.pieces), seed)
        return replace(self, network=network.to(self.network.device), notes={})

    def _weights(self) -> bytes:
        return save({name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()})

    def write(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            (scratch / "weights.safetensors").write_bytes(self._weights())
            content = {
                "model": self.network.settings.model_dump(),
                "parameters": self.network.size,
                "sha256": self.hash,
            }
            write_json(scratch / "model.json", content | self.notes)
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
        notes, weights = read_json(folder / "model.json"), folder / "weights.safetensors"
        rules, tokenizer = Rules.read(folder / "rules.json"), read_tokenizer(folder / "tokenizer.json")
        network = build_network(ModelSettings(**notes.pop("model")), tokenizer, len(rules.pieces))
        try:
            if notes.pop("sha256") != sha256(weights):
                raise SafetensorError
            network.load_state_dict(load_file(weights))
        except (SafetensorError, RuntimeError):
            raise DaydreamError(
                f"{weights} is damaged, or is another model's. Copy or train the model again."
            ) from None
        return cls(rules, tokenizer, network.to(device), notes)


def _listed(moves: Sequence[str]) -> list[str]:
    return moves.split() if isinstance(moves, str) else list(moves)
