import random

import chess
import pytest

from daydream.game.engine.uci import Engine
from daydream.game.games import EngineGame, GeneratorGame, IllegalMove, new_game
from daydream.game.movegen.generator import perft
from daydream.game.movegen.tables import build_position, build_tables
from daydream.game.rules import Backend
from daydream.game.variants.agreement import find_move_disagreement
from daydream.game.variants.definitions import (
    BUILT_IN,
    CHESS_WITH_OTHER_ENDINGS,
    OWN_OPTIONS,
    Definition,
    define,
    read_sections,
)
from daydream.game.variants.verification import verify
from daydream.util.paths import variant_files

SHIPPED = read_sections(variant_files()[0])
ENGINE_KNOWS = [
    name
    for name in [*BUILT_IN, *SHIPPED]
    if name
    and name not in CHESS_WITH_OTHER_ENDINGS
    and not OWN_OPTIONS.keys() & define(name, variant_files())["options"]
]

# The six chess positions are the Chess Programming Wiki's.
PERFT = [
    ("chess", None, 5, 4_865_609),
    ("chess", "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1", 4, 4_085_603),
    ("chess", "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1", 5, 674_624),
    ("chess", "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1", 4, 422_333),
    ("chess", "rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 4, 2_103_487),
    ("chess", "r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10", 4, 3_894_594),
    ("gardner", None, 4, 4_775),
    ("grand-12x10", None, 4, 44_887_795),
    ("no-castling", None, 3, 8902),
    ("no-castling-10", None, 3, 8902),
    ("pawn-one-square", None, 3, 2124),
    ("stalemate-win", None, 3, 8902),
    ("torpedo", None, 3, 9194),
    ("semi-torpedo", None, 3, 9054),
    ("pawn-back", None, 3, 9222),
    ("pawn-sideways", None, 3, 10022),
]


def count(rules, fen, depth):
    tables = build_tables(rules)
    return perft(tables, build_position(rules, tables, fen or rules.start_fen)[0], depth)


@pytest.mark.parametrize(("name", "fen", "depth", "nodes"), PERFT)
def test_published_perft(rules_of, name, fen, depth, nodes):
    assert count(rules_of(name), fen, depth) == nodes


@pytest.mark.parametrize(
    ("name", "fen"),
    [
        ("grand-12x10", "6k5/P10P/2P2r3P2/1P4p5/12/5Pp5/7p4/2p9/p9p1/R1Q3K4R w - - 0 1"),
        ("torpedo", "4k3/8/1P4p1/3p4/2P2P2/p7/8/4K3 w - - 0 1"),
        ("pawn-back", "4k3/2p4P/8/1P1p4/4p3/8/p2P4/4K3 w - - 0 1"),
        ("pawn-sideways", "4k3/2p4P/8/1P1p4/4p3/8/p2P4/4K3 w - - 0 1"),
        ("capablanca", "r4k3r/1c8/10/10/10/10/8A1/R4K3R w KQkq - 0 1"),
    ],
)
def test_promotion_en_passant_and_castling_match_the_engines_perft(rules_of, name, fen):
    rules = rules_of(name)
    with Engine(rules.definition) as engine:
        assert count(rules, fen, 4) == engine.perft(fen, 4)


@pytest.mark.parametrize("name", ENGINE_KNOWS)
def test_random_games_agree_with_the_engine(rules_of, name):
    rules = rules_of(name)
    assert rules.backend is not Backend.ENGINE
    with Engine(rules.definition) as engine:
        assert find_move_disagreement(rules, engine, plies=1200, seed=7) is None


def test_a_disagreement_is_noticed(rules_of):
    with Engine(rules_of("torpedo").definition) as engine:
        assert "disagree" in find_move_disagreement(rules_of("chess"), engine, plies=100)


def test_random_games_agree_with_python_chess(rules_of):
    choose = random.Random(1).choice
    endings = set()
    for _ in range(40):
        game = new_game(rules_of("chess"))
        board = chess.Board()
        while not (outcome := game.outcome()):
            assert game.legal == sorted(move.uci() for move in board.legal_moves)
            assert (game.fen, game.in_check) == (board.fen(en_passant="xfen"), board.is_check())
            assert not board.is_insufficient_material()
            game.push(choose(game.legal))
            board.push_uci(game.moves[-1])
        endings.add(outcome.ending)
        assert {
            "checkmate": board.is_checkmate() and outcome.result == board.result(),
            "stalemate": board.is_stalemate(),
            "repetition": board.is_repetition(3),
            "fifty_moves": board.is_fifty_moves(),
            "insufficient_material": board.is_insufficient_material(),
        }[outcome.ending]
    assert {"checkmate", "fifty_moves", "insufficient_material"} <= endings


def test_self_capture_agrees_with_python_chess_on_recoloured_boards(rules_of):
    """Taking an own piece is legal exactly if taking an enemy piece on that square would be."""
    choose = random.Random(2).choice
    own_captures = 0
    game = new_game(rules_of("self-capture"))
    for _ in range(250):
        board = chess.Board(game.fen)
        expected = {move.uci() for move in board.legal_moves}
        for square in chess.SquareSet(board.occupied_co[board.turn] & ~board.kings):
            other = board.copy()
            other.set_piece_at(square, chess.Piece(chess.KNIGHT, not board.turn))
            expected |= {move.uci() for move in other.legal_moves if move.to_square == square}
        own_captures += len(expected) - board.legal_moves.count()
        assert set(game.legal) == expected
        game.push(choose(game.legal))
        game = new_game(game.rules) if game.outcome() else game
    assert own_captures > 500


def test_castling_waits_for_move_eleven(rules_of):
    fen = "r3k2r/8/8/8/8/8/8/R3K2R {} KQkq - 0 {}"
    for side, move in (("w", "e1g1"), ("b", "e8c8")):
        assert move not in GeneratorGame(rules_of("no-castling-10"), fen.format(side, 10)).legal
        assert move in GeneratorGame(rules_of("no-castling-10"), fen.format(side, 11)).legal


def test_stalemate_wins_where_the_rules_say_so(rules_of):
    fen = "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1"
    assert GeneratorGame(rules_of("chess"), fen).outcome() == ("stalemate", "1/2-1/2")
    assert GeneratorGame(rules_of("stalemate-win"), fen).outcome() == ("stalemate", "1-0")
    assert GeneratorGame(rules_of("stalemate-win"), "7k/8/6K1/8/8/8/8/N7 b - - 0 1").outcome() is None


@pytest.mark.parametrize("on_engine", [False, True])
def test_threefold_repetition_ends_a_game(rules_of, on_engine):
    rules = rules_of("chess")
    shuffle = ["g1f3", "g8f6", "f3g1", "f6g8"] * 2
    with Engine(rules.definition) as engine:
        game = EngineGame(rules, engine) if on_engine else GeneratorGame(rules)
        assert game.extend(shuffle[:-1]).outcome() is None
        assert game.extend(shuffle[-1:]).outcome() == ("repetition", "1/2-1/2")


@pytest.mark.parametrize("move", ["a1a1", "e1h1", "e2e4q", "0000", ""])
def test_what_python_chess_would_let_through_is_illegal(rules_of, move):
    with pytest.raises(IllegalMove):
        GeneratorGame(rules_of("chess"), "4k3/8/8/8/8/8/4P3/4K2R w K - 0 1").push(move)


def test_an_invented_army_of_leapers_and_riders_runs_on_the_generator():
    options = {
        "maxRank": "9",
        "customPiece1": "z:ZmW",
        "customPiece2": "d:R2D",
        "castling": "false",
        "startFen": "rzdqkdzr/pppppppp/8/8/8/8/8/PPPPPPPP/RZDQKDZR w - - 0 1",
        "promotionRegionWhite": "*9",
        "doubleStepRegionBlack": "*8",
        "promotionPieceTypes": "zq",
    }
    assert verify(Definition(name="zoo", base="chess", options=options)).backend is not Backend.ENGINE


def test_rules_that_the_generator_cannot_express_run_on_the_engine(rules_of):
    assert rules_of("atomic").backend is Backend.ENGINE
    rules = rules_of("kingofthehill")
    assert rules.backend is Backend.MIXED
    game = new_game(rules).extend(["e2e3", "a7a6", "e1e2", "a6a5", "e2d3", "a5a4"])
    assert game.outcome() is None
    assert game.extend(["d3d4"]).outcome() == ("variant_end", "1-0")


@pytest.mark.parametrize(
    ("name", "file", "games"), [("gardner", "micro", 3835), ("grand-12x10", "grand", 1801)]
)
def test_every_reference_game_is_legal(rules_of, shared_data, name, file, games):
    lines = (shared_data / "reference" / f"{file}-games.txt").read_text().splitlines()
    assert len([new_game(rules_of(name)).extend(line.split()) for line in lines]) == games
