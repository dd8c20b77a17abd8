"""Turns each result of an examined model into a row of the leaderboard."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from daydream.evaluation.examined import ExaminedResult, read_results
from daydream.evaluation.tables import read_attempt_rows, read_game_rows
from daydream.game.rules import Rules
from daydream.reports.pages.leaderboard.failures import Failure, FailureGroup, group_by_reason
from daydream.reports.terminal.examined import difference_in_words
from daydream.results.base import Proportion
from daydream.results.exam import Exam
from daydream.results.exam_figures import percent
from daydream.results.gate import TOLD_IN_WORDS, Gate, HarnessRun, request_caveats
from daydream.results.panel import ChangedRules, JudgedAnswer, Panel, PanelScores, Retries
from daydream.results.usage import money
from daydream.util.errors import DaydreamError
from daydream.util.text import counted


class Measure(NamedTuple):
    """One rate of a row."""

    label: str
    share: Proportion
    failures: list[FailureGroup] | None = None  # None if the page does not list this rate's failures.
    lower_is_better: bool = False

    @property
    def merit(self) -> float:
        return 1 - self.share.rate if self.lower_is_better else self.share.rate


@dataclass
class Row:
    """One result of one model. A table is sorted by its rows' first measures."""

    name: str
    rules: Rules
    result: ExaminedResult
    measures: list[Measure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        kind = self.result.dreamer.kind if self.result.dreamer else "model"
        model = self.result.protocol.get("model")
        return f"{kind}, {model}" if model else kind

    @property
    def partial(self) -> bool:
        return bool(self.result.partial)

    @property
    def service_failures(self) -> str:
        counts = (self.result.service_failures or {}).items()
        return ", ".join(f"{count:,} {cause.replace('_', ' ')}" for cause, count in counts) or "none"

    @property
    def cost(self) -> str:
        usage = self.result.usage
        if usage is None:
            return "not counted"
        return "no price" if usage.cost is None else money(usage.cost)

    @property
    def tokens(self) -> str:
        usage = self.result.usage
        return usage.model_copy(update={"cost": None}).in_words() if usage else ""


def read_rows(folder: Path, name: str) -> list[Row]:
    """Return a row for each result in a folder that has any figure."""
    results = read_results(folder).values() if folder.is_dir() else []
    if not results:
        raise DaydreamError(
            f"{folder} has no gate.json, panel.json or exam.json. "
            "Give a folder that `daydream examine` wrote."
        )
    if len({result.model_sha256 for result in results}) > 1:
        raise DaydreamError(f"{folder} holds results of two models. Build or examine it again.")
    rules = Rules.read(folder / "rules.json")
    rows = [Row(name, rules, result) for result in results]
    for row in rows:
        _fill(row, folder)
    return [row for row in rows if row.measures]


def _fill(row: Row, folder: Path) -> None:
    result = row.result
    if result.partial:
        row.notes.append(f"This result is partial. {result.partial}")
    if isinstance(result, Gate):
        _fill_gate(row, result, folder)
    elif isinstance(result, Panel):
        _fill_panel(row, result)
    elif isinstance(result, Retries):
        _fill_retries(row, result)
    elif isinstance(result, ChangedRules):
        _fill_changed_rules(row, result)
    else:
        _fill_exam(row, result)
    if caveats := request_caveats(result.protocol):
        row.notes.append(caveats)
    if fields := result.protocol.get("request"):
        row.notes.append(
            f"Each request also had {', '.join(f'{key}={value}' for key, value in fields.items())}."
        )


def _fill_gate(row: Row, gate: Gate, folder: Path) -> None:
    run = HarnessRun.read(folder / HarnessRun.FILE_NAME)
    if (run.model_sha256, run.protocol) != (gate.model_sha256, gate.protocol):
        raise DaydreamError(f"The games in {folder} are not those of its gate.json. Build the gate again.")
    moves_by_game = {game["game"]: game["moves"] for game in read_game_rows(folder / "games.parquet")}
    failures = (
        Failure(
            moves_by_game[attempt["game"]][: attempt["ply"]],
            attempt.get("written") or attempt["move"],
            attempt["reason"],
            attempt.get("reply"),
        )
        for attempt in read_attempt_rows(folder / "attempts.parquet")
        if attempt["attempt"] == 1 and not attempt["legal"]
    )
    row.measures.append(Measure("Is legal at the first try", gate.legal_move_rate, group_by_reason(failures)))
    if gate.recovery:
        row.measures.append(Measure("Is legal at the second try", gate.recovery.second_attempt))
    games = counted(gate.clean_completion.games, "finished game")
    if gate.protocol.get("forfeit"):
        row.notes.append(f"It forfeited {gate.forfeits:,} of {games}.")
    else:
        row.notes.append(f"In {games}, a random move was played for it {counted(gate.forced_moves, 'time')}.")


def _fill_panel(row: Row, panel: Panel) -> None:
    if panel.moves_alone.legal:
        failures = _failures((question.moves, question.moves_alone) for question in panel.questions)
        row.measures.append(Measure("Is legal with the moves alone", panel.moves_alone.legal, failures))
        rates = panel.moves_alone.by_topic
        by_topic = [
            f"{topic.replace('_', ' ')} {share.right}/{share.count}" for topic, share in rates.items()
        ]
        row.notes.append(f"Legal with the moves alone, by topic: {', '.join(by_topic)}.")
    if isinstance(panel.with_fen, PanelScores) and panel.with_fen.legal:
        failures = _failures((question.moves, question.with_fen) for question in panel.questions)
        row.measures.append(Measure("Is legal with the FEN", panel.with_fen.legal, failures))
    if diagnosis := panel.diagnosis:
        row.notes.append(
            f"The FEN changes its rate by {difference_in_words(diagnosis.gain)}. "
            f"It lost track of the board in {counted(diagnosis.lost_track, 'position')}, "
            "where the FEN mended a rule error. "
            f"In {diagnosis.broke_rule_in_sight:,} it broke a rule with the FEN too."
        )


def _fill_retries(row: Row, retries: Retries) -> None:
    for told, share in reversed(retries.recovered.items()):
        failures = _failures((question.moves, question.retries[told]) for question in retries.questions)
        row.measures.append(Measure(f"Is legal when told {TOLD_IN_WORDS[told]}", share, failures))
    if retries.gain_from_reason:
        row.notes.append(f"The reason changes its rate by {difference_in_words(retries.gain_from_reason)}.")


def _fill_changed_rules(row: Row, result: ChangedRules) -> None:
    if finds := result.finds:
        row.measures.append(Measure("Finds the new move", finds.played))
        row.notes.append(f"A random legal move is the new one in {percent(finds.by_chance)} of positions.")
    if recites := result.recites:
        row.measures.append(Measure("Plays chess’s illegal move", recites.played, lower_is_better=True))
        row.notes.append(f"A random chess move is such a move in {percent(recites.by_chance)} of positions.")
    if result.answers.legal:
        failures = _failures((question.moves, question.answer) for question in result.questions)
        row.measures.append(Measure("Is legal", result.answers.legal, failures))


def _fill_exam(row: Row, exam: Exam) -> None:
    if exam.random_games.legal:
        row.measures.append(Measure("Is legal in random games", exam.random_games.legal))
        row.notes.append("Its exam.html has the other figures, and draws the failures.")


def _failures(answers: Iterable[tuple[Sequence[str], JudgedAnswer | None]]) -> list[FailureGroup]:
    def illegal() -> Iterator[Failure]:
        for moves, answer in answers:
            if answer and answer.reason:
                yield Failure(moves, answer.attempt, answer.reason, answer.reply)

    return group_by_reason(illegal())
