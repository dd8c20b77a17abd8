"""Toshniwal's state-tracking test: given a game and an origin square, is the likeliest target square legal?

The questions are made from random games. They may also come from a *task file*, in the format of BIG-bench's
`chess_state_tracking`.
"""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daydream.evaluation.exam.context import NEEDS_PROBABILITIES, ExamContext
from daydream.game import san
from daydream.game.games import Game, IllegalMove, new_game
from daydream.game.rules import Rules
from daydream.model.sampling import PLAIN
from daydream.results.base import Proportion
from daydream.results.exam import StateTrackingScores, TaskFileScore, UnscoredTaskFile
from daydream.results.statistics import share_right
from daydream.util.errors import DaydreamError
from daydream.util.files import sha256

MAX_PLIES = 150
QUESTIONS_PER_GAME = 5
_TASK_FORMAT = 'A task file is JSON, with "examples": [{"input": "e2e4 g7g6 f1", "target": ["e2", …]}].'


class TrackingQuestion(NamedTuple):
    """The square of a piece that can move, and the squares that count as right answers."""

    origin: str
    targets: Collection[str]


class TaskFile(NamedTuple):
    """A task file that has been read and checked."""

    path: Path
    examples: list[tuple[Game, TrackingQuestion]]  # Each question is about its game's last position.


def score_state_tracking(exam: ExamContext, task: TaskFile | None) -> StateTrackingScores:
    """Score the dreamer on generated questions, and on those of the task file if there is one."""
    if not exam.dreamer.has_probabilities:
        return StateTrackingScores(generated=NEEDS_PROBABILITIES, task=NEEDS_PROBABILITIES if task else None)
    return StateTrackingScores(
        generated=_score_generated_questions(exam), task=_score_task_file(exam, task) if task else None
    )


def read_task(path: Path, rules: Rules) -> TaskFile:
    """Read a task file. Raise DaydreamError if it is malformed, or if its games break the rules."""
    try:
        listed = json.loads(path.read_bytes())["examples"]
        inputs_and_targets = [(example["input"].split(), example["target"]) for example in listed]
    except (ValueError, KeyError, TypeError, AttributeError):
        inputs_and_targets = []
    if not inputs_and_targets:
        raise DaydreamError(f"{path} holds no examples that can be read. {_TASK_FORMAT}")
    examples = []
    for number, (words, target) in enumerate(inputs_and_targets, 1):
        targets = target if isinstance(target, list) else [target]
        if not words or not targets or any(rules.grid.named(name) is None for name in [words[-1], *targets]):
            raise DaydreamError(
                f"{path}, example {number}: its input must end with a square of the {rules.name} board, "
                f"and its targets be such squares. {_TASK_FORMAT}"
            )
        *moves, origin = words
        try:
            game = new_game(rules).extend(moves)
        except IllegalMove as error:
            raise DaydreamError(
                f"{path}, example {number}: {error} Give a task for the model's own rules."
            ) from None
        examples.append((game, TrackingQuestion(origin, targets)))
    return TaskFile(path, examples)


def _score_generated_questions(exam: ExamContext) -> Proportion | None:
    """Ask about random pieces at random plies of random games."""
    games = []
    questions_by_game = []
    for number in range(exam.games):
        random = exam.random("state tracking", number)
        positions = [game.copy() for game in exam.random_game(random, MAX_PLIES)]
        questions: dict[int, TrackingQuestion] = {}
        for ply in random.permutation(len(positions)).tolist():
            if len(questions) == QUESTIONS_PER_GAME:
                break
            if positions[ply] in exam.training_positions:
                continue
            if possible := _possible_questions(positions[ply]):
                questions[ply] = possible[random.integers(len(possible))]
        games.append(positions[-1].moves)
        questions_by_game.append(questions)
    return _ask_questions(exam, "state_tracking.generated", games, questions_by_game)


def _possible_questions(game: Game) -> list[TrackingQuestion]:
    """Return a question for each piece that can move, except for pawns and for a king that may castle."""
    grid = game.rules.grid
    pawn = game.rules.letter("pawn") or "p"
    moves = [move for move in map(grid.parse, game.legal) if move]
    origins = {move.origin for move in moves if game.board[move.origin].lower() != pawn}
    origins -= {move.origin for move in moves if san.castling_side(game, move)}
    questions = []
    for origin in sorted(origins):
        targets = {grid.name(move.target) for move in moves if move.origin == origin}
        questions.append(TrackingQuestion(grid.name(origin), targets))
    return questions


def _score_task_file(exam: ExamContext, task: TaskFile) -> TaskFileScore | UnscoredTaskFile:
    """Ask the task file's questions, except those whose positions occur in training."""
    unseen = [(game, question) for game, question in task.examples if game not in exam.training_positions]
    games = [game.moves for game, _ in unseen]
    questions_by_game = [{len(game.moves): question} for game, question in unseen]
    score = _ask_questions(exam, "state_tracking.task", games, questions_by_game)
    left_out = len(task.examples) - len(unseen)
    if score is None:
        return UnscoredTaskFile(
            file=task.path.name,
            sha256=sha256(task.path),
            left_out=left_out,
            unavailable="training had every one of its positions",
        )
    return TaskFileScore(file=task.path.name, sha256=sha256(task.path), left_out=left_out, **score.to_dict())


def _ask_questions(
    exam: ExamContext,
    key: str,
    games: Sequence[Sequence[str]],
    questions_by_game: Sequence[dict[int, TrackingQuestion]],
) -> Proportion | None:
    """Return the share of right answers. Each game's questions are listed by ply.

    `key` names the measure, for the failures that are kept.
    """
    grid = exam.dreamer.rules.grid
    squares = [grid.name(square) for square in range(grid.squares)]

    def moves_from(origin: str) -> list[str]:
        return [origin + target for target in squares]

    outcomes = []
    for positions in exam.visit("state tracking", games, questions_by_game):
        questions = [questions_by_game[number][positions.ply] for number in positions.game_numbers]
        candidates = [moves_from(question.origin) for question in questions]
        scores = positions.state.score(positions.rows, candidates, PLAIN)  # Each has the shape [squares].
        for number, question, probabilities in zip(positions.game_numbers, questions, scores, strict=True):
            # If several squares tie for the highest probability, all of them must be right.
            likeliest = {squares[index] for index in np.flatnonzero(probabilities == probabilities.max())}
            outcomes.append((number, likeliest <= set(question.targets)))
            if wrong := sorted(likeliest - set(question.targets)):
                note = f"Asked where the piece on {question.origin} can go, it names {wrong[0]}."
                exam.keep_failure(key, games[number][: positions.ply], question.origin + wrong[0], note)
    return share_right(outcomes)
