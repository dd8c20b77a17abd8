import os
import signal
import subprocess
import sys
import time
from collections import Counter

import chess.engine
import psutil
import pytest

from daydream import DaydreamError
from daydream.game.engine.process import engine_command
from daydream.game.engine.uci import Engine, EngineFault
from daydream.game.games import new_game
from daydream.game.opponents import open_opponent
from daydream.game.players import random_move
from daydream.game.variants.definitions import Definition, define
from daydream.game.variants.verification import verify
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.seeds import stream

CHESS = Definition(name="chess", base="chess", options={})


@pytest.mark.parametrize(
    ("base", "options", "words"),
    [
        ("Gardner", {}, 'Did you mean "gardner"'),
        ("chess", {"dubbleStep": "false"}, "dubbleStep"),
        ("chess", {"doubleStep": "nope"}, "nope"),
        ("chess", {"maxRank": "12"}, "10 ranks"),
        ("chess", {"maxRank": "9"}, "startFen"),
        ("chess", {"daydream.selfcapture": "true"}, 'Did you mean "daydream.selfCapture"'),
        ("crazyhouse", {}, "drops"),
    ],
)
def test_a_rule_set_that_the_engine_would_get_wrong_in_silence_is_refused(base, options, words):
    with pytest.raises(DaydreamError, match=words):
        verify(Definition(name="mine", base=base, options=options))


def test_an_ini_with_a_bom_and_a_colon_in_its_path_loads(tmp_path):
    ini = tmp_path / "règles: à moi.ini"
    ini.write_text(
        "[slow:chess]\r\ndoubleStep = false ; no leaps\r\n[slower:slow]\r\ncastling=false\r\n", "utf-8-sig"
    )
    assert len(new_game(verify(define("slower", [ini]))).legal) == 12


@pytest.mark.parametrize(
    ("script", "words"), [(None, "is not a program"), ("read x; echo uciok; read x", "not Fairy-Stockfish")]
)
def test_a_wrong_binary_is_named(tmp_path, script, words):
    binary = tmp_path / "engine"
    if script:
        binary.write_text(f"#!/bin/sh\n{script}\n")
        binary.chmod(0o755)
    with pytest.raises(DaydreamError, match=words):
        Engine(CHESS, EngineSettings(path=str(binary)))


@pytest.mark.parametrize(("fault", "words"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "did not answer")])
@pytest.mark.slow
def test_a_dead_or_hung_engine_is_reported_and_then_replaced(fault, words):
    with Engine(CHESS, EngineSettings(timeout=3)) as engine:
        pid = engine._process.pid
        os.kill(pid, fault)
        with pytest.raises(EngineFault, match=words):
            engine.legal_moves(engine.start_fen)
        assert not psutil.pid_exists(pid)
        assert len(engine.legal_moves(engine.start_fen)) == 20


@pytest.mark.slow
def test_a_busy_engine_does_not_outlive_its_parent():
    script = (
        "from daydream.game.engine.uci import Engine\n"
        f"engine = Engine({CHESS})\n"
        "print(engine._process.pid, flush=True)\n"
        "engine.perft(engine.start_fen, 12)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        engine = psutil.Process(int(parent.stdout.readline()))
        idle = engine.cpu_times().user
        while engine.cpu_times().user < idle + 0.1:
            time.sleep(0.05)
        parent.kill()
    _, alive = psutil.wait_procs([engine], timeout=20)
    assert not alive or engine.status() == psutil.STATUS_ZOMBIE


def test_the_seeded_opponent_picks_as_the_engines_own_skill_level_does(rules_of, untouched_engine):
    game = new_game(rules_of("chess")).extend(["e2e4", "e7e5", "g1f3", "b8c6"])
    with open_opponent(game.rules, BUNDLED_ENGINE, depth=4, skill=3) as player:

        def ours(seed):
            player.new_game()
            return player.choose(game, stream(seed, "test"))

        def theirs(number):
            return untouched_engine.play(
                chess.Board(game.fen), chess.engine.Limit(depth=4), game=number
            ).move.uci()

        picks = [ours(seed) for seed in range(400)]
        assert picks[:20] == [ours(seed) for seed in range(20)]
        untouched_engine.configure({"Skill Level": 3})
        expected = Counter(map(theirs, range(400)))
        found = Counter(picks)
    assert len(expected) > 1
    assert all(
        abs(expected[move] - found[move]) < 75 for move in expected | found
    )  # five standard deviations


@pytest.fixture
def untouched_engine():
    """The engine as it starts, playing its own chess. None of our client's code has set it up."""
    with chess.engine.SimpleEngine.popen_uci(engine_command(None)) as engine:
        engine.configure({"Hash": 1})
        yield engine


def test_the_opponent_values_chess_as_the_engine_itself_does(rules_of, untouched_engine):
    game = new_game(rules_of("chess"))
    random = stream(0, "test")
    differing = 0
    with (
        open_opponent(game.rules, BUNDLED_ENGINE, 4, 3) as opponent,
        Engine(CHESS, as_variant=True) as variant,
    ):
        for ply in range(30):
            game.push(random_move(game, random))
            found = untouched_engine.analyse(
                chess.Board(game.fen), chess.engine.Limit(depth=4), multipv=4, game=ply
            )
            for engine in (opponent.engine, variant):
                engine.new_game()
            lines = opponent.engine.search(game.fen, [], 4, lines=4)
            assert [line.move for line in lines] == [info["pv"][0].uci() for info in found]
            differing += lines != variant.search(game.fen, [], 4, lines=4)
    assert differing > 10


def test_a_process_is_used_again_and_searches_as_a_new_one_does(rules_of):
    rules = rules_of("chess")
    new = Engine(rules.definition, checked=False)
    expected = new.search(rules.start_fen, ["e2e4"], 8, lines=2)
    with new:
        pid = new._process.pid
        new.search(rules.start_fen, ["e2e4"], 10, lines=3)
    with Engine(rules.definition, checked=False, as_variant=True) as other:
        assert other._process.pid != pid
    with Engine(rules.definition, checked=False) as again:
        assert (again._process.pid, again.size, again.start_fen) == (pid, (8, 8), rules.start_fen)
        assert again.search(rules.start_fen, ["e2e4"], 8, lines=2) == expected
