from pathlib import Path

import numpy as np
import pytest

from daydream import DaydreamError
from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.players import EnginePlayer, play_out
from daydream.rating.analysis.engines import Stockfish, find_stockfish
from daydream.rating.calibration.calibration import Calibration
from daydream.settings import EngineSettings
from daydream.settings.rating import calibration_path


@pytest.fixture(scope="session")
def shipped():
    return Calibration.read()


@pytest.fixture(scope="session")
def stored():
    """Read a calibration that an earlier release stored."""
    return lambda name: Calibration.read(Path(__file__).with_name("stored") / name)


@pytest.fixture(scope="session")
def stockfish(lacking, rules_of):
    """The path of the Stockfish that the shipped calibration holds for."""
    wanted = Calibration.read(calibration_path("stockfish")).method.engine
    try:
        with Stockfish(rules_of("chess"), EngineSettings()) as engine:
            found = engine.name
    except DaydreamError:
        found = None
    if found != wanted:
        lacking(f"{wanted} is not installed")
    return find_stockfish()


@pytest.fixture(scope="session")
def positions(shipped):
    """So many analysed positions, 20 to a game."""

    def take(count):
        turns = shipped.reference.take(np.arange(count) % len(shipped.reference))
        turns.game[:] = np.arange(count) // 20
        turns.ply[:] = 16 + np.arange(count) % 20
        return turns

    return take


@pytest.fixture(scope="session")
def games(rules_of):
    """Four games of chess, between engines."""
    rules = rules_of("chess")
    played = []
    with Engine(rules.definition, as_variant=True) as engine:
        for seed, opening in enumerate(["e2e4 e7e6", "d2d4 d7d5", "c2c4 c7c5", "g1f3 g8f6"]):
            game = new_game(rules).extend(opening.split())
            white = EnginePlayer(engine, 6)
            black = EnginePlayer(engine, 6)
            play_out(game, white, black, np.random.default_rng(seed), 48)
            played.append(game.moves)
    return played
