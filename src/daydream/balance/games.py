"""A shard of the lab's games: at every budget of the ladder, until White's score is known well enough."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from daydream.balance.book import read_book
from daydream.balance.outcomes import precise_enough, tally_of
from daydream.balance.selfplay import AlphaBetaSelfPlay, EngineSelfPlay
from daydream.balance.shards import SCHEMA, Row, game_row, game_stream, read_games, rungs
from daydream.game.engine.pool import EnginePool
from daydream.game.engine.uci import Engine, EngineFault
from daydream.game.rules import Backend, Rules
from daydream.settings import BUNDLED_ENGINE, BalanceSettings, EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.parquet import write_rows
from daydream.util.progress import Progress

ROUND_GAMES = 50  # at the lowest budget, between two looks at the interval


def play_shard(
    rules: Rules,
    out: Path,
    games: range,
    settings: BalanceSettings,
    engine: EngineSettings = BUNDLED_ENGINE,
    book: Path | None = None,
    earlier: Sequence[Path] = (),
    run: str = "main",
    threads: int = 1,
) -> None:
    """`earlier` holds the run's games before these. The shard is empty if they are enough."""
    rows: list[Row] = []
    # The run "alphabeta" is there for other tiers to compare with, and they can do without it.
    if run == "alphabeta" and not rules.backend.is_compiled:
        write_rows(out, rows, SCHEMA)
        return
    kind = _kind(rules, settings.player)
    before = read_games(earlier)

    @contextmanager
    def open_player() -> Iterator[EngineSelfPlay | AlphaBetaSelfPlay]:
        if kind != "engine":
            yield AlphaBetaSelfPlay(rules, settings)
            return
        # Chess is the baseline of its variants, so it must be played with the same evaluation.
        with Engine(rules.definition, engine, as_variant=True) as started:
            yield EngineSelfPlay(rules, settings, started, read_book(book) if book else {})

    def play(player: EngineSelfPlay | AlphaBetaSelfPlay, task: tuple[int, int]) -> Row:
        nodes, number = task
        try:
            game = player.play(nodes, game_stream(rules, nodes, settings.seed, number))
        except EngineFault:
            # A new engine plays the same game, so a rare crash need not cost the shard.
            game = player.play(nodes, game_stream(rules, nodes, settings.seed, number))
        about = {
            "kind": kind,
            "player": player.name,
            "nodes": nodes,
            "depth": float(np.median(game.depths)) if game.depths else None,
            "opening_entropy": float(np.log(game.shortlists).sum()),
        }
        return game_row(number, game.moves, game.outcome, **about)

    with (
        EnginePool(open_player, threads) as pool,
        Progress(rules.name, len(_tasks(games, settings)), "games") as bar,
    ):
        for start in range(0, len(games), ROUND_GAMES):
            if (before or rows) and precise_enough(tally_of(before + rows), settings.precision):
                break
            for row in pool.map(play, _tasks(games[start : start + ROUND_GAMES], settings)):
                rows.append(row)
                bar.update()
    write_rows(out, rows, SCHEMA)


def _tasks(games: range, settings: BalanceSettings) -> list[tuple[int, int]]:
    """Each game's budget and number. The longest come first, so that the threads finish together."""
    return [(nodes, number) for nodes, numbers in reversed([*rungs(games, settings)]) for number in numbers]


def _kind(rules: Rules, wanted: str) -> str:
    able = []
    if rules.backend is not Backend.GENERATOR_ONLY:
        able.append("engine")
    if rules.backend.is_compiled:
        able.append("alphabeta")
    if wanted != "auto" and wanted not in able:
        raise DaydreamError(
            f'balance.player is "{wanted}", which cannot play rule set "{rules.name}". Set it to auto.'
        )
    return able[0] if wanted == "auto" else wanted
