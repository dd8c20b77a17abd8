"""Analyses a user's games. Each game is cached as it is finished, so no game is ever analysed twice."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from daydream.game.engine.pool import EnginePool
from daydream.game.rules import Rules
from daydream.rating.analysis.analyst import Analyst
from daydream.rating.analysis.exclusions import PLIES
from daydream.rating.analysis.methods import analyst_for
from daydream.rating.analysis.schema import (
    AnalysisMethod,
    AnalysisRow,
    as_table,
    read_analysis,
    write_analysis,
)
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint
from daydream.util.paths import cache_folder
from daydream.util.progress import Progress

# These are part of the names of the cache's folders. Raise the first whenever `CheckingAnalyst` changes.
_CHECKING_VERSION = 1
_FIXED_DEPTH_VERSION = (
    "c4ff813dd59b0b5332195663ca8a059112c405d4144fa2161aab923966a20777",
    "16d501bbac2e861b9434bb6f34c0513d1bbe815be3a5ea502e1da8588da5ec52",
)


def analyse_games(
    games: Mapping[int, list[str]], rules: Rules, method: AnalysisMethod, engine: EngineSettings, threads: int
) -> pa.Table:
    """Return the analysis of these games, which are given as their moves by game number."""
    folder = _folder_of(method, rules)
    paths = {
        number: folder / f"{fingerprint(moves[: PLIES.stop])}.parquet" for number, moves in games.items()
    }
    moves_by_path = {
        path: games[number] for number, path in paths.items() if len(games[number]) > PLIES.start
    }
    known: dict[Path, list[AnalysisRow]] = {}
    for path in moves_by_path:
        with suppress(DaydreamError, OSError):  # A missing or damaged file is made again.
            known[path] = read_analysis([path], method).to_pylist()
    if missing := {path: moves for path, moves in moves_by_path.items() if path not in known}:
        known |= _analyse(missing, rules, method, engine, min(threads, len(missing)))
    return as_table([row | {"game": number} for number, path in paths.items() for row in known.get(path, [])])


def _folder_of(method: AnalysisMethod, rules: Rules) -> Path:
    """Each method has a folder of its own, so the analysis of one is never mixed into that of another."""
    if method.nodes is None:
        name = fingerprint([[method.engine, method.depth], rules.key, _FIXED_DEPTH_VERSION])
    else:
        name = fingerprint([method, rules.key, _CHECKING_VERSION])
    return cache_folder() / "analysis" / name


def _analyse(
    games: Mapping[Path, list[str]],
    rules: Rules,
    method: AnalysisMethod,
    engine: EngineSettings,
    threads: int,
) -> dict[Path, list[AnalysisRow]]:
    def analyse(analyst: Analyst, path: Path) -> list[AnalysisRow]:
        rows = analyst.analyse(0, games[path])
        with suppress(OSError):  # A cache that cannot be written costs only time.
            write_analysis(path, rows, method)
        return rows

    done = {}
    with (
        EnginePool(lambda: analyst_for(method, rules, engine), threads) as pool,
        Progress("Analysing", len(games), "games") as progress,
    ):
        for path, rows in zip(games, pool.map(analyse, games), strict=True):
            done[path] = rows
            progress.update()
    return done
