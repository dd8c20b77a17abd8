"""Chooses the calibration's games, evenly over ratings and time controls, and marks some to be held out.

A *cell* is the games of one time control in one band of ratings.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from daydream.corpus.schema import SCHEMA as CORPUS_SCHEMA
from daydream.game.variants.verification import load_rules
from daydream.rating.analysis.exclusions import PLIES
from daydream.rating.input_games import InputGame, read_games
from daydream.settings import BUNDLED_ENGINE, CalibrationSettings, EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint
from daydream.util.parquet import versioned, write_rows

log = logging.getLogger(__name__)

BAND_WIDTH = 200  # in rating points
# Below this rating, games are decided so early that a cell needs half as many again, all held out.
_SHORT_GAMES_BELOW = 1200
_RARE_SPEEDS = ("ultrabullet", "correspondence")
_CORPUS_COLUMNS = ("moves", "result", "origin", "id", "white_elo", "black_elo", "date")
SCHEMA = versioned(
    [*map(CORPUS_SCHEMA.field, _CORPUS_COLUMNS), ("speed", pa.string()), ("held_out", pa.bool_())]
)


def choose_games(
    paths: Sequence[Path], out: Path, settings: CalibrationSettings, engine: EngineSettings = BUNDLED_ENGINE
) -> None:
    """Write sample.parquet.

    A cell keeps the games whose moves have the lowest hashes, so none comes twice.
    """
    rules = load_rules("chess", engine)
    cells: dict[tuple[str, int], dict[str, InputGame]] = defaultdict(dict)
    for path in paths:
        for game in filter(is_usable, read_games(path, rules)):
            band = (game["white_elo"] + game["black_elo"]) // (2 * BAND_WIDTH)
            extra_games = settings.games // 2 if band * BAND_WIDTH < _SHORT_GAMES_BELOW else 0
            cell = cells[game["speed"], band]
            cell.setdefault(fingerprint([settings.seed, game["moves"]]), game)
            if len(cell) > settings.games + extra_games:
                del cell[max(cell)]
    chosen = {
        key: cell[key] | {"held_out": _is_held_out(index, settings)}
        for cell in cells.values()
        for index, key in enumerate(sorted(cell))
    }
    if not chosen:
        raise DaydreamError(
            f"calibration.source has no game between two rated people that passes move {PLIES.start // 2}. "
            "Give games with WhiteElo and BlackElo tags."
        )
    write_rows(out, [chosen[key] for key in sorted(chosen)], SCHEMA)
    log.info("%s: %s games.", out, f"{len(chosen):,}")


def is_usable(game: InputGame) -> bool:
    """Tell whether a game is between two rated people, at a common speed, and goes past the opening."""
    is_between_rated_people = bool(game["white_elo"] and game["black_elo"] and not game["bot"])
    return is_between_rated_people and len(game["moves"]) > PLIES.start and game["speed"] not in _RARE_SPEEDS


def _is_held_out(index: int, settings: CalibrationSettings) -> bool:
    """Hold out a cell's extra games, and the share `held_out` of the others, at even steps."""
    return index >= settings.games or int((index + 1) * settings.held_out) > int(index * settings.held_out)
