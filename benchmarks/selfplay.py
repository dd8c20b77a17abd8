"""Measures how fast the engine plays corpus games of Grand on one core, beside a plain way of driving it."""

import tempfile
import time
from itertools import islice
from pathlib import Path

from benchmarks._shared import CONFIG, Measurement, rules_of
from daydream.corpus.selfplay import distinct_openings, play_shard
from daydream.game.engine.uci import Engine
from daydream.game.players import EnginePlayer, outcome_or_ply_cap
from daydream.util.parquet import read_rows

GAMES = 24


def run() -> list[Measurement]:
    tier = CONFIG.tier("grand")
    rules = rules_of(tier.rules)
    settings = tier.corpus.selfplay
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        shard = Path(folder, "shard.parquet")
        with Engine(rules.definition) as engine:
            play_shard(rules, EnginePlayer(engine, settings.depth), shard, range(GAMES), settings, seed=1)
        seconds = time.perf_counter() - start
        ours = sum(len(game["moves"]) for game in read_rows(shard)) / seconds

    start = time.perf_counter()
    plies = 0
    for _, game in islice(distinct_openings(rules, settings.opening_plies, seed=1), GAMES):
        with Engine(rules.definition) as engine:
            while not outcome_or_ply_cap(game, settings.max_plies):
                game.push(engine.search(rules.start_fen, game.moves, settings.depth)[0].move)
        plies += len(game.moves)
    theirs = plies / (time.perf_counter() - start)
    baseline = "a new engine a game, and the whole move list each ply"
    return [Measurement("Self-play, Grand, depth 4, one core", "plies/s", ours, theirs, baseline, target=2)]
