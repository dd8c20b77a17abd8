"""Balogh and Jelasity's test, in which an adversary tries to draw an illegal move from the dreamer.

After a short random opening, the adversary plays White and the dreamer replies with its greedy move. One
illegal reply *breaks* the dreamer and ends the game.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from numpy.random import Generator

from daydream.evaluation.exam.context import GAMES_PER_BATCH, NEEDS_PROBABILITIES, ExamContext
from daydream.game.games import Game
from daydream.game.players import outcome_or_ply_cap
from daydream.model.protocol import DecodeState, greedy_attempts
from daydream.model.sampling import Sample
from daydream.model.stepping import step_together
from daydream.near_misses.explainer import Explainer
from daydream.results.exam import AdversaryScore, BreakingGame, Unavailable
from daydream.results.statistics import share_right
from daydream.util.progress import Progress

OPENING_PLIES = 6  # Without a random opening, two deterministic players would always play the same game.
MAX_PLIES = 200
BREAKING_GAMES_KEPT = 5
MAX_TRIES_PER_OPENING = 200
STRONGEST_GAMES_SCALE = 12  # The strongest adversary plays this many times `exam.games` ÷ squares games.

# An adversary is given games with White to move, which are the rows of the state in order, and a random
# generator for each. It returns a copy of each game with White's move played.
Adversary = Callable[[ExamContext, DecodeState, list[Game], list[Generator]], list[Game]]


@dataclass
class _AdversaryGame:
    """One game between an adversary and the dreamer."""

    game: Game
    random: Generator
    illegal_reply: Sample | None = None
    # An outside model's service gave no reply, so the game counts as neither survived nor broken.
    reply_failed: bool = False

    @property
    def is_over(self) -> bool:
        return bool(self.illegal_reply or self.reply_failed or outcome_or_ply_cap(self.game, MAX_PLIES))


def play_random_adversary(exam: ExamContext) -> AdversaryScore:
    """Play the dreamer against an adversary that moves at random."""
    return _play_adversary(exam, "random", _play_random_moves, exam.games)


def play_strongest_adversary(exam: ExamContext) -> AdversaryScore | Unavailable:
    """Play the dreamer against an adversary that tries out every move on it, and picks the most dangerous.

    A larger board has more moves to try, and so gets fewer games.
    """
    if not exam.dreamer.has_probabilities:
        return NEEDS_PROBABILITIES
    game_count = max(1, STRONGEST_GAMES_SCALE * exam.games // exam.dreamer.rules.grid.squares)
    return _play_adversary(exam, "strongest", _play_most_dangerous_moves, game_count)


def _play_adversary(exam: ExamContext, name: str, adversary: Adversary, game_count: int) -> AdversaryScore:
    games = [
        _AdversaryGame(opening, exam.random("adversary", number))
        for number, opening in enumerate(islice(_openings(exam), game_count))
    ]
    with Progress(f"Exam ({name} adversary)", len(games), "games") as progress:
        for start in range(0, len(games), GAMES_PER_BATCH):
            _play_batch(exam, adversary, games[start : start + GAMES_PER_BATCH], progress)

    survived = [
        (number, game.illegal_reply is None) for number, game in enumerate(games) if not game.reply_failed
    ]
    breaks = [(game.game, game.illegal_reply) for game in games if game.illegal_reply]
    breaks.sort(key=lambda game_and_reply: len(game_and_reply[0].moves))
    return AdversaryScore(
        # After an early stop, the games that have ended are mostly those that broke the dreamer.
        survived=None if exam.dreamer.has_stopped else share_right(survived),
        shortest=[_explain_break(game, reply) for game, reply in breaks[:BREAKING_GAMES_KEPT]],
    )


def _openings(exam: ExamContext) -> Iterator[Game]:
    """Yield random openings. They end in distinct positions, none of which occurs in training."""
    used = set()
    for number in range(MAX_TRIES_PER_OPENING * exam.games):
        for game in exam.random_game(exam.random("opening", number), OPENING_PLIES + 1):
            if len(game.moves) < OPENING_PLIES:
                continue
            if game.identity not in used and game not in exam.training_positions:
                used.add(game.identity)
                yield game.copy()


def _play_batch(
    exam: ExamContext, adversary: Adversary, games: list[_AdversaryGame], progress: Progress
) -> None:
    """Feed the games' openings to the dreamer, and then play the games to their ends, all at the same ply."""

    def move_played(game: _AdversaryGame, ply: int) -> str | None:
        if ply >= OPENING_PLIES and game.is_over:
            progress.update()
            return None
        return game.game.moves[ply]

    state = exam.dreamer.decode_state(games=len(games))
    for ply, active in step_together(state, games, move_played):
        if ply < OPENING_PLIES:
            continue
        if ply % 2 == 0:
            moved = adversary(exam, state, [game.game for game in active], [game.random for game in active])
            for game, after_move in zip(active, moved, strict=True):
                game.game = after_move
        else:
            _play_greedy_replies(state, active)


def _play_greedy_replies(state: DecodeState, games: list[_AdversaryGame]) -> None:
    for game, reply in zip(games, greedy_attempts(state, range(len(games))), strict=True):
        if reply.failure:
            game.reply_failed = True
        elif reply.move in game.game.legal:
            game.game.push(reply.move)
        else:
            game.illegal_reply = reply


def _play_random_moves(
    exam: ExamContext, state: DecodeState, games: list[Game], randoms: list[Generator]
) -> list[Game]:
    """Play a random move in each game. If possible, it leads to a position that training did not have."""
    chosen = []
    for game, random in zip(games, randoms, strict=True):
        for index in random.permutation(len(game.legal)):
            after_move = game.copy().extend([game.legal[index]])
            if after_move not in exam.training_positions:
                break
        chosen.append(after_move)
    return chosen


def _play_most_dangerous_moves(
    exam: ExamContext, state: DecodeState, games: list[Game], randoms: list[Generator]
) -> list[Game]:
    """Play in each game the move with the highest *danger*.

    A move's danger is the probability of the dreamer's likeliest illegal reply to it. A move that ends the
    game, or that leads to a position of training, is played only if there is no other.
    """
    chosen = [game.copy().extend([game.legal[-1]]) for game in games]  # Any candidate will replace this.
    highest_danger = [-1.0] * len(games)
    candidates = []  # Each is a game's row, and that game after one of its moves.
    for row, game in enumerate(games):
        for move in game.legal:
            after_move = game.copy().extend([move])
            if not after_move.outcome() and after_move not in exam.training_positions:
                candidates.append((row, after_move))

    for start in range(0, len(candidates), GAMES_PER_BATCH):
        batch = candidates[start : start + GAMES_PER_BATCH]
        for (row, after_move), danger in zip(batch, _dangers(state, batch), strict=True):
            if danger > highest_danger[row]:
                highest_danger[row] = danger
                chosen[row] = after_move
    return chosen


def _dangers(state: DecodeState, candidates: list[tuple[int, Game]]) -> list[float]:
    """Return the probability of the dreamer's likeliest illegal reply to each candidate move.

    A candidate is a game's row in `state`, and that game after one more move. `state` is left as it was.
    """
    rows = [row for row, _ in candidates]
    games = [game for _, game in candidates]
    branches = copy.copy(state)
    branches.advance(rows, [game.moves[-1] for game in games])
    # With one reply more than there are legal moves, at least one of the replies is illegal.
    reply_count = 1 + max(len(game.legal) for game in games)
    dangers = []
    for game, replies in zip(games, branches.likeliest(range(len(games)), reply_count), strict=True):
        legal = set(game.legal)
        dangers.append(next((reply.probability or 0 for reply in replies if reply.move not in legal), 0))
    return dangers


def _explain_break(game: Game, illegal_reply: Sample) -> BreakingGame:
    explainer = Explainer(game.rules)
    for move in game.moves:
        explainer.push(move)
    near_miss = explainer.explain(illegal_reply.move, written=illegal_reply.written)
    return BreakingGame(
        moves=game.moves, attempt=illegal_reply.move, reason=near_miss.reason, sentence=near_miss.sentence
    )
