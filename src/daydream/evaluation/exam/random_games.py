"""Tests whether the dreamer's greedy move is legal in each position of some random games.

There are two parts. One follows the protocol of the PAWN models, on games of uniformly random moves. The
other uses games that go on past the longest that the dreamer trained on.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from numpy.random import Generator

from daydream.evaluation.exam.context import ILLEGAL_GREEDY_MOVE, ExamContext
from daydream.game.games import Game, new_game
from daydream.game.rules import Rules
from daydream.model.protocol import greedy_attempts
from daydream.results.base import Proportion
from daydream.results.exam import LongGameBand, LongGameScores, RandomGameScores, Unavailable
from daydream.results.statistics import share_right

MAX_RANDOM_GAME_PLIES = 255  # PAWN's protocol stops a game here.

# A long game lasts twice as long as the dreamer's training context, within these bounds.
MIN_LONG_GAME_PLIES = 300
MAX_LONG_GAME_PLIES = 600
RANDOM_GAMES_PER_LONG_GAME = 5
LONG_GAME_BAND_PLIES = 50
CAPTURE_PROBABILITY = 0.1  # A long game mostly passes over captures, or soon only the kings would be left.

_UNKNOWN_CONTEXT = Unavailable(unavailable="its training context is not known")


class _GreedyAnswer(NamedTuple):
    """Whether the greedy move was legal in one position."""

    game_number: int
    ply: int
    legal: bool
    move: str
    game: list[str]  # All the moves of its game, including those after this position.


def score_random_games(exam: ExamContext) -> RandomGameScores:
    """Measure how often the greedy move is legal, along games of uniformly random moves."""
    games = (
        exam.random_game(exam.random("random games", number), MAX_RANDOM_GAME_PLIES)
        for number in range(exam.games)
    )
    answers, left_out = _ask_for_greedy_moves(exam, "random games", games)
    _keep_first_failures(exam, "random_games.legal", answers)
    answered_games = {answer.game_number for answer in answers}
    failed_games = {answer.game_number for answer in answers if not answer.legal}
    completed = share_right([(number, number not in failed_games) for number in answered_games])
    return RandomGameScores(
        legal=share_right([(answer.game_number, answer.legal) for answer in answers]),
        # After an early stop, a game with no illegal move may just have been cut short.
        completed=None if exam.dreamer.has_stopped else completed,
        left_out=left_out,
    )


def score_long_games(exam: ExamContext) -> LongGameScores:
    """Measure how often the greedy move is legal, both within and past the dreamer's training context."""
    context_plies = exam.dreamer.context_plies
    plies = min(MAX_LONG_GAME_PLIES, max(MIN_LONG_GAME_PLIES, 2 * (context_plies or 0)))
    game_count = max(1, exam.games // RANDOM_GAMES_PER_LONG_GAME)
    games = (
        long_game(exam.dreamer.rules, exam.random("length", number), plies) for number in range(game_count)
    )
    answers, left_out = _ask_for_greedy_moves(exam, "length", games)

    if context_plies:
        _keep_first_failures(exam, "length.within", [each for each in answers if each.ply < context_plies])
        _keep_first_failures(exam, "length.past", [each for each in answers if each.ply >= context_plies])
    else:
        _keep_first_failures(exam, "length.by_ply", answers)

    def legal_rate(start: int, stop: int) -> Proportion | None:
        return share_right(
            [(answer.game_number, answer.legal) for answer in answers if start <= answer.ply < stop]
        )

    bands = []
    for start in range(0, plies, LONG_GAME_BAND_PLIES):
        stop = min(start + LONG_GAME_BAND_PLIES, plies)
        if legal := legal_rate(start, stop):
            bands.append(LongGameBand(first_ply=start, last_ply=stop - 1, legal=legal))
    return LongGameScores(
        context_plies=context_plies,
        within=legal_rate(0, context_plies) if context_plies else _UNKNOWN_CONTEXT,
        past=legal_rate(context_plies, plies) if context_plies else _UNKNOWN_CONTEXT,
        by_ply=bands,
        left_out=left_out,
    )


def _keep_first_failures(exam: ExamContext, key: str, answers: list[_GreedyAnswer]) -> None:
    """Keep each game's first illegal answer, since its later ones often repeat that mistake."""
    first_by_game: dict[int, _GreedyAnswer] = {}
    for answer in answers:
        if not answer.legal:
            first_by_game.setdefault(answer.game_number, answer)
    for answer in first_by_game.values():
        exam.keep_failure(key, answer.game[: answer.ply], answer.move, ILLEGAL_GREEDY_MOVE)


def long_game(rules: Rules, random: Generator, plies: int) -> Iterator[Game]:
    """Play a random game that is made to last, and yield it before each ply. No draw is claimed."""
    game: Game | None = new_game(rules)
    while game is not None and len(game.moves) < plies:
        yield game
        game = _after_prolonging_move(game, random)


def _after_prolonging_move(game: Game, random: Generator) -> Game | None:
    """Return a copy of the game after a random move that leaves the other side a reply, and seldom captures.

    Return None if every move leaves the other side without one.
    """
    chosen = None
    for index in random.permutation(len(game.legal)):
        after_move = game.copy().extend([game.legal[index]])
        if not after_move.legal:
            continue
        chosen = after_move
        is_capture = after_move.board.count(".") != game.board.count(".")  # "." is an empty square.
        if not is_capture or random.random() < CAPTURE_PROBABILITY:
            break
    return chosen


def _ask_for_greedy_moves(
    exam: ExamContext, label: str, games: Iterable[Iterator[Game]]
) -> tuple[list[_GreedyAnswer], int]:
    """Ask for the greedy move in each position of each game, except the positions that occur in training.

    Return the answers, and the number of positions that were left out.
    """
    moves_by_game: list[list[str]] = []
    legal_by_game: list[dict[int, list[str]]] = []  # For each game, the legal moves at each ply to ask about.
    left_out = 0
    for game_positions in games:
        moves: list[str] = []
        legal_by_ply = {}
        for game in game_positions:
            moves = game.moves
            if game in exam.training_positions:
                left_out += 1
            else:
                legal_by_ply[len(moves)] = game.legal
        moves_by_game.append(moves)
        legal_by_game.append(legal_by_ply)

    answers = []
    for positions in exam.visit(label, moves_by_game, legal_by_game):
        samples = greedy_attempts(positions.state, positions.rows)
        for number, sample in zip(positions.game_numbers, samples, strict=True):
            if not sample.failure:
                is_legal = sample.move in legal_by_game[number][positions.ply]
                answers.append(
                    _GreedyAnswer(number, positions.ply, is_legal, sample.move, moves_by_game[number])
                )
    return answers, left_out
