"""SAN, import and export where the rules are not those of chess, against pyffish and python-chess."""

import io
import random
from functools import cache

import chess.pgn
import chess.variant
import pyffish
import pytest

from daydream.game import san
from daydream.game.games import new_game
from daydream.game.pgn import write_game
from daydream.game.variants.definitions import Definition, to_ini
from daydream.game.variants.verification import verify

from support.sample_games import moves_of, random_variant_game

# For the engine's name of a variant: the name in Lichess's PGN, then those in its JSON and on Chess.com.
SITE_NAMES = {
    "3check": ["Three-check", "threeCheck", "3-Check", "Three Check"],
    "kingofthehill": ["King of the Hill", "kingOfTheHill", "KOTH"],
    "racingkings": ["Racing Kings", "racingKings"],
    "atomic": ["Atomic", "Atomic Chess"],
    "antichess": ["Antichess"],
    "horde": ["Horde"],
}
MIDDLE_RANKS = "pppppppp/8/8/8/8/PPPPPPPP"
# These rule sets differ from chess in how castling looks.
CUSTOM_OPTIONS = {
    "king-on-d": {"startFen": f"r2k3r/{MIDDLE_RANKS}/R2K3R w KQkq - 0 1"},
    "king-stays": {"startFen": f"r5kr/{MIDDLE_RANKS}/R5KR w KQkq - 0 1"},
    "rook-stays": {"startFen": f"3rkr2/{MIDDLE_RANKS}/3RKR2 w KQkq - 0 1"},
    "leaping-king": {"startFen": f"r3k2r/{MIDDLE_RANKS}/R3K2R w KQkq - 0 1", "king": "k:KD"},
    "walled": {"startFen": "r3k2r/pppppppp/8/2*2*2/2*2*2/8/PPPPPPPP/R3K2R w KQkq - 0 20"},
}


@cache
def custom_rules(name):
    """Return one of CUSTOM_OPTIONS as a rule set, and teach it to pyffish."""
    definition = Definition(name=name, base="chess", options=CUSTOM_OPTIONS[name])
    pyffish.load_variant_config(to_ini(definition))
    return verify(definition)


def python_chess_game(name, seed):
    """Return python-chess's board after random moves that favour castling, en passant and checks."""
    generator = random.Random(seed)
    lichess_name = SITE_NAMES[name][0]
    board = chess.variant.find_variant(lichess_name)()
    while len(board.move_stack) < 120 and not board.is_game_over():
        legal = list(board.legal_moves)
        rare = [move for move in legal if board.is_castling(move) or board.is_en_passant(move)]
        checks = [move for move in legal if board.gives_check(move)]
        board.push(generator.choice(rare or legal + 5 * checks))
    return board


@pytest.mark.parametrize("name", SITE_NAMES)
def test_lichess_variants_are_read_and_written_as_python_chess_does(rules_of, import_content, name):
    # Each spelling of the variant gets a game. One more game keeps the spelling of python-chess.
    boards = [python_chess_game(name, seed) for seed in range(len(SITE_NAMES[name]) + 1)]
    games = [[move.uci() for move in board.move_stack] for board in boards]
    their_games = [chess.pgn.Game.from_board(board) for board in boards]
    for their_game, spelling in zip(their_games, SITE_NAMES[name], strict=False):
        their_game.headers["Variant"] = spelling
    their_pgn = "\n\n".join(map(str, their_games))
    rows, report = import_content(their_pgn + '\n\n[Variant "Standard"]\n1. e4 *', name)
    assert moves_of(rows) == games
    assert report.skipped == {"another variant": 1}

    for board, moves, their_game in zip(boards, games, their_games, strict=True):
        our_pgn = write_game(rules_of(name), moves, board.result(), {})
        read_by_them = chess.pgn.read_game(io.StringIO(our_pgn))
        assert read_by_them.errors == []
        assert read_by_them.end().board().fen() == board.fen()
        assert moves_of(import_content(our_pgn, name)[0]) == [moves]
        # python-chess marks every win as a mate, and the engine only one that gives check.
        our_san = san.to_san(rules_of(name), moves)
        assert our_san[:-1] == [node.san() for node in their_game.mainline()][:-1]
        assert our_san[-1].rstrip("+#") == their_game.end().san().rstrip("+#")


def test_a_game_may_not_go_on_past_an_ending_that_only_the_engine_knows(import_content):
    won = "1. e3 a6 2. Ke2 ! a5 3. Kd3 a4 4. Kd4"
    rows, report = import_content(f"{won} a3 *\n{won}", "kingofthehill")
    assert [len(moves) for moves in moves_of(rows)] == [7]
    assert report.skipped == {"illegal move": 1}
    assert '"a3" is not legal at ply 8' in report.examples[0]


def test_the_start_position_of_three_check_includes_its_count_of_checks(import_content):
    start = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -"
    ends = ["3+3 0 1", "0 1 +0+0", "0 1", "1+3 0 1", "0 1 +2+0"]
    rows, report = import_content("".join(f'[FEN "{start} {end}"]\n1. e4 *\n\n' for end in ends), "3check")
    assert len(rows) == 3
    assert report.skipped == {"set-up position": 2}


@pytest.mark.parametrize("name", CUSTOM_OPTIONS)
def test_san_agrees_with_pyffish_for_every_first_move_and_in_a_game(import_content, name):
    rules = custom_rules(name)
    games = [[move] for move in new_game(rules).legal]
    games.append(random_variant_game(rules, seed=1, plies=60))
    our_san = [san.to_san(rules, moves) for moves in games]
    assert our_san == [pyffish.get_san_moves(name, rules.start_fen, moves) for moves in games]
    assert ["O-O"] in our_san
    rows, _ = import_content("".join(write_game(rules, moves, "*", {}) for moves in games), rules)
    assert moves_of(rows) == games


def test_castling_is_stored_as_the_engine_spells_it(import_content):
    rows, _ = import_content("d1c1\nKc1\nd1a1\nO-O-O\nd1g1\nd1h1\nO-O\n", custom_rules("king-on-d"))
    assert [row["moves"][0] for row in rows] == ["d1c1"] * 2 + ["d1a1"] * 2 + ["d1g1"] * 3


def test_moves_are_numbered_from_the_move_number_of_the_start_position():
    assert "\n20. e4 e5 21. O-O *" in write_game(custom_rules("walled"), ["e2e4", "e7e5", "e1g1"], "*", {})


def test_only_en_passant_takes_on_an_empty_square(rules_of, import_content):
    rules = rules_of("berolina")
    opening = ["e2c4", "h7g6", "c4d5", "e7c5"]
    assert san.to_san(rules, [*opening, "d5e6"])[-1] == "de6"
    moves = [*opening, "d5d6"]
    assert san.to_san(rules, moves) == ["ec4", "hg6", "cd5", "ec5", "dxd6"]
    their_san = pyffish.get_san_moves("berolina", rules.start_fen, moves)
    assert moves_of(import_content(" ".join(their_san), rules)[0]) == [moves]


def test_xiangqis_own_letters_are_read(import_content):
    assert moves_of(import_content("Hc3 Ege8 Ng3", "xiangqi")[0]) == [["b1c3", "g10e8", "h1g3"]]
