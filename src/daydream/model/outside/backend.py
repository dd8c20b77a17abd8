"""The interface of a backend, which gets text from one kind of outside model and knows nothing of chess."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from daydream.model.outside.prompts import Prompt
from daydream.model.outside.service import EarlyStop, ServiceLog

SEED_LIMIT = 2**31  # Seeds stay below this number, so that every server accepts them.


class Question(NamedTuple):
    """A request for the next move of one game."""

    prompt: Prompt
    seeds: Sequence[int]  # One seed for each answer that is wanted.


class Answer(NamedTuple):
    """One answer of a model, before any move has been read from it."""

    text: str  # Usually a completion's first word, or the whole reply in a chat.
    probability: float | None = None  # None if the backend gives no probabilities.
    failure: str | None = None  # Why there was no usable reply. `service.py` defines the causes.
    reply: str | None = None  # All that the model wrote, if that is more than `text`.


class OutsideBackend(Protocol):
    """A source of answers from one outside model."""

    identity: str  # A text that changes when the model does, as far as a change can be detected.
    has_probabilities: bool  # Whether `score` works.
    service_log: ServiceLog  # The backend adds to this log, and the dreamer replaces it after each stage.
    early_stop: EarlyStop

    def can_read(self, prompt: Prompt) -> bool:
        """Return whether the model is given a prompt's text, and has the vocabulary for it."""

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        """Return a list for each question, with an answer for each of its seeds."""

    def score(self, prompts: Sequence[Prompt], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each prompt, return the probability at temperature 1 that each of its candidates comes next.

        The candidate moves are in the model's notation.
        """
