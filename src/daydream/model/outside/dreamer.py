"""An outside model as a dreamer, and the folder that stands for it in results/."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from daydream.game.games import Game
from daydream.game.rules import Rules
from daydream.model.description import OUTSIDE_MODEL
from daydream.model.outside.backend import OutsideBackend
from daydream.model.outside.decoding import OutsideDecodeState
from daydream.model.outside.endpoint.backend import EndpointBackend
from daydream.model.outside.endpoint.response_cache import ANSWERS_FILE
from daydream.model.outside.huggingface.backend import HuggingFaceBackend
from daydream.model.outside.nanogpt.files import default_notation
from daydream.model.outside.prompts import Prompt, Prompter
from daydream.model.outside.python_backend import ObjectBackend, import_object
from daydream.model.outside.service import ServiceLog
from daydream.model.sampling import Sampling
from daydream.results.base import DreamerDescription
from daydream.results.outside import OutsideModelRecord
from daydream.results.protocols import given_in_words
from daydream.settings import EngineSettings, OutsideSettings
from daydream.settings.protocols import with_protocol_name
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic


@dataclass(frozen=True, eq=False)
class OutsideDreamer:
    """A model that Daydream did not train, behind the interface that `AnyDreamer` describes."""

    rules: Rules
    settings: OutsideSettings
    backend: OutsideBackend

    @classmethod
    def connect(cls, settings: OutsideSettings, rules: Rules, folder: Path) -> "OutsideDreamer":
        """Load the model that the settings name. An endpoint's answers will be saved in `folder`."""
        assert settings.model
        source, _, name = settings.model.partition(":")
        if source == "nanogpt" and settings.notation == "uci":
            _refuse_uci_for_other_notation(name, settings.meta)
        prompter = Prompter(settings, rules)
        backend: OutsideBackend
        if source == "python":
            backend = ObjectBackend(import_object(settings.model), settings.model)
        elif source in ("hf", "nanogpt"):
            backend = HuggingFaceBackend(prompter)
        else:
            backend = EndpointBackend(name, prompter, folder / ANSWERS_FILE)
        return cls(rules, settings, backend)

    @classmethod
    def open(cls, folder: Path, engine: EngineSettings) -> "OutsideDreamer":
        """Load the model that a folder from `write` stands for, and check that the model has not changed."""
        record = OutsideModelRecord.read(folder / OutsideModelRecord.FILE_NAME)
        settings = OutsideSettings(**record.settings)
        rules = Rules.read(folder / "rules.json", engine)
        dreamer = cls.connect(settings, rules, folder.parent)
        if dreamer.hash != record.sha256:
            raise DaydreamError(
                f"{settings.model} has changed since {folder} was made. Delete that folder, and build again."
            )
        return dreamer

    def write(self, folder: Path) -> None:
        """Write a folder that says which model this is and which rule set it plays. It holds no weights."""
        record = OutsideModelRecord(
            dreamer=self.description,
            settings=self.settings.model_dump(),
            sha256=self.hash,
            identity=self.backend.identity,
        )
        with atomic(folder) as scratch:
            record.write(scratch / OutsideModelRecord.FILE_NAME)
            self.rules.write(scratch / "rules.json")

    def asked_with(self, **changes: Any) -> "OutsideDreamer":
        """Return the same model with another `template` or `feedback`. The two share their service log."""
        return replace(self, settings=self.settings.model_copy(update=changes | {"protocol": None}))

    def if_it_reads(self, template: str) -> "OutsideDreamer | None":
        """Return the model as asked with a template, or None if it lacks the vocabulary for that."""
        asked = self.asked_with(template=template)
        return asked if self.backend.can_read(asked.decode_state().prompt(0)) else None

    @property
    def takes_prompts(self) -> bool:
        """Whether the model is given text. A Python object is given a list of moves."""
        return self.settings.source != "python"

    @cached_property
    def prompter(self) -> Prompter:
        return Prompter(self.settings, self.rules)

    @property
    def description(self) -> DreamerDescription:
        given = given_in_words(self.prompter.template, self.settings.notation)
        return DreamerDescription(kind=OUTSIDE_MODEL, given=given, taught="unknown", read="unknown")

    @property
    def prompt_settings(self) -> dict[str, Any]:
        """The settings that decide how the model is asked for a move. Results record them."""
        model_and_notation = self.settings.model_dump(include={"model", "notation"})
        if not self.takes_prompts:
            return model_and_notation
        prompter = self.prompter
        always = {
            "template": prompter.template,
            "chat": self.settings.chat,
            "max_tokens": prompter.max_tokens,
        }
        # These are left out where they are not used, so that the hashes of earlier releases stay the same.
        optional = {
            "feedback": self.settings.feedback,
            "rule_text": prompter.rule_text if "{rules}" in prompter.template else None,
            "request": self.settings.request,
        }
        return model_and_notation | always | {name: value for name, value in optional.items() if value}

    def protocol(self, stage_settings: dict[str, Any]) -> dict[str, Any]:
        """Return a result's protocol: a stage's own settings, and how the model is asked."""
        return with_protocol_name(stage_settings | self.prompt_settings, self.settings.protocol)

    @property
    def hash(self) -> str:
        """A hash of the model's version and its prompt settings.

        Results store this hash, so neither its ingredients nor their order may change.
        """
        ingredients = json.dumps([self.prompt_settings, self.backend.identity])
        return hashlib.sha256(ingredients.encode()).hexdigest()

    @property
    def dream_modes(self) -> list[str]:
        """The sampling options that make this model err."""
        return ["temperature"]

    @property
    def has_probabilities(self) -> bool:
        return self.backend.has_probabilities

    @property
    def is_slow(self) -> bool:
        """Always true, since a turn may cost a pass over a long text, or a request to a server."""
        return True

    @property
    def context_plies(self) -> None:
        """Always None, since the length of the games that the model trained on is unknown."""
        return None

    @property
    def has_stopped(self) -> bool:
        return self.backend.early_stop.reason is not None

    def take_service_log(self) -> ServiceLog:
        """Return the log of what the backend has done since the last call, and start a new one."""
        service_log = self.backend.service_log
        self.backend.service_log = ServiceLog()
        return replace(service_log, price=self.settings.price, stopped=self.backend.early_stop.reason)

    def sampling(
        self,
        temperature: float = 0.9,
        soft_cap: float | None = None,
        dreaminess: float | None = None,
        forgetting: float | None = None,
    ) -> Sampling:
        """Return how to sample at a temperature. Any of the other options raises DaydreamError."""
        if soft_cap is not None or dreaminess is not None or forgetting:
            raise DaydreamError(
                "An outside model takes only a temperature. "
                "A model that Daydream trained takes a soft cap and dreaminess."
            )
        # Each attempt costs time or money, so none is sampled before it is needed.
        return Sampling(temperature, lazy=True)

    def decode_state(
        self, moves: Sequence[str] = (), games: int = 1, sampling: Sampling | None = None
    ) -> OutsideDecodeState:
        """Start a number of games, each after the same UCI `moves`. `sampling` makes no difference here."""
        return OutsideDecodeState(self.backend, self.prompter, moves, games)

    def prompts_along(self, moves: Sequence[str]) -> list[Prompt]:
        """Return the prompt before each of a game's UCI moves, and the one after the last."""
        state = self.decode_state()
        prompts = [state.prompt(0)]
        for move in moves:
            state.advance([0], [move])
            prompts.append(state.prompt(0))
        return prompts

    def decode_positions(self, games: Sequence[Game], shown: Sequence[Game] = ()) -> OutsideDecodeState:
        """Return a state with a row for each game, which may be of any length. It is not to be advanced.

        If `shown` is given, the prompts take their FEN and their board from those games.
        """
        state = self.decode_state()
        state.set_positions(games, shown or games)
        return state


def _refuse_uci_for_other_notation(checkpoint: str, meta: str | None) -> None:
    """A checkpoint that learned SAN has all the characters of UCI too, so it would fail in silence."""
    if (notation := default_notation(checkpoint, meta)) != "uci":
        raise DaydreamError(
            f"The vocabulary of {checkpoint} is for the notation {notation}, not uci. "
            f"Give --notation {notation}, or set the tier's outside.notation."
        )


def write_outside_model(rules: Rules, out: Path, settings: OutsideSettings) -> None:
    """Write an outside tier's model folder at `out`. This stage takes the place of training.

    It loads the model, so that a wrong name fails here and not in a later stage.
    """
    OutsideDreamer.connect(settings, rules, out.parent).write(out)
