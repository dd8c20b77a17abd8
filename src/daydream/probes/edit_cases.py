"""The test cases of the edits stage, and how a dreamer's moves are judged in them.

A *case* is a position of a corpus game, with a change to its board. `edits.py` makes that change inside the
dreamer. If the dreamer uses its inner board, its moves should then be legal on the changed board.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.corpus.schema import Split, read_games
from daydream.game.games import Game, GeneratorGame, new_game
from daydream.model.outside.decoding import OutsideDecodeState
from daydream.model.protocol import DecodeState, greedy_attempts
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sampling
from daydream.near_misses.false_memories import game_on_believed_board
from daydream.probes.subjects import ProbedDreamer, studied_plies
from daydream.results.probes import EditComparison, EditScores
from daydream.results.statistics import mean_difference, shares
from daydream.util.seeds import stream

# These two follow Adam Karvonen's protocol for Chess-GPT.
SAMPLES_PER_CASE = 5
SAMPLING = Sampling(temperature=1)

EDIT_KINDS = ("remove", "move", "recolour", "add")
MAX_TRIES_PER_CASE = 5  # Not every position yields a case, so up to this many are tried for each one wanted.
EMPTY = "."

BoardChange = dict[int, str]  # the new content of each square that changes, as written in `Game.board`


class EditCase(NamedTuple):
    """A position, a change to its board, and what is legal after that change."""

    game_number: int
    moves: list[str]  # the moves that lead to the position
    board: str  # the true board, as in `Game.board`
    change: BoardChange
    unrelated_change: BoardChange  # a control, which takes away another of the mover's pieces
    changed_game: Game  # the position with the changed board
    is_opened: np.ndarray  # [legal moves]: whether the move is illegal on the true board
    uniforms: (
        np.ndarray
    )  # [1, samples, UNIFORMS_PER_ATTEMPT]: the random numbers, which the edit and its controls share

    @property
    def legal_moves(self) -> list[str]:
        """The moves that are legal on the changed board."""
        return self.changed_game.legal


class EditOutcome(NamedTuple):
    """How well a dreamer's moves suit the changed board of one case."""

    legal: float  # the share of the samples that are legal
    probability: float  # the total probability of the legal moves
    # The share of that probability which is on moves that only the change makes legal. A dreamer that merely
    # avoids the edited square makes all other moves likelier, these too, and so leaves this share as it was.
    opened: float


def choose_cases(
    dreamer: ProbedDreamer, corpus: Path, split: Split, count: int, seed: int
) -> dict[str, list[EditCase]]:
    """Return cases from random positions, by kind of edit. The search ends at `count` cases of "remove".

    Each case concerns the piece that the dreamer would most likely move. The edit removes that piece, moves
    it to an empty square, recolours it, or adds a second one like it.
    """
    random = stream(seed, f"edits {split}")
    games = [moves[: studied_plies(dreamer)] for moves, _ in read_games(corpus, split, count)]
    positions = []
    for game_number, moves in enumerate(games):
        positions += [(game_number, ply) for ply in range(len(moves))]

    cases: dict[str, list[EditCase]] = {kind: [] for kind in EDIT_KINDS}
    for game_number, ply in random.permutation(positions)[: MAX_TRIES_PER_CASE * count].tolist():
        game = new_game(dreamer.rules).extend(games[game_number][:ply])
        for kind, case in _cases_in_position(dreamer, game_number, game, random):
            cases[kind].append(case)
        if len(cases["remove"]) == count:
            break
    return cases


def judge_moves(decode_state: DecodeState, case: EditCase) -> EditOutcome:
    """Judge a dreamer's next move on the changed board.

    `decode_state` must hold the case's game, as row 0.
    """
    if isinstance(decode_state, OutsideDecodeState):
        decode_state.judge_in(case.changed_game)
    [samples] = decode_state.sample([0], case.uniforms, SAMPLING)
    [probabilities] = decode_state.score([0], [case.legal_moves], SAMPLING)
    legal_share = sum(sample.move in case.legal_moves for sample in samples) / SAMPLES_PER_CASE
    legal_probability = probabilities.sum()
    opened_share = probabilities[case.is_opened].sum() / legal_probability if legal_probability else 0
    return EditOutcome(legal_share, legal_probability, opened_share)


def compare_with_controls(
    cases: Sequence[EditCase],
    edited: Sequence[EditOutcome],
    unedited: Sequence[EditOutcome],
    unrelated: Sequence[EditOutcome],
) -> EditComparison:
    """Average the outcomes with the edit, with none and with an unrelated one, and the edit's gains."""
    game_numbers = np.array([case.game_number for case in cases])
    return EditComparison(
        edited=_average(game_numbers, np.array(edited)),
        unedited=_average(game_numbers, np.array(unedited)),
        unrelated=_average(game_numbers, np.array(unrelated)),
        gain_over_unedited=_gain(game_numbers, edited, unedited),
        gain_over_unrelated=_gain(game_numbers, edited, unrelated),
    )


def _average(game_numbers: np.ndarray, outcomes: np.ndarray) -> EditScores:
    """Return the mean of each column of `outcomes`, [cases, fields of an EditOutcome], with its interval."""
    ones = np.ones(len(outcomes))
    counts = {name: (column, ones) for name, column in zip(EditOutcome._fields, outcomes.T, strict=True)}
    return EditScores(**shares(game_numbers, counts))


def _gain(
    game_numbers: np.ndarray, edited: Sequence[EditOutcome], control: Sequence[EditOutcome]
) -> EditScores:
    """Return by how much each field of the edited outcomes exceeds the control's, on average."""
    differences = np.array(edited) - np.array(control)  # [cases, fields of an EditOutcome]
    columns = zip(EditOutcome._fields, differences.T, strict=True)
    return EditScores(**{name: mean_difference(game_numbers, column) for name, column in columns})


def _cases_in_position(
    dreamer: ProbedDreamer, game_number: int, game: Game, random: Generator
) -> Iterator[tuple[str, EditCase]]:
    """Yield each kind of edit that can be judged in the game's current position, with its case.

    There are none unless the dreamer's likeliest move is of a piece of its own, other than the king, and it
    has a second such piece for the control.
    """
    movers_squares = _movers_squares_but_king(game)
    [likeliest] = greedy_attempts(dreamer.decode_state(game.moves), [0])
    move = game.rules.grid.parse(likeliest.move)
    if move is None or move.origin not in movers_squares or len(movers_squares) < 2:
        return
    other_squares = [square for square in movers_squares if square != move.origin]
    unrelated_change = {int(random.choice(other_squares)): EMPTY}

    for kind, change in _changes_to_piece(game, move.origin, random).items():
        changed_board = "".join(change.get(square, symbol) for square, symbol in enumerate(game.board))
        changed_game = game_on_believed_board(game, changed_board)
        # No game reaches a board on which a king can be taken, so the rules do not say what is legal there.
        if not changed_game.legal or _can_take_king(changed_game):
            continue
        case = EditCase(
            game_number=game_number,
            moves=game.moves,
            board=game.board,
            change=change,
            unrelated_change=unrelated_change,
            changed_game=changed_game,
            is_opened=~np.isin(changed_game.legal, game.legal),
            uniforms=random.random((1, SAMPLES_PER_CASE, UNIFORMS_PER_ATTEMPT)),
        )
        yield kind, case


def _movers_squares_but_king(game: Game) -> list[int]:
    """Return the squares that hold a piece of the side to move, other than its king."""
    king = game.rules.letter("king")
    return [
        square
        for square, symbol in enumerate(game.board)
        if symbol.isalpha() and symbol.isupper() == game.white_to_move and symbol.lower() != king
    ]


def _changes_to_piece(game: Game, origin: int, random: Generator) -> dict[str, BoardChange]:
    """Return the change that each kind of edit makes to the piece on `origin`."""
    piece = game.board[origin]
    changes = {"remove": {origin: EMPTY}, "recolour": {origin: piece.swapcase()}}
    # The first and the last rank are left out, because a pawn could not stand there.
    grid = game.rules.grid
    inner_squares = range(grid.files, grid.squares - grid.files)
    empty_squares = [square for square in inner_squares if game.board[square] == EMPTY]
    if empty_squares:
        destination = int(random.choice(empty_squares))
        changes["move"] = {origin: EMPTY, destination: piece}
        changes["add"] = {destination: piece}
    return changes


def _can_take_king(game: Game) -> bool:
    """Tell whether the side that is not to move is in check."""
    placement = game.fen.split()[0]
    other_side = "b" if game.white_to_move else "w"
    return GeneratorGame(game.rules, f"{placement} {other_side}").in_check
