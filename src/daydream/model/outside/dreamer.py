"""An outside model as a dreamer, and the folder that stands for one in results/."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daydream.game.rules import Rules
from daydream.model.description import OUTSIDE_FILE, OUTSIDE_MODEL, Description
from daydream.model.outside.backend import Backend
from daydream.model.outside.decoding import OutsideDecodeState
from daydream.model.outside.endpoint.backend import EndpointBackend
from daydream.model.outside.endpoint.response_cache import ANSWERS
from daydream.model.outside.huggingface.backend import HuggingFaceBackend
from daydream.model.outside.prompts import Prompter
from daydream.model.outside.python_backend import ObjectBackend, import_object
from daydream.model.outside.service import ServiceLog
from daydream.model.sampling import Sampling
from daydream.settings import EngineSettings, OutsideSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, read_json, write_json

_SPELLINGS = {"uci": "a UCI list", "san": "a SAN list", "pgn": "PGN", "pgn-compact": "compact PGN"}


@dataclass(frozen=True, eq=False)
class OutsideDreamer:
    rules: Rules
    settings: OutsideSettings
    backend: Backend

    @classmethod
    def connect(cls, settings: OutsideSettings, rules: Rules, folder: Path) -> "OutsideDreamer":
        """An endpoint's answers are saved in `folder`."""
        assert settings.model
        source, _, name = settings.model.partition(":")
        prompter = Prompter(settings, rules.name)
        if source == "python":
            return cls(rules, settings, ObjectBackend(import_object(name), settings.model))
        if source == "hf":
            return cls(rules, settings, HuggingFaceBackend(name, prompter))
        return cls(rules, settings, EndpointBackend(name, prompter, folder / ANSWERS))

    @classmethod
    def open(cls, folder: Path, engine: EngineSettings) -> "OutsideDreamer":
        noted = read_json(folder / OUTSIDE_FILE)
        dreamer = cls.connect(
            OutsideSettings(**noted["settings"]), Rules.read(folder / "rules.json", engine), folder.parent
        )
        if dreamer.hash != noted["sha256"]:
            raise DaydreamError(
                f"{dreamer.settings.model} has changed since {folder} was made. "
                "Delete that folder, and build again."
            )
        return dreamer

    def write(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            noted = {"dreamer": self.description, "settings": self.settings.model_dump(), "sha256": self.hash}
            write_json(scratch / OUTSIDE_FILE, noted | {"identity": self.backend.identity})
            self.rules.write(scratch / "rules.json")

    @property
    def description(self) -> Description:
        given = f"only moves, as {_SPELLINGS[self.settings.notation]}"
        return Description(kind=OUTSIDE_MODEL, given=given, taught="unknown", read="unknown")

    @property
    def prompt_settings(self) -> dict[str, Any]:
        asking = self.settings.model_dump(include={"model", "notation"})
        if isinstance(self.backend, ObjectBackend):
            return asking
        prompter = Prompter(self.settings, self.rules.name)
        return asking | {
            "template": prompter.template,
            "chat": self.settings.chat,
            "max_tokens": prompter.max_tokens,
        }

    @property
    def hash(self) -> str:
        return hashlib.sha256(json.dumps([self.prompt_settings, self.backend.identity]).encode()).hexdigest()

    @property
    def dream_modes(self) -> list[str]:
        return ["temperature"]

    @property
    def has_probabilities(self) -> bool:
        return self.backend.has_probabilities

    @property
    def is_slow(self) -> bool:
        return True

    @property
    def context_plies(self) -> None:
        return None

    def take_service_log(self) -> ServiceLog:
        taken = self.backend.service_log
        self.backend.service_log = ServiceLog()
        return taken

    def sampling(
        self,
        temperature: float = 0.9,
        soft_cap: float | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
    ) -> Sampling:
        if soft_cap is not None or dreaminess is not None or forgetting:
            raise DaydreamError(
                "An outside model takes only a temperature. "
                "A board model or a GPT takes a soft cap and dreaminess."
            )
        return Sampling(temperature, lazy=True)

    def decode_state(
        self, moves: Sequence[str] = (), games: int = 1, sampling: Sampling | None = None
    ) -> OutsideDecodeState:
        return OutsideDecodeState(self.backend, self.rules, self.settings.notation != "uci", moves, games)


def note_outside(rules: Rules, out: Path, settings: OutsideSettings) -> None:
    """The stage that takes the place of training. It loads the model, so that a wrong name fails here."""
    OutsideDreamer.connect(settings, rules, out.parent).write(out)
