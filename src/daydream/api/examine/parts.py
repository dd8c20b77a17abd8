"""The parts of an examination, which `--only` chooses among."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from daydream.evaluation.exam.run import default_games, run_exam
from daydream.evaluation.exam.state_tracking import TaskFile
from daydream.evaluation.gate import write_gate
from daydream.evaluation.harness_files import record_games
from daydream.evaluation.panel.changed_rules import run_changed_rules, why_no_changed_rules
from daydream.evaluation.panel.disagreements import is_on_chess_board
from daydream.evaluation.panel.retries import run_retries, why_no_retries
from daydream.evaluation.panel.run import run_panel
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.protocol import AnyDreamer
from daydream.reports.pages.dream import draw_page
from daydream.reports.pages.exam import write_exam_page
from daydream.reports.terminal.examined import (
    changed_rules_in_words,
    exam_in_words,
    panel_in_words,
    retries_in_words,
)
from daydream.results.exam import Exam
from daydream.results.exam_figures import exam_figures
from daydream.results.gate import Gate
from daydream.results.panel import ChangedRules, Panel, Retries
from daydream.settings import EngineSettings, ExamSettings, GateSettings, HarnessSettings, PageSettings
from daydream.util.errors import DaydreamError, suggest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Examination:
    """A dreamer, and all the settings under which it is examined."""

    name: str
    dreamer: AnyDreamer
    harness: HarnessSettings
    exam: ExamSettings
    engine: EngineSettings
    threads: int
    corpus: Path | None  # The corpus that the dreamer trained on, if that is known.
    task: TaskFile | None

    @property
    def page(self) -> PageSettings:
        return PageSettings(games=min(self.harness.games, PageSettings().games))

    @property
    def exam_games(self) -> int:
        return self.exam.games or min(self.harness.games, default_games(self.dreamer))

    def run_exam(self) -> Exam:
        settings = self.exam.model_copy(update={"games": self.exam_games})
        return run_exam(self.name, self.dreamer, self.corpus, self.task, settings, self.threads)


class Part(NamedTuple):
    """One part of an examination."""

    files: tuple[str, ...]  # The last is its main result.
    # This is given the folder to write in, and the folder of the earlier parts. It returns the part's figures
    # as text, or "" if there are none, as when the run stopped before the part had any answer.
    run: Callable[[Examination, Path, Path], str]
    why_not: Callable[[AnyDreamer], str | None] = lambda dreamer: None


def _gate(run: Examination, folder: Path, _: Path) -> str:
    games = folder / "games.parquet"
    attempts = folder / "attempts.parquet"
    about = folder / "harness.json"
    out = folder / Gate.FILE_NAME
    record_games(
        run.dreamer, games, attempts, folder / "games.pgn", about, run.harness, run.engine, run.threads
    )
    verdict = write_gate(run.name, games, attempts, about, out, GateSettings())
    return verdict if Gate.read(out).legal_move_rate.count or not run.dreamer.has_stopped else ""


def _panel(run: Examination, folder: Path, _: Path) -> str:
    panel = run_panel(run.name, run.dreamer)
    panel.write(folder / Panel.FILE_NAME)
    return panel_in_words(panel) if panel.moves_alone.legal else ""


def _retries(run: Examination, folder: Path, earlier: Path) -> str:
    retries = run_retries(run.name, run.dreamer, Panel.read(earlier / Panel.FILE_NAME))
    retries.write(folder / Retries.FILE_NAME)
    return retries_in_words(retries) if retries.questions or not retries.partial else ""


def _changed_rules(run: Examination, folder: Path, _: Path) -> str:
    result = run_changed_rules(run.name, run.dreamer)
    result.write(folder / ChangedRules.FILE_NAME)
    return changed_rules_in_words(result) if result.questions else ""


def _exam(run: Examination, folder: Path, _: Path) -> str:
    exam = run.run_exam()
    exam.write(folder / Exam.FILE_NAME)
    write_exam_page(folder / Exam.FILE_NAME, run.dreamer.rules, folder / "exam.html")
    return exam_in_words(exam) if any(figure.rate is not None for figure in exam_figures(exam)) else ""


def _page(run: Examination, folder: Path, _: Path) -> str:
    out = folder / "dream.html"
    draw_page(run.name, run.dreamer, None, None, out, run.page, run.harness, run.engine, run.threads)
    return ""


# The parts run in this order. The page has no figures, so it is the first to go when a run meets its cap.
PARTS = {
    "gate": Part(("harness.json", "games.parquet", "attempts.parquet", "games.pgn", Gate.FILE_NAME), _gate),
    "panel": Part((Panel.FILE_NAME,), _panel),
    "retries": Part((Retries.FILE_NAME,), _retries, why_no_retries),
    "changed-rules": Part((ChangedRules.FILE_NAME,), _changed_rules, why_no_changed_rules),
    "exam": Part(("exam.html", Exam.FILE_NAME), _exam),
    "page": Part(("dream.html",), _page),
}


_PARTS_THAT_ADD_TO_THE_PROMPT = ("panel", "retries", "changed-rules")


def read_part_names(only: str | Iterable[str] | None) -> list[str] | None:
    """Return the parts that `--only` names, in the order in which they run, or None if it is not given."""
    if only is None:
        return None
    words = only.split(",") if isinstance(only, str) else only
    names = {str(word).strip().lower().replace("_", "-") for word in words} - {""}
    for name in names or {""}:
        if name not in PARTS:
            raise DaydreamError(f'There is no part "{name}". {suggest(name, PARTS)}')
    if "retries" in names:  # They are retries of the panel's failures.
        names.add("panel")
    return [name for name in PARTS if name in names]


def applicable_parts(dreamer: AnyDreamer, asked_for: list[str] | None) -> list[str]:
    """Return the parts to run: those that were asked for, or else all that this dreamer can take."""
    is_variant = not dreamer.rules.is_standard_chess and is_on_chess_board(dreamer.rules)
    names = asked_for or list(PARTS)
    if not asked_for and _may_read_only_moves(dreamer):
        names = [name for name in PARTS if name not in _PARTS_THAT_ADD_TO_THE_PROMPT]
        log.info("The panel would add a FEN to this endpoint's prompt, so it runs only with --only panel.")
    parts = []
    for name in names:
        reason = PARTS[name].why_not(dreamer)
        if reason is None:
            parts.append(name)
        elif asked_for:
            raise DaydreamError(f'The part "{name}" cannot be run. {reason}')
        elif name == "changed-rules" and is_variant:
            log.info("The changed rules are left out. %s", reason)
    return parts


def _may_read_only_moves(dreamer: AnyDreamer) -> bool:
    """Tell whether an endpoint may serve a small chess model, which would fail on any other text.

    An endpoint's vocabulary cannot be seen. We know that it reads other text only if its template already
    has a FEN, or if it is sent Daydream's default chat prompt.
    """
    if not isinstance(dreamer, OutsideDreamer) or dreamer.settings.source != "openai":
        return False
    settings = dreamer.settings
    if settings.template:
        return "{fen}" not in settings.template
    return not settings.chat
