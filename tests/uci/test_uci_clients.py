"""The shipped Regular as a process, under clients that people use."""

import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import chess
import chess.engine
import chess.pgn
import pytest

from daydream.util.paths import cache_folder

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "daydream", "uci", "regular"]
# The `uci_options` of lichess-bot's config.yml.default.
STOCK = {"Move Overhead": 100, "Threads": 4, "Hash": 512, "SyzygyPath": "./syzygy/", "UCI_ShowWDL": True}
BLACK_TO_MOVE = "r1bqk2r/pppp1ppp/2n2n2/2b1p3/2B1P3/2PP1N2/PP3PPP/RNBQK2R b KQkq - 0 5"
ANY = chess.engine.Limit(depth=1)


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    with chess.engine.SimpleEngine.popen_uci(
        COMMAND, timeout=120, cwd=tmp_path_factory.mktemp("bot")
    ) as engine:
        yield engine


@pytest.fixture
def engine(process):
    process.configure({"Seed": 3, "Dreaminess": "none"})
    return process


def test_it_plays_a_game_with_lichess_bots_stock_options(engine):
    engine.configure(STOCK)
    assert "board model" in engine.options["UCI_EngineAbout"].default
    clock = chess.engine.Limit(white_clock=10, black_clock=10, white_inc=0.1, black_inc=0.1)
    board = chess.Board()
    while len(board.move_stack) < 60 and not board.is_game_over():
        played = engine.play(board, clock, info=chess.engine.INFO_ALL, ponder=True)
        assert played.move in board.legal_moves
        assert played.info["pv"] == [played.move]
        assert played.info["score"].turn == board.turn
        board.push(played.move)


def test_near_misses_reach_the_client(engine):
    engine.configure({"Dreaminess": 1})
    played = engine.play(chess.Board(BLACK_TO_MOVE), ANY, info=chess.engine.INFO_ALL)
    assert played.move in chess.Board(BLACK_TO_MOVE).legal_moves
    assert played.info["string"].startswith(("near-miss", "forced"))


def test_root_moves_and_an_analysis(engine):
    wanted = [chess.Move.from_uci("h2h3")]
    assert engine.play(chess.Board(), ANY, root_moves=wanted).move == wanted[0]
    with engine.analysis(chess.Board()) as analysis:
        analysis.stop()
        assert analysis.wait().move in chess.Board().legal_moves


def test_uci_is_answered_with_no_torch_and_the_same_defaults_each_time():
    starts = [
        subprocess.run(
            [sys.executable, "-X", "importtime", *COMMAND[1:]],
            input="\ufeffuci\r\nquit\r\n".encode(),
            capture_output=True,
            check=True,
        )
        for _ in range(2)
    ]
    assert starts[0].stdout.endswith(b"uciok\n")
    assert starts[0].stdout == starts[1].stdout
    imported = {line.split()[-1] for line in starts[0].stderr.decode().splitlines()}
    assert "click" in imported
    assert not {"torch", "numba"} & imported


def test_a_model_that_is_not_there_stops_it_before_uciok(tmp_path):
    ended = subprocess.run(
        [*COMMAND[:-1], "mine"], input="uci\n", capture_output=True, text=True, cwd=tmp_path
    )
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "mine is not a model" in ended.stderr


def test_xboard_runs_a_match_with_no_loss_on_time(tmp_path):
    """A game from the start, and one from a set-up position. Debian keeps games off root's PATH."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/games"])
    for program in ("xvfb-run", "xboard", "polyglot"):
        assert shutil.which(program, path=path), f"{program} is missing. See the packages in .ci/run"
    script = tmp_path / "dreamer"
    script.write_text(f"#!/bin/sh\nexec {shlex.join(COMMAND)} --seed 1\n")
    script.chmod(0o755)
    (tmp_path / "starts.fen").write_text(f"{chess.STARTING_FEN}\n{BLACK_TO_MOVE}\n")
    options = """
        -noGUI -matchGames 2 -matchPause 10 -tc 0:10 -inc 0.1 -autoCallFlag true -xponder
        -fcp ./dreamer -fUCI -scp ./dreamer -sUCI -loadPositionFile starts.fen -loadPositionIndex -1
        -saveGameFile games.pgn -pgnExtendedInfo true -popupExitMessage false -saveSettingsOnExit false
    """
    environment = os.environ | {
        "PATH": path,
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(cache_folder().parent),
    }
    command = ["xvfb-run", "--auto-servernum", "xboard", *options.split()]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True) as runner:
        try:
            assert runner.wait(300) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(runner.pid, signal.SIGKILL)

    saved = io.StringIO((tmp_path / "games.pgn").read_text())
    games = list(iter(lambda: chess.pgn.read_game(saved), None))
    assert [game.board().board_fen() for game in games] == [
        chess.STARTING_BOARD_FEN,
        BLACK_TO_MOVE.split()[0],
    ]
    for game in games:
        assert not game.errors
        assert game.headers["TimeControl"].startswith("10+0")
        # A game that was lost on time, or forfeited, is not over on the board.
        assert game.end().board().result(claim_draw=True) == game.headers["Result"] != "*"
