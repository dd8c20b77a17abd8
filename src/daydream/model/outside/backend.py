"""What each source of outside models provides. It knows text, and nothing of the board."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from daydream.model.outside.service import ServiceLog
from daydream.util.errors import DaydreamError


class Question(NamedTuple):
    moves: tuple[str, ...]  # in the model's notation
    seeds: Sequence[int]  # one for each answer that is wanted


class Answer(NamedTuple):
    text: str  # A completion's first word, or a chat's whole reply.
    probability: float | None = None
    failure: str | None = None  # Why the service gave no usable reply, if it gave none.


class Backend(Protocol):
    identity: str  # changes when the model does, as far as that can be told
    has_probabilities: bool
    service_log: ServiceLog  # The backend adds to it, and its dreamer replaces it after each stage.

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]: ...

    def score(self, games: Sequence[tuple[str, ...]], words: Sequence[Sequence[str]]) -> list[list[float]]:
        """After each game, the probability of each of its words, at temperature 1."""


def optional(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise DaydreamError(
            f"This needs the package {error.name}. In Daydream's folder, run: pip install '.[{extra}]'"
        ) from None
