"""Choosing the calibration's games: evenly over ratings and time controls, and some to hold out."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from daydream.corpus.schema import SCHEMA as CORPUS
from daydream.game.variants.verification import load_rules
from daydream.rating.analysis.exclusions import PLIES
from daydream.rating.games import read_games
from daydream.settings import BUNDLED_ENGINE, CalibrationSettings, EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint
from daydream.util.parquet import versioned, write_rows

log = logging.getLogger(__name__)
BAND = 200  # Elo
# Below this rating games are decided so early that a band needs more of them held out to be judged.
_SHORT_GAMES = 1200
_TOO_RARE = ("ultrabullet", "correspondence")
_KEPT = ("moves", "result", "origin", "id", "white_elo", "black_elo", "date")
SCHEMA = versioned([*map(CORPUS.field, _KEPT), ("speed", pa.string()), ("held_out", pa.bool_())])


def choose_games(
    paths: Sequence[Path], out: Path, settings: CalibrationSettings, engine: EngineSettings = BUNDLED_ENGINE
) -> None:
    """A cell keeps the games whose moves have the lowest hashes, so no game is in the sample twice."""
    rules = load_rules("chess", engine)
    games = settings.games
    held_out = settings.held_out
    cells: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
    for game in (game for path in paths for game in read_games(path, rules) if serves(game)):
        band = (game["white_elo"] + game["black_elo"]) // (2 * BAND)
        cell = cells[game["speed"], band]
        cell.setdefault(fingerprint([settings.seed, game["moves"]]), game)
        if len(cell) > games + (games // 2 if band * BAND < _SHORT_GAMES else 0):
            del cell[max(cell)]
    chosen = {
        key: cell[key] | {"held_out": place >= games or int((place + 1) * held_out) > int(place * held_out)}
        for cell in cells.values()
        for place, key in enumerate(sorted(cell))
    }
    if not chosen:
        raise DaydreamError(
            f"calibration.source has no game between two rated people that passes move {PLIES.start // 2}. "
            "Give games with WhiteElo and BlackElo tags."
        )
    write_rows(out, [chosen[key] for key in sorted(chosen)], SCHEMA)
    log.info("%s: %s games.", out, f"{len(chosen):,}")


def serves(game: dict[str, Any]) -> bool:
    rated = game["white_elo"] and game["black_elo"] and not game["bot"]
    return bool(rated) and len(game["moves"]) > PLIES.start and game["speed"] not in _TOO_RARE
