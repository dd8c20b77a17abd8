"""Games are taken as people hold them. python-chess is the oracle."""

import io

import chess
import chess.pgn
import numpy as np
import pytest

import daydream
from daydream.game.given_games import read_game, read_game_list

SAN = [
    "e4",
    "d5",
    "exd5",
    "Nf6",
    "Bb5+",
    "c6",
    "dxc6",
    "Qb6",
    "cxb7+",
    "Kd8",
    "bxa8=N",
    "e5",
    "Nf3",
    "e4",
    "O-O",
]
PGN = """\ufeff[Event "The \\"Open\\""]\r
[White "A (B)"]\r
\r
1. e4 { [%clk 0:03:00] (best) ; } 1... d5!? (1... e5 2. Nf3 (2. f4 exf4) Nc6)\r
2. exd5 $1 Nf6 3. Bb5+ c6 ; or Bd7 {\r
4. dxc6 Qb6 5. cxb7+ Kd8 6. bxa8=N e5 7. Nf3 e4 8. 0-0 1-0\r
"""
EN_PASSANT = "rnbqkbnr/ppp1p1pp/8/3pPp2/8/8/PPPP1PPP/RNBQKBNR w KQkq f6 0 3"


def board_after(moves, **options):
    board = chess.Board(**options)
    for move in moves:
        board.push_san(move)
    return board


BOARD = board_after(SAN)
UCI = [move.uci() for move in BOARD.move_stack]
FORMS = {
    "uci": UCI,
    "uci text": " ".join(UCI),
    "san": SAN,
    "mixed": [*UCI[:3], *SAN[3:]],
    "tuple": tuple(SAN),
    "array": np.array(UCI),
    "movetext": chess.Board().variation_san(BOARD.move_stack),
    "pgn": PGN,
    "moves": BOARD.move_stack,
    "board": BOARD,
    "board of chess960": board_after(SAN, chess960=True),
    "game": chess.pgn.read_game(io.StringIO(PGN)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_game_gives_the_same_moves(rules_of, form):
    assert read_game(rules_of("chess"), FORMS[form]) == (UCI, None, 0)


def test_moves_in_uci_need_not_be_legal(rules_of):
    assert read_game(rules_of("chess"), "e2e5 a1a1").moves == ["e2e5", "a1a1"]


def test_san_is_read_on_any_board(rules_of):
    assert read_game(rules_of("grand-12x10"), "1. f5 f6").moves[0] == "f3f5"


@pytest.mark.parametrize(
    "given",
    [
        {"games": [["exf6", "Nxf6"]], "fen": EN_PASSANT},
        {"games": [f'[FEN "{EN_PASSANT}"] 3. exf6 Nxf6']},
        {"games": [board_after(["exf6", "Nxf6"], fen=EN_PASSANT)]},
        {"games": [board_after(["exf6", "Nxf6"], fen=EN_PASSANT)], "fen": EN_PASSANT},
    ],
)
def test_a_game_may_start_from_a_set_up_position(given):
    expected = [board_after(["exf6", "Nxf6"][:ply], fen=EN_PASSANT).board_fen() for ply in range(3)]
    assert daydream.boards(**given) == [expected]


@pytest.mark.parametrize(
    ("game", "fen", "message"),
    [
        (None, None, "None is no list of moves"),
        (5, None, "5 is no list of moves"),
        (b"e4", None, "no list of moves"),
        ([1, 2], None, "1 is no move"),
        ([["e4"]], None, "is no move"),
        ("1. e4 e4", None, '"e4" is illegal at ply 1'),
        ("1. Nf3 a6 2. d3 a5 3. Nd2", None, '"Nd2" is ambiguous at ply 4'),
        ("1. e4 e5 1-0 1. d4", None, '"1-0" is no move'),
        ("1. e4 (1. d4 e5", None, "is no move"),
        ([chess.Move.null()], None, '"0000" is no move'),
        (chess.pgn.read_game(io.StringIO("1. e4 e5 2. Ke3")), None, "could not read all"),
        (EN_PASSANT, None, "is a FEN"),
        ([], "8/8 w", "not a position of chess"),
        ([], "", "not a position of chess"),
        ([], 3, "Give a FEN as text"),
        (chess.Board(), EN_PASSANT, "another position than fen"),
    ],
)
def test_a_bad_game_is_refused_with_its_cause(rules_of, game, fen, message):
    with pytest.raises(daydream.DaydreamError, match=message):
        read_game(rules_of("chess"), game, fen)


def test_a_chess_board_is_no_game_of_another_board(rules_of):
    with pytest.raises(daydream.DaydreamError, match="not a position of gardner: its board is 8x8"):
        read_game(rules_of("gardner"), chess.Board())


@pytest.mark.parametrize("form", FORMS)
def test_one_game_is_not_taken_for_many(rules_of, form):
    with pytest.raises(daydream.DaydreamError, match="That is one game"):
        read_game_list(rules_of("chess"), FORMS[form])
