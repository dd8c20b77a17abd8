"""The dry run, which estimates an examination's requests, tokens and cost without making any request.

The parts that ask fixed positions are really run, against a backend that only records their prompts. The
games depend on the model's answers, so they are bounded by arithmetic. Each figure comes in three
*scenarios*: the least that is possible, a likely amount, and the most that is possible.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from daydream.api.examine.opening import OutsideModel
from daydream.api.examine.parts import Examination, applicable_parts
from daydream.evaluation.exam import adversaries
from daydream.evaluation.exam.random_games import long_game
from daydream.evaluation.panel.changed_rules import run_changed_rules
from daydream.evaluation.panel.positions import PANEL_SIZE
from daydream.evaluation.panel.retries import FEEDBACK_BY_TOLD
from daydream.evaluation.panel.run import run_panel
from daydream.model.outside.backend import Answer, Question
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.endpoint.response_cache import ANSWERS_FILE
from daydream.model.outside.prompts import Prompt
from daydream.model.outside.service import NOT_ASKED, EarlyStop, ServiceLog
from daydream.results.usage import cost_of, money
from daydream.settings import OutsideSettings
from daydream.util.seeds import stream
from daydream.util.tables import aligned_lines

SCENARIOS = ("least", "likely", "most")

_TOKENS_PER_CHARACTER = np.array([0.2, 0.6, 1])  # Moves and FENs take far more tokens than prose does.
_CHAT_WRAPPER_TOKENS = np.array([0, 20, 200])  # A server wraps each message in its chat template.
_FEEDBACK_CHARACTERS = 300  # What {attempt} and {sentence} can add to one line of feedback.
_FEWEST_TURNS = 2  # No game of chess is over sooner.
# The likely scenario assumes these. Leading reasoning models spend 2,000 to 7,700 tokens on a move.
_LIKELY_TURNS = 30
_LIKELY_SHARE_RETRIED = 0.5
_LIKELY_CHAT_REPLY_TOKENS = 2000


class _PartSize(NamedTuple):
    """How much one part asks. Both arrays are [scenarios]."""

    requests: np.ndarray
    prompt_characters: np.ndarray  # Those of all its prompts together.


def _size_of_prompts(prompts: set[str]) -> _PartSize:
    """Return the size of a part that asks each of these prompts once, in every scenario."""
    return _PartSize(np.full(len(SCENARIOS), len(prompts)), np.full(len(SCENARIOS), sum(map(len, prompts))))


class _RecordingBackend:
    """An `OutsideBackend` that answers nothing, and records each distinct prompt."""

    identity = ""
    has_probabilities = False

    def __init__(self, reads_prompts: bool) -> None:
        self._reads_prompts = reads_prompts
        self.service_log = ServiceLog()
        self.early_stop = EarlyStop()
        self.prompts: set[str] = set()

    def can_read(self, prompt: Prompt) -> bool:
        return self._reads_prompts

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        self.prompts.update(question.prompt.text for question in questions)
        return [[Answer("", failure=NOT_ASKED)] * len(question.seeds) for question in questions]

    def score(self, prompts: Sequence[Prompt], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        raise AssertionError("No part asks for probabilities where `has_probabilities` is false.")


@dataclass(frozen=True)
class Bill:
    """What an examination will take."""

    settings: OutsideSettings
    requests_by_part: dict[str, np.ndarray]  # [scenarios] each
    totals: dict[str, np.ndarray]  # [scenarios] each, under the keys of a result's `usage`
    likely_reply_tokens: int
    has_saved_answers: bool

    def to_dict(self) -> dict[str, Any]:
        def by_scenario(amounts: np.ndarray) -> dict[str, float]:
            return dict(zip(SCENARIOS, amounts.tolist(), strict=True))

        parts = {part: by_scenario(requests) for part, requests in self.requests_by_part.items()}
        totals = {name: by_scenario(amounts) for name, amounts in self.totals.items()}
        return totals | {"requests_by_part": parts}

    def in_words(self) -> str:
        rows = [("", *(scenario.capitalize() for scenario in SCENARIOS))]
        for part, requests in self.requests_by_part.items():
            rows.append((f"Requests: {part}", *(f"{count:,}" for count in requests)))
        for name, amounts in self.totals.items():
            label = "Requests in all" if name == "requests" else name.replace("_", " ").capitalize()
            rows.append((label, *(money(each) if name == "cost" else f"{each:,}" for each in amounts)))
        return "\n".join(
            ["This is a dry run. Nothing was sent.", *aligned_lines(rows, "<>>>"), *self._notes()]
        )

    def _notes(self) -> list[str]:
        settings = self.settings
        notes = [
            f'"Likely" assumes {_LIKELY_TURNS} turns in a game, a retry in half of the turns, '
            f"and {self.likely_reply_tokens:,} tokens in a reply.",
            '"Most" assumes that every game and every reply reaches its limit, and every attempt is illegal.',
        ]
        if settings.source != "openai":
            return [*notes, "A local model is also asked for probabilities, which are not counted here."]
        notes.append("A reply that is cut off, filtered or empty is asked for up to twice more.")
        if self.totals["requests"][-1] > settings.max_requests:
            notes.append(f"The run will stop at {settings.max_requests:,} requests (--max-requests).")
        if settings.max_cost:
            notes.append(f"The run will stop at a cost of {money(settings.max_cost)} (--max-cost).")
        if not settings.price:
            notes.append("For the cost, give --price IN,OUT: the price of a million tokens of each kind.")
        if self.has_saved_answers:
            notes.append(
                "The folder has saved answers. Those that fit will be reused, and cost nothing more."
            )
        return notes


def estimate_bill(
    model: OutsideModel,
    examination_of: Callable[[OutsideDreamer], Examination],
    asked_for: list[str] | None,
    out: Path,
) -> Bill:
    """Estimate the parts that are `asked_for`, or else all. No model is loaded, and nothing is written."""
    settings = model.settings
    backend = _RecordingBackend(reads_prompts=settings.source in ("openai", "hf"))
    dreamer = OutsideDreamer(model.rules, settings, backend)
    run = examination_of(dreamer)
    estimator = _Estimator(run, dreamer, backend)
    sizes = {part: estimator.size_of(part) for part in applicable_parts(dreamer, asked_for)}

    requests = np.sum([size.requests for size in sizes.values()], 0)
    characters = np.sum([size.prompt_characters for size in sizes.values()], 0)
    prompt_tokens = characters * _TOKENS_PER_CHARACTER + requests * (
        _CHAT_WRAPPER_TOKENS if settings.chat else 1
    )
    max_tokens = dreamer.prompter.max_tokens
    likely_reply_tokens = min(max_tokens, _LIKELY_CHAT_REPLY_TOKENS)
    completion_tokens = requests * np.array([1, likely_reply_tokens, max_tokens])
    totals = {
        "requests": requests,
        "prompt_tokens": prompt_tokens.astype(np.int64),
        "completion_tokens": completion_tokens,
    }
    if price := settings.price:
        tokens = zip(prompt_tokens, completion_tokens, strict=True)
        totals["cost"] = np.array([cost_of(prompt, completion, price) for prompt, completion in tokens])
    requests_by_part = {part: size.requests for part, size in sizes.items()}
    return Bill(settings, requests_by_part, totals, likely_reply_tokens, (out / ANSWERS_FILE).is_file())


class _Estimator:
    """Works out the size of each part."""

    def __init__(self, run: Examination, dreamer: OutsideDreamer, backend: _RecordingBackend) -> None:
        self._run = run
        self._dreamer = dreamer
        self._backend = backend
        self._characters_by_ply = self._measure_prompts(max(run.harness.max_plies, adversaries.MAX_PLIES))

    def size_of(self, part: str) -> _PartSize:
        run = self._run
        if part == "gate":
            return self._harness_games(run.harness.games)
        if part == "page":
            return self._harness_games(run.page.games * len(run.page.temperatures))
        if part == "panel":
            return _size_of_prompts(self._panel_prompts)
        if part == "changed-rules":
            return _size_of_prompts(self._prompts_of(lambda: run_changed_rules(run.name, run.dreamer)))
        return self._retries() if part == "retries" else self._exam()

    @cached_property
    def _panel_prompts(self) -> set[str]:
        return self._prompts_of(lambda: run_panel(self._run.name, self._run.dreamer))

    def _prompts_of(self, run_part: Callable[[], object]) -> set[str]:
        """Run a part against the backend that answers nothing, and return the prompts that it asked."""
        self._backend.prompts = set()
        run_part()
        return self._backend.prompts

    def _harness_games(self, games: int) -> _PartSize:
        harness = self._run.harness
        attempts = harness.resample_cap
        most_turns = math.ceil(harness.max_plies / 2)
        least = min(_FEWEST_TURNS, attempts) if harness.forfeit else _FEWEST_TURNS
        likely = _LIKELY_TURNS * (1 + _LIKELY_SHARE_RETRIED * (attempts > 1))
        requests = (games * np.array([least, likely, most_turns * attempts])).astype(np.int64)
        feedback = self._dreamer.settings.feedback
        most_feedback = (attempts - 1) * (len(feedback) + _FEEDBACK_CHARACTERS) if feedback else 0
        return _PartSize(
            requests, requests * (self._characters_in_a_game() + np.array([0, 0, most_feedback]))
        )

    def _retries(self) -> _PartSize:
        share_retried = np.array([0, _LIKELY_SHARE_RETRIED, 1])
        requests = (PANEL_SIZE * len(FEEDBACK_BY_TOLD) * share_retried).astype(np.int64)
        lengths = [len(prompt) for prompt in self._panel_prompts]
        typical = sum(lengths) / len(lengths)
        longest = max(lengths) + 2 * _FEEDBACK_CHARACTERS
        return _PartSize(requests, requests * np.array([0, typical, longest]))

    def _exam(self) -> _PartSize:
        """Only the first reply to each adversary is recorded, since the later ones depend on the model."""
        fixed = _size_of_prompts(self._prompts_of(self._run.run_exam))
        later_turns = np.array(
            [0, _LIKELY_TURNS // 2, (adversaries.MAX_PLIES - adversaries.OPENING_PLIES) // 2]
        )
        later = self._run.exam_games * later_turns
        return _PartSize(
            fixed.requests + later, fixed.prompt_characters + later * self._characters_in_a_game()
        )

    def _characters_in_a_game(self) -> np.ndarray:
        """Return the length of one prompt of a game, [scenarios]."""
        lengths = self._characters_by_ply
        return np.array([min(lengths), fmean(lengths[: 2 * _LIKELY_TURNS]), max(lengths)])

    def _measure_prompts(self, plies: int) -> list[int]:
        """Return the length of the prompt at each ply of one random game."""
        *_, game = long_game(self._dreamer.rules, stream(0, "dry run"), plies)
        return [len(prompt.text) for prompt in self._dreamer.prompts_along(game.moves)]
