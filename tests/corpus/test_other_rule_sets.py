"""SAN, import and export where the rules are not those of chess, against pyffish and python-chess."""

import io
import random
from dataclasses import asdict
from functools import cache

import chess.pgn
import chess.variant
import pyffish
import pytest
from click.testing import CliRunner

from daydream.cli.ingest import ingest
from daydream.corpus.standard import CHESS
from daydream.game import san
from daydream.game.games import new_game
from daydream.game.pgn import write_game
from daydream.game.variants.definitions import Definition, to_ini
from daydream.game.variants.verification import verify

from support.sample_games import moves_of

# The engine's name, then Lichess's in PGN, and others that its JSON and Chess.com use.
SITES = {
    "3check": ["Three-check", "threeCheck", "3-Check", "Three Check"],
    "kingofthehill": ["King of the Hill", "kingOfTheHill", "KOTH"],
    "racingkings": ["Racing Kings", "racingKings"],
    "atomic": ["Atomic", "Atomic Chess"],
    "antichess": ["Antichess"],
    "horde": ["Horde"],
}
BARE = "pppppppp/8/8/8/8/PPPPPPPP"
OWN = {
    "king-on-d": {"startFen": f"r2k3r/{BARE}/R2K3R w KQkq - 0 1"},
    "king-stays": {"startFen": f"r5kr/{BARE}/R5KR w KQkq - 0 1"},
    "rook-stays": {"startFen": f"3rkr2/{BARE}/3RKR2 w KQkq - 0 1"},
    "leaping-king": {"startFen": f"r3k2r/{BARE}/R3K2R w KQkq - 0 1", "king": "k:KD"},
    "walled": {"startFen": "r3k2r/pppppppp/8/2*2*2/2*2*2/8/PPPPPPPP/R3K2R w KQkq - 0 20"},
}


@cache
def own_rules(name):
    definition = Definition(name=name, base="chess", options=OWN[name])
    pyffish.load_variant_config(to_ini(definition))
    return verify(definition)


def their_game(name, seed):
    """Random moves that favour castling, en passant and checks."""
    choose, board = random.Random(seed).choice, chess.variant.find_variant(SITES[name][0])()
    while len(board.move_stack) < 120 and not board.is_game_over():
        legal = list(board.legal_moves)
        rare = [move for move in legal if board.is_castling(move) or board.is_en_passant(move)]
        board.push(choose(rare or legal + 5 * [move for move in legal if board.gives_check(move)]))
    return board


@pytest.mark.parametrize("name", SITES)
def test_lichesss_variants_go_both_ways_with_python_chess(rules_of, read_back, name):
    boards = [their_game(name, seed) for seed in range(len(SITES[name]) + 1)]
    games = [[move.uci() for move in board.move_stack] for board in boards]
    theirs = [chess.pgn.Game.from_board(board) for board in boards]
    for game, spelling in zip(theirs, SITES[name], strict=False):
        game.headers["Variant"] = spelling
    rows, report = read_back("\n\n".join(map(str, theirs)) + '\n\n[Variant "Standard"]\n1. e4 *', name)
    assert (moves_of(rows), report.skipped) == (games, {"another variant": 1})
    for board, moves, their in zip(boards, games, theirs, strict=True):
        text = write_game(rules_of(name), moves, board.result(), {})
        ours = chess.pgn.read_game(io.StringIO(text))
        assert (ours.errors, ours.end().board().fen()) == ([], board.fen())
        assert moves_of(read_back(text, name)[0]) == [moves]
        # python-chess marks every win as a mate, and the engine only one that gives check.
        spelt = san.to_san(rules_of(name), moves)
        assert spelt[:-1] == [node.san() for node in their.mainline()][:-1]
        assert spelt[-1].rstrip("+#") == their.end().san().rstrip("+#")


def test_a_game_may_not_go_on_past_an_ending_that_only_the_engine_knows(read_back):
    won = "1. e3 a6 2. Ke2 ! a5 3. Kd3 a4 4. Kd4"
    rows, report = read_back(f"{won} a3 *\n{won}", "kingofthehill")
    assert ([len(moves) for moves in moves_of(rows)], report.skipped) == ([7], {"illegal move": 1})
    assert '"a3" is not legal at ply 8' in report.examples[0]


def test_three_checks_start_position_includes_its_count(read_back):
    start = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -"
    ends = ["3+3 0 1", "0 1 +0+0", "0 1", "1+3 0 1", "0 1 +2+0"]
    rows, report = read_back("".join(f'[FEN "{start} {end}"]\n1. e4 *\n\n' for end in ends), "3check")
    assert (len(rows), report.skipped) == (3, {"set-up position": 2})


@pytest.mark.parametrize("name", OWN)
def test_san_is_pyffishs_for_every_first_move_and_in_a_game(read_back, name):
    rules, choose = own_rules(name), random.Random(1).choice
    game = new_game(rules)
    games = [[move] for move in game.legal]
    while len(game.moves) < 60 and game.legal:
        game.push(choose(game.legal))
    games.append(game.moves)
    spelt = [san.to_san(rules, moves) for moves in games]
    assert spelt == [pyffish.get_san_moves(name, rules.start_fen, moves) for moves in games]
    assert ["O-O"] in spelt
    assert (
        moves_of(read_back("".join(write_game(rules, moves, "*", {}) for moves in games), rules)[0]) == games
    )


def test_castling_is_stored_as_the_engine_spells_it(read_back):
    rows, _ = read_back("d1c1\nKc1\nd1a1\nO-O-O\nd1g1\nd1h1\nO-O\n", own_rules("king-on-d"))
    assert [row["moves"][0] for row in rows] == ["d1c1"] * 2 + ["d1a1"] * 2 + ["d1g1"] * 3


def test_moves_are_numbered_from_the_start_positions_number():
    assert "\n20. e4 e5 21. O-O *" in write_game(own_rules("walled"), ["e2e4", "e7e5", "e1g1"], "*", {})


def test_only_en_passant_takes_on_an_empty_square(rules_of, read_back):
    rules = rules_of("berolina")
    opening = ["e2c4", "h7g6", "c4d5", "e7c5"]
    assert san.to_san(rules, [*opening, "d5e6"])[-1] == "de6"
    moves = [*opening, "d5d6"]
    assert san.to_san(rules, moves) == ["ec4", "hg6", "cd5", "ec5", "dxd6"]
    theirs = pyffish.get_san_moves("berolina", rules.start_fen, moves)
    assert moves_of(read_back(" ".join(theirs), rules)[0]) == [moves]


def test_xiangqis_own_letters_are_read(read_back):
    assert moves_of(read_back("Hc3 Ege8 Ng3", "xiangqi")[0]) == [["b1c3", "g10e8", "h1g3"]]


def test_the_chess_that_needs_no_engine_is_the_chess_that_the_engine_passes(rules_of):
    assert asdict(CHESS) == asdict(rules_of("chess"))


@pytest.mark.parametrize("name", ["chess", "atomic"])
def test_an_import_uses_the_configured_engine(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").mkdir()
    (tmp_path / "config" / "config.yaml").write_text("engine: {path: ./my-engine}")
    (tmp_path / "games.pgn").write_text("1. e4 *")
    done = CliRunner().invoke(ingest, ["games.pgn", "--rules", name, "-o", "out.parquet"])
    assert 'engine.path: "./my-engine" is not a program' in str(done.exception)
