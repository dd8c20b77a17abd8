"""Rule sets as designers write them."""

import json
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import chess
import pytest

import daydream
from daydream import DaydreamError
from daydream.game.engine.process import engine_command
from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.rules import Backend, Rules
from daydream.game.variants.agreement import find_move_disagreement
from daydream.game.variants.definitions import Definition, define
from daydream.game.variants.verification import load_rules
from daydream.settings.loading import configured_engine

START = "{}/pppppppp/8/8/8/8/PPPPPPPP/{} w KQkq - 0 1"


def on_back_rank(rank):
    fen = START.format(rank, rank.upper())
    return Rules(Definition(name="mine", base="chess", options={"startFen": fen}), fen, Backend.GENERATOR)


def test_castling_is_the_engines_where_it_looks_like_a_kings_step(written_rules):
    rules = written_rules(f"[mine:chess]\nstartFen = {START.format('rnqkbbnr', 'RNQKBBNR')}")
    game = new_game(rules).extend(["b1c3", "b8c6", "d2d3", "d7d6", "c1e3", "c8e6"])
    assert game.copy().extend(["d1c1"]).board[:4] == "R.K."
    assert game.extend(["d1a1"]).board[:4] == "..KR"


@pytest.mark.slow
def test_the_generator_is_trusted_on_a_shuffled_back_rank_only_if_it_castles_rightly():
    """Each placement of a king between its rooks. The oracle is python-chess's Chess960."""
    shuffled = {}
    for number in random.Random(0).sample(range(960), 960):
        rank = chess.Board.from_chess960_pos(number).board_fen()[:8]
        shuffled.setdefault((rank.index("r"), rank.index("k"), rank.rindex("r")), rank)
    assert len(shuffled) == 56
    trusted = set()
    with Engine(Definition(name="chess", base="chess", options={})) as engine:
        for (left, king, right), rank in shuffled.items():
            if find_move_disagreement(on_back_rank(rank), engine, plies=0) is None:
                trusted.add((left, king, right))
    # From the b-, d- or f-file castling is a king's step.
    assert (0, 4, 7) in trusted
    assert not any(king in (1, 3, 5) and left != 2 and right != 6 for left, king, right in trusted)
    choose = random.Random(1).choice
    castled = 0
    for left, king, right in trusted:
        rank = "".join("k" if file == king else "r" if file in (left, right) else "." for file in range(8))
        rules = on_back_rank(re.sub(r"\.+", lambda gap: str(len(gap[0])), rank))
        for _ in range(15):
            game = new_game(rules)
            board = chess.Board(rules.start_fen, chess960=True)
            while game.legal and len(game.moves) < 12:
                ours = {rules.grid.placement(game.copy().extend([move]).board): move for move in game.legal}
                theirs = {}
                for move in list(board.legal_moves):
                    board.push(move)
                    theirs[board.board_fen()] = move
                    board.pop()
                assert ours.keys() == theirs.keys()
                after = choose(sorted(ours))
                castled += board.is_castling(theirs[after])
                game.push(ours[after])
                board.push(theirs[after])
    assert castled > 10


@pytest.mark.parametrize(
    "option",
    [
        "castlingQueensideFile = b",
        "enPassantRegion = -",
        "promotionPieceTypes = q",
        "promotionLimit = q:1",
        "mandatoryPawnPromotion = false",
        "nMoveRuleTypes = -",
    ],
)
def test_the_agreement_check_reaches_a_rare_rule_with_no_random_game(rules_of, tmp_path, option):
    (tmp_path / "v.ini").write_text(f"[mine:chess]\n{option}")
    with Engine(define("mine", [tmp_path / "v.ini"])) as engine:
        assert "disagree" in find_move_disagreement(rules_of("chess"), engine, plies=0)


def test_a_fen_that_is_only_a_board_has_white_to_move(written_rules):
    rules = written_rules("[mine:gardner]\nstartFen = rnbqk/ppppp/5/PPPPP/RNBQK")
    assert rules.start_fen == "rnbqk/ppppp/5/PPPPP/RNBQK w - - 0 1"


def test_walls_stand_in_the_way(written_rules):
    rules = written_rules(
        "[mine:chess]\nstartFen = rnbqkbnr/pppppppp/8/8/2*5/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
    )
    assert {"c2c3", "c2c4", "d2d4"} - set(new_game(rules).legal) == {"c2c4"}
    assert daydream.boards([["d2d4"]], rules)[0][1].split("/")[4] == "2*P4"


def test_a_section_with_no_parent_has_only_its_own_pieces(written_rules):
    rules = written_rules(
        "[mine]\nking = k\nrook = r\ncastling = false\nstartFen = kr6/8/8/8/8/8/8/6RK w - - 0 1"
    )
    assert (list(rules.pieces), rules.promotions, rules.backend) == (["k", "r"], "", Backend.GENERATOR)
    with pytest.raises(DaydreamError, match=r"no parent, and so no pieces.*\[mine:chess\]"):
        written_rules("[mine]\ndoubleStep = false")


@pytest.mark.parametrize(
    "bad",
    [
        "[bad:chess]\ncastling = true\ncastling = false",
        "[bad:chess\ndoubleStep = false",
        "[bad:chess]\nwhat",
        "[bad:chess]\n[bad:chess]",
    ],
)
def test_only_a_section_in_use_can_stop_a_command(tmp_path, bad):
    ini = tmp_path / "variants.ini"
    ini.write_text(f"[good:chess]\nnFoldRule = 4\n{bad}\n[heir:bad]\n")
    assert define("good", [ini])["options"] == {"nFoldRule": "4"}
    with pytest.raises(DaydreamError, match=r"variants.ini, line \d"):
        define("heir", [ini])


def test_a_childs_option_overrules_its_parents_narrower_one(written_rules):
    rules = written_rules(
        "[first:chess]\npromotionPieceTypesWhite = n\n[mine:first]\npromotionPieceTypes = r"
    )
    assert [move for move in new_game(rules, fen="7k/P7/8/8/8/8/8/K7 w - - 0 1").legal if move[1] == "7"] == [
        "a7a8r"
    ]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("shoshogi", "as shogi does"),
        ("crazyhouse", "drops"),
        ("duck", "places a wall"),
        ("seirawan", "drops"),
    ],
)
def test_what_a_dreamer_cannot_spell_is_refused_with_its_cause(name, cause):
    with pytest.raises(DaydreamError, match=cause):
        load_rules(name)


def test_pieces_have_names(rules_of, written_rules):
    def names(rules):
        return {letter: piece.name for letter, piece in rules.pieces.items()}

    assert names(rules_of("makruk")) == {
        "k": "king",
        "m": "fers",
        "n": "knight",
        "p": "pawn",
        "r": "rook",
        "s": "silver",
    }
    pieces = "customPiece1 = c:C\ncustomPiece2 = z:ZmW\ncustomPiece3 = e:WA\ncustomPiece4 = h:N\n"
    found = names(written_rules(f"[mine:chess]\n{pieces}daydream.pieceNames = e:waffle"))
    assert [found[letter] for letter in "czehn"] == ["camel", "zebra-wazir", "waffle", "knight H", "knight"]
    for wrong, words in [("x:yak", "no piece"), ("c:king", "six names"), ("camel", "a letter and a word")]:
        with pytest.raises(DaydreamError, match=words):
            written_rules(f"[mine:chess]\n{pieces}daydream.pieceNames = {wrong}")


@pytest.mark.parametrize(("base", "letters"), [("makruk", "bkmnpqrs"), ("kingofthehill", "bknpqr")])
def test_a_rule_set_of_format_1_keeps_the_letters_that_its_model_has_room_for(
    rules_of, tmp_path, base, letters
):
    definition = {"name": base, "base": base, "options": {}}
    stored = {
        "format": 1,
        "definition": definition,
        "start_fen": rules_of(base).start_fen,
        "served_by": "engine",
    }
    (tmp_path / "rules.json").write_text(json.dumps(stored))
    rules = Rules.read(tmp_path / "rules.json")
    assert ("".join(rules.pieces), rules.promotions, rules.piece_type_count) == (
        letters,
        letters,
        len(letters),
    )
    assert not rules.labelled
    assert new_game(rules).legal == new_game(rules_of(base)).legal


def configure_engine(folder, reader):
    """The real engine as `engine.path`, with its input passed through the command `reader`."""
    launcher = engine_command(None)
    binary = folder / "engine"
    binary.write_text(
        f"#!/bin/bash\nexec {sys.executable} {launcher[3]} $PPID library {launcher[-1]} < <({reader})\n"
    )
    binary.chmod(0o755)
    (folder / "config").mkdir()
    (folder / "config" / "config.yaml").write_text(f"engine: {{path: {binary}}}")


def test_a_rule_sets_games_ask_the_engine_that_it_was_loaded_with(tmp_path, monkeypatch):
    configure_engine(tmp_path, f"tee -a {tmp_path / 'asked'}")
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(1) as request:  # a server's thread, which the shared engine must outlive
        game = request.submit(new_game, load_rules("atomic", configured_engine())).result()
    assert game.extend(["h2h4", "a7a5", "h4h5"]).outcome() is None
    game.engine.new_game()
    asked = (tmp_path / "asked").read_text()
    assert "moves h4h5" in asked
    assert "usermove a7a5" in asked


def test_a_binary_that_cannot_tell_a_repetition_is_refused(tmp_path, monkeypatch):
    configure_engine(tmp_path, "grep --line-buffered -v usermove")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DaydreamError, match=r"engine.path: .* is too old: it cannot tell a repetition"):
        daydream.boards([["e2e4"]], "chess")


def test_a_model_that_needs_no_engine_opens_beside_another_programs_config(tmp_path, monkeypatch):
    (tmp_path / "config").mkdir()
    (tmp_path / "config" / "config.yaml").write_text("engine: pytorch")
    monkeypatch.chdir(tmp_path)
    assert daydream.load("micro").rules.name == "gardner"
