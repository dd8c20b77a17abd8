import sys

import chess
import chess.engine
import pytest

import daydream
from daydream.corpus.schema import read_games
from daydream.game.games import new_game
from daydream.views.knobs import Knobs
from daydream.views.uci import serve_uci

ENDGAME = "8/5k2/8/8/8/2K5/4R3/8 w - - 0 1"


@pytest.fixture
def talk(built):
    def send(tier, *lines):
        said = []
        serve_uci(daydream.load(built(tier)), Knobs(seed=1), lines, said.append)
        return said

    return send


def test_python_chess_plays_it(built):
    command = [
        sys.executable,
        "-c",
        "from daydream.cli import main; main()",
        "uci",
        str(built("regular") / "model"),
    ]
    limit, board, notes = chess.engine.Limit(depth=1), chess.Board(), []
    with chess.engine.SimpleEngine.popen_uci(command, timeout=120) as engine:
        engine.configure({"Dreaminess": 0.9, "Seed": 3})
        while len(board.move_stack) < 30 and not board.is_game_over():
            played = engine.play(board, limit, info=chess.engine.INFO_ALL)
            assert played.move in board.legal_moves
            board.push(played.move)
            notes.append(played.info.get("string", ""))
        assert any(note.startswith(("near-miss", "forced")) for note in notes)

        played = engine.play(chess.Board(ENDGAME), limit, info=chess.engine.INFO_ALL)
        assert played.move in chess.Board(ENDGAME).legal_moves
        assert "no moves from the start" in played.info["string"]

        wanted = [chess.Move.from_uci("h2h3")]
        assert engine.play(chess.Board(), limit, root_moves=wanted).move == wanted[0]
        with engine.analysis(chess.Board()) as analysis:
            analysis.stop()
            assert analysis.wait().move in chess.Board().legal_moves


@pytest.mark.parametrize("tier", ["micro", "grand", "micro-reference"])
def test_the_start_position_as_a_fen_is_a_history(talk, built, tier):
    game = new_game(daydream.load(built(tier)).rules)
    game.push(game.legal[0])
    starts = ["startpos", f"fen {game.rules.start_fen}"]
    said = [
        talk(tier, "setoption name dreaminess value 1", f"position {at} moves {game.moves[0]}", *["go"] * 5)
        for at in starts
    ]
    assert said[0] == said[1]
    assert any(line.startswith("info string near-miss ") for line in said[0])
    assert said[0][-1].removeprefix("bestmove ") in game.legal


def test_an_endless_search_answers_only_when_stopped(talk):
    said = [line.split()[0] for line in talk("micro", "go infinite", "isready", "stop", "stop", "quit", "go")]
    assert [word for word in said if word != "info"] == ["readyok", "bestmove"]


@pytest.mark.parametrize(
    ("line", "words", "answered"),
    [
        ("setoption name Dreamyness value 1", 'Did you mean "Dreaminess"', True),
        ("setoption name Dreaminess value 50", "from 0 to 1", True),
        ("setoption name Temperature value nan", "0 or more", True),
        ("setoption name SoftCap value soft", "Give a number", True),
        ("setoption name ResampleCap value 0", "from 1 to 1000", True),
        ("setoption name UCI_Variant value atomic", "plays only chess", True),
        ("hello", "not a UCI command", True),
        ("position startpos moves e2e5", '"e2e5" is not legal at ply 0', False),
        ("position startpos moves f2f3 e7e5 g2g4 d8h4", "game is over", False),
        ("position fen 8/8/8/8/8/8/8/8 w - - 0 1", "not a position of chess", False),
        ("position fen rnbqk/ppppp/5/PPPPP/RNBQK w - - 0 1", "not a position of chess", False),
        (f"position fen {ENDGAME[:-1]}x", "not a position of chess", False),
        ("position", "not a position of chess", False),
    ],
)
def test_bad_input_is_explained_and_a_search_still_ends(talk, line, words, answered):
    said = talk("regular", line, "go")
    assert said[0].startswith("info string ")
    assert words in said[0]
    assert said[-1].startswith("bestmove ")
    assert (said[-1] != "bestmove (none)") == answered


def test_forgetting_is_an_option_of_a_board_model_alone(talk, built):
    moves, _ = max(read_games(built("micro") / "corpus.parquet", "train", 9), key=lambda game: len(game[0]))
    lines = [
        "uci",
        "setoption name Forgetting value 1",
        f"position startpos moves {' '.join(moves[:14])}",
        *["go"] * 20,
    ]
    said = "\n".join(talk("micro", *lines))
    assert ("option name Forgetting" in said, "; it remembers the" in said) == (True, True)
    said = "\n".join(talk("micro-reference", *lines[:4]))
    assert ("option name Forgetting" in said, "Only a board model" in said, "bestmove" in said) == (
        False,
        True,
        True,
    )
