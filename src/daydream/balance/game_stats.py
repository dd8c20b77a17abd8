"""Replaying finished games, to count their legal moves, their special moves and their material.

A *baseline* is the rule set that another is compared with, as chess is for torpedo chess. A *special move*
is one that the baseline's rules forbid in the same position.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from daydream.game.games import Game, GeneratorGame, new_game
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import kernel, wide
from daydream.game.movegen.moves import CASTLES
from daydream.game.movegen.piece_codes import colour_of, kind_of
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record, pack
from daydream.game.notation import read_placement
from daydream.game.rules import WHITE, Rules
from daydream.util.errors import DaydreamError

_NO_SUCH_MOVE = -1  # No packed move is negative.


class ReplayStats(NamedTuple):
    """What was counted in one game, over the positions in which a move was played."""

    legal_moves: int  # summed over the positions
    special_moves: int  # among the moves that were played
    material_leads: np.ndarray  # [plies, piece types]: White's count of each piece, less Black's


def can_compare(rules: Rules, baseline: Rules) -> bool:
    """Tell whether every position of `rules` can be set up under `baseline` too, to find special moves."""
    return (
        rules.grid == baseline.grid
        and _piece_names(rules) == _piece_names(baseline)
        and _starting_kings(rules) == _starting_kings(baseline)
        and not rules.walls
    )


def _piece_names(rules: Rules) -> dict[str, str]:
    return {letter: piece.name for letter, piece in rules.pieces.items()}


def _starting_kings(rules: Rules) -> list[str]:
    """Return the symbols of the kings in the start position, which in chess are ["K", "k"]."""
    _, board = read_placement(rules.start_fen)
    king = rules.letter("king")
    return sorted(symbol for symbol in board if symbol.lower() == king)


def replay_games(rules: Rules, baseline: Rules, games: Sequence[Sequence[str]]) -> list[ReplayStats]:
    """Replay each game from its moves. `baseline` must pass `can_compare`, and may be `rules` itself."""
    if rules.backend.is_compiled and baseline.backend.is_compiled:
        return list(_replay_compiled(rules, baseline, games))
    return [replay_in_python(rules, baseline, moves) for moves in games]


def replay_in_python(rules: Rules, baseline: Rules, moves: Sequence[str]) -> ReplayStats:
    """Replay one game. This is far slower than the compiled code, but it works for any rule set."""
    game = new_game(rules)
    legal_moves = 0
    special_moves = 0
    material_leads = np.zeros((len(moves), len(rules.pieces)), np.int8)
    for ply, move in enumerate(moves):
        legal_moves += len(game.legal)
        board = game.board
        material_leads[ply] = [board.count(letter.upper()) - board.count(letter) for letter in rules.pieces]
        if baseline is not rules and move not in _set_up_under(baseline, game).legal:
            special_moves += 1
        game.push(move)
    return ReplayStats(legal_moves, special_moves, material_leads)


def _set_up_under(baseline: Rules, game: Game) -> Game:
    """Start a game of `baseline` from the current position of `game`."""
    placement = baseline.grid.placement(game.board)
    side, castling, en_passant = game.fen.split()[1:4]
    move_number = len(game.moves) // 2 + 1
    return new_game(baseline, fen=f"{placement} {side} {castling} {en_passant} 0 {move_number}")


def _replay_compiled(rules: Rules, baseline: Rules, games: Sequence[Sequence[str]]) -> Iterator[ReplayStats]:
    start = GeneratorGame(rules)
    baseline_tables = GeneratorGame(baseline).tables
    shared_rights = _shared_castling_rights(start.tables, baseline_tables)

    @cache
    def pack_uci(uci: str) -> int:
        move = rules.grid.parse(uci)
        return pack(rules, move) if move else _NO_SUCH_MOVE

    for moves in games:
        packed_moves = np.array([pack_uci(move) for move in moves], np.int32)
        material_leads = np.zeros((len(moves), len(rules.pieces)), np.int8)
        is_legal, legal_moves, special_moves = _replay_packed_moves(
            start.tables, baseline_tables, shared_rights, start.position, packed_moves, material_leads
        )
        if not is_legal:
            raise DaydreamError(
                f"A stored game is not legal {rules.name}. Delete the tier's balance/ folder."
            )
        yield ReplayStats(legal_moves, special_moves, material_leads)


def _shared_castling_rights(tables: Record, baseline_tables: Record) -> int:
    """Return a mask of the castling rights that move the king and the rook alike under both rule sets."""
    is_shared = (tables["castles"] == baseline_tables["castles"]).all(axis=1)  # for each of K, Q, k and q
    return sum(1 << right for right, shared in enumerate(is_shared) if shared)


@kernel
def _replay_packed_moves(
    tables: Record,
    baseline_tables: Record,
    shared_rights: int,
    start: Record,
    packed_moves: np.ndarray,
    material_leads: np.ndarray,
) -> tuple[bool, int, int]:
    """Replay one game, and fill in `material_leads`, which must hold zeros.

    Return whether every move was legal, the sum of the legal moves, and the number of special moves.
    """
    positions = np.empty(2, POSITION)
    positions[0] = start
    position = positions[0]
    baseline_position = positions[1]
    move_buffer = np.empty(MAX_MOVES, np.int32)
    legal_moves = 0
    special_moves = 0
    for ply in range(len(packed_moves)):
        _count_material_lead(tables, position, material_leads[ply])
        played = wide(packed_moves[ply])

        positions[1] = position  # This copies it into `baseline_position`.
        baseline_position.rights &= shared_rights
        move_count = generate(baseline_tables, baseline_position, move_buffer)
        if _find_move(move_buffer, move_count, played) == _NO_SUCH_MOVE:
            special_moves += 1

        move_count = generate(tables, position, move_buffer)
        move = _find_move(move_buffer, move_count, played)
        if move == _NO_SUCH_MOVE:
            return False, legal_moves, special_moves
        legal_moves += move_count
        play(tables, position, move)
    return True, legal_moves, special_moves


@kernel
def _count_material_lead(tables: Record, position: Record, leads: np.ndarray) -> None:
    """Add 1 to a piece type's entry in `leads` for each white piece, and take 1 away for each black one."""
    for square in range(tables.squares):
        # A piece's code is 2 × kind + colour. Kinds count from 1, so 0 is an empty square.
        piece_code = wide(position.board[square])
        if piece_code:
            kind = kind_of(piece_code)
            colour = colour_of(piece_code)
            leads[kind - 1] += 1 if colour == WHITE else -1


@kernel
def _find_move(moves: np.ndarray, move_count: int, wanted: int) -> int:
    """Return the first of `move_count` moves that matches `wanted`, or else `_NO_SUCH_MOVE`.

    `wanted` was packed from UCI, so it lacks the flag that the move generator sets on a castling.
    """
    for index in range(move_count):
        if (moves[index] & ~CASTLES) == wanted:
            return moves[index]
    return _NO_SUCH_MOVE
