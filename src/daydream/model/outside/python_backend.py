"""The backend for a user's Python object, which has the method `sample` and perhaps `probabilities`."""

import inspect
from collections.abc import Sequence
from typing import Any

from daydream.model.outside.backend import Answer, Question
from daydream.model.outside.prompts import Prompt
from daydream.model.outside.service import NOT_ASKED, EarlyStop, ServiceLog
from daydream.util.errors import DaydreamError
from daydream.util.user_code import import_user_object, module_of, source_hash

_SIGNATURES = {
    "sample": "sample(moves, n, temperature, seed)",
    "probabilities": "probabilities(moves, candidates)",
}
_MAX_PROBABILITY = 1.001  # This leaves room for rounding errors.


def import_object(name: str) -> Any:
    """Import the object that "python:MODULE:OBJECT" names. If it is a class, return an instance of it."""
    model = import_user_object(name)
    try:
        return model() if inspect.isclass(model) else model
    except Exception as error:
        raise DaydreamError(f"{name} could not be loaded: {error!r}. It must take no arguments.") from error


def name_of(model: Any) -> str:
    """Return "python:MODULE:CLASS" for an object that was passed directly, and so has no name of its own."""
    return f"python:{type(model).__module__}:{type(model).__qualname__}"


class ObjectBackend:
    """The `OutsideBackend` that calls a user's object, and checks all that the object returns."""

    def __init__(self, model: Any, name: str) -> None:
        """`name` has the form "python:MODULE:OBJECT"."""
        if not callable(getattr(model, "sample", None)):
            raise DaydreamError(
                f"{name} has no method sample. Give it {_SIGNATURES['sample']}, which returns n strings."
            )
        self._model = model
        self._name = name
        self.service_log = ServiceLog()
        self.early_stop = EarlyStop()
        self.has_probabilities = callable(getattr(model, "probabilities", None))
        self.identity = source_hash(module_of(name))

    def can_read(self, prompt: Prompt) -> bool:
        """Return False, since an object is given only the list of moves."""
        return False

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        return [self._sample(question, temperature) for question in questions]

    def score(self, prompts: Sequence[Prompt], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        return [
            self._probabilities(prompt.moves, game_candidates)
            for prompt, game_candidates in zip(prompts, candidates, strict=True)
        ]

    def _sample(self, question: Question, temperature: float) -> list[Answer]:
        """Get all of a question's answers from one call, which is given the first of the seeds."""
        count = len(question.seeds)
        if self.early_stop.reason:
            return [Answer("", failure=NOT_ASKED)] * count
        moves = question.prompt.moves
        texts = self._call("sample", moves, n=count, temperature=temperature, seed=question.seeds[0])
        if len(texts) != count or not all(isinstance(text, str) for text in texts):
            raise DaydreamError(
                f"{self._name}: sample was asked for n={count}, and gave {texts!r:.80}. "
                "It must return n strings."
            )
        texts = [text.strip() for text in texts]
        if not self.has_probabilities or temperature == 0:
            return [Answer(text) for text in texts]
        probabilities = self._probabilities(moves, texts)
        return [Answer(text, probability) for text, probability in zip(texts, probabilities, strict=True)]

    def _probabilities(self, moves: Sequence[str], candidates: Sequence[str]) -> list[float]:
        values = self._call("probabilities", moves, list(candidates))
        if len(values) != len(candidates) or not all(_is_probability(value) for value in values):
            raise DaydreamError(
                f"{self._name}: probabilities gave {values!r:.80}. "
                "It must return a number from 0 to 1 for each candidate."
            )
        return [float(value) for value in values]

    def _call(self, method: str, moves: Sequence[str], *args: Any, **kwargs: Any) -> list[Any]:
        """Call one of the object's methods, and return its result as a list."""
        when = f"at ply {len(moves)}"
        try:
            result = getattr(self._model, method)(list(moves), *args, **kwargs)
        except Exception as error:
            raise DaydreamError(
                f"{self._name}: {method} raised {error!r} {when}. "
                f"It is called as {_SIGNATURES[method]}, with moves in the notation."
            ) from error
        if isinstance(result, str) or not hasattr(result, "__iter__"):
            raise DaydreamError(f"{self._name}: {method} gave {result!r:.80} {when}. It must return a list.")
        return list(result)


def _is_probability(value: Any) -> bool:
    try:
        return 0 <= float(value) <= _MAX_PROBABILITY
    except (TypeError, ValueError):
        return False
