"""Chooses the calibration's games, evenly over ratings and time controls, and marks some to be held out.

A *cell* is the games of one time control in one band of ratings.

Players are held out whole, by a hash of their name. A game between a player who is held out and one who is
not is never chosen. A game that names neither player is held out by a hash of its moves.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from daydream.corpus.schema import SCHEMA as CORPUS_SCHEMA
from daydream.game.variants.verification import load_rules
from daydream.rating.analysis.exclusions import PLIES
from daydream.rating.input_games import COLOURS, InputGame, name_key, read_games
from daydream.settings import BUNDLED_ENGINE, CalibrationSettings, EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint
from daydream.util.parquet import versioned, write_rows

log = logging.getLogger(__name__)

BAND_WIDTH = 200  # in rating points
_RARE_SPEEDS = ("ultrabullet", "correspondence")
_CORPUS_COLUMNS = ("moves", "result", "origin", "id", "white", "black", "white_elo", "black_elo", "date")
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
    held_out_games = round(settings.games * settings.held_out)
    quotas = {True: held_out_games, False: settings.games - held_out_games}
    cells: dict[tuple[str, int, bool], dict[str, InputGame]] = defaultdict(dict)
    for path in paths:
        for game in filter(is_usable, read_games(path, rules)):
            is_held_out = _is_game_held_out(game, settings)
            if is_held_out is None:
                continue
            cell = cells[game["speed"], band_of(game), is_held_out]
            cell.setdefault(fingerprint([settings.seed, game["moves"]]), game | {"held_out": is_held_out})
            if len(cell) > quotas[is_held_out]:
                del cell[max(cell)]
    chosen = {key: game for cell in cells.values() for key, game in cell.items()}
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


def band_of(game: InputGame) -> int:
    """Return the number of the band that holds the mean of a game's two ratings."""
    return (game["white_elo"] + game["black_elo"]) // (2 * BAND_WIDTH)


def is_player_held_out(name: str, settings: CalibrationSettings) -> bool:
    # A game needs two such players, so with this share of the players, the share `held_out` of the games is.
    odds = math.sqrt(settings.held_out / (1 - settings.held_out))
    return _uniform([settings.seed, name_key(name)]) < odds / (1 + odds)


def _is_game_held_out(game: InputGame, settings: CalibrationSettings) -> bool | None:
    """Return None for a game between a player who is held out and one who is not."""
    verdicts = {is_player_held_out(game[colour], settings) for colour in COLOURS if name_key(game[colour])}
    if not verdicts:
        return _uniform(["held out", settings.seed, game["moves"]]) < settings.held_out
    return verdicts.pop() if len(verdicts) == 1 else None


def _uniform(key: object) -> float:
    """Turn a key into a number between 0 and 1, which is always the same for that key."""
    digits = fingerprint(key)
    return int(digits, 16) / 16 ** len(digits)
