"""A Python object with `sample`, and perhaps `probabilities`."""

import inspect
import sys
from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from daydream.model.outside.backend import Answer, Question
from daydream.model.outside.identity import source_hash
from daydream.model.outside.service import ServiceLog
from daydream.util.errors import DaydreamError

_SAMPLE = "sample(moves, n, temperature, seed)"


def import_object(name: str) -> Any:
    """`name` is MODULE:OBJECT. The current folder is searched too. A class is called with no arguments."""
    module, _, path = name.partition(":")
    if not module or not path:
        raise DaydreamError(
            f'"python:{name}" names no object. Give python:MODULE:OBJECT, like python:mine:model.'
        )
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        found = reduce(getattr, path.split("."), import_module(module.removesuffix(".py")))
        return found() if inspect.isclass(found) else found
    except Exception as error:
        raise DaydreamError(
            f"python:{name} could not be loaded: {error!r}. "
            f"Check that `from {module} import {path}` works in this folder."
        ) from error


def name_of(model: Any) -> str:
    return f"python:{type(model).__module__}:{type(model).__qualname__}"


class ObjectBackend:
    def __init__(self, model: Any, name: str) -> None:
        if not callable(getattr(model, "sample", None)):
            raise DaydreamError(f"{name} has no method sample. Give it {_SAMPLE}, which returns n strings.")
        self._model = model
        self._name = name
        self.service_log = ServiceLog()
        self.has_probabilities = callable(getattr(model, "probabilities", None))
        self.identity = source_hash(name.split(":")[1])

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        return [self._answer(question, temperature) for question in questions]

    def _answer(self, question: Question, temperature: float) -> list[Answer]:
        moves, n = question.moves, len(question.seeds)
        texts = self._call("sample", list(moves), n=n, temperature=temperature, seed=question.seeds[0])
        if len(texts) != n or not all(isinstance(text, str) for text in texts):
            raise DaydreamError(
                f"{self._name}: sample was asked for n={n}, and gave {texts!r:.80}. It must return n strings."
            )
        words = [text.strip() for text in texts]
        if self.has_probabilities and temperature:
            return list(map(Answer, words, self.score([moves], [words])[0]))
        return [Answer(word) for word in words]

    def score(self, games: Sequence[tuple[str, ...]], words: Sequence[Sequence[str]]) -> list[list[float]]:
        scores = []
        for moves, own in zip(games, words, strict=True):
            found = self._call("probabilities", list(moves), list(own))
            try:
                scores.append([float(value) for value in found])
                sound = len(found) == len(own) and all(0 <= value <= 1.001 for value in scores[-1])
            except (TypeError, ValueError):
                sound = False
            if not sound:
                raise DaydreamError(
                    f"{self._name}: probabilities gave {found!r:.80}. "
                    "It must return a number from 0 to 1 for each candidate."
                )
        return scores

    def _call(self, method: str, moves: list[str], *args: Any, **options: Any) -> list[Any]:
        after = f"at ply {len(moves)}"
        try:
            found = getattr(self._model, method)(moves, *args, **options)
        except Exception as error:
            usage = _SAMPLE if method == "sample" else "probabilities(moves, candidates)"
            raise DaydreamError(
                f"{self._name}: {method} raised {error!r} {after}. "
                f"It is called as {usage}, with moves in the notation."
            ) from error
        if isinstance(found, str) or not hasattr(found, "__iter__"):
            raise DaydreamError(f"{self._name}: {method} gave {found!r:.80} {after}. It must return a list.")
        return list(found)
