"""Who played in a collection of games, and a rating for each of them."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from daydream.corpus.pgn.time_controls import may_be_minutes
from daydream.rating.analysis.aif_conversion import Games
from daydream.rating.analysis.error_check import Checks
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.games import COLOURS, WHITE_POINTS, name_key
from daydream.rating.ipr import FEWEST_MOVES
from daydream.rating.player import CAUTION, FEW_MOVES, Sides, rate_moves, speed_notes
from daydream.util.errors import DaydreamError, suggest
from daydream.util.progress import Progress
from daydream.util.text import printable

_SAID_ONCE = ("calibration", "curves")


def players_of(games: Games, where: str, option: str) -> dict[str, Sides]:
    """Each player's sides, under the commonest spelling of their name. `option` is the one that asks."""
    sides: dict[str, Sides] = defaultdict(dict)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for number, game in games.items():
        for side, colour in enumerate(COLOURS):
            if key := name_key(game[colour]):
                sides[key].setdefault(number, []).append(side)
                spellings[key][game[colour]] += 1
    if not sides:
        raise DaydreamError(f"{where} names no players. Leave out {option}, to rate all its moves.")
    return {spellings[key].most_common(1)[0][0]: own for key, own in sides.items()}


def sides_of(games: Games, player: str | None, where: str) -> Sides:
    """Everyone's, where no player is named."""
    if player is None:
        return {number: [0, 1] for number in games}
    players = players_of(games, where, "--player")
    for name, sides in players.items():
        if name_key(name) == name_key(player):
            return sides
    advice = suggest(player, players)
    if len(advice) > 200:
        busiest = sorted(players, key=lambda name: -len(players[name]))[:5]
        advice = f"Those with the most games are: {'; '.join(busiest)}."
    raise DaydreamError(f'{where} has no player "{printable(player)}". {printable(advice)}')


def rate_players(
    games: Games,
    players: dict[str, Sides],
    analysis: pa.Table,
    calibration: Calibration,
    rating: int | None,
    weights: str,
    checks: Checks,
) -> list[dict[str, Any]]:
    """A row for each player, as if they were rated alone. The highest IPR is first, and the unrated last."""
    rows = []
    with Progress("Rating", len(players), "players") as bar:
        for name, sides in players.items():
            found = rate_moves(games, sides, analysis, calibration, rating, weights, checks)
            figures = {key: value for key, value in found.items() if key not in _SAID_ONCE}
            rows.append({"player": name, **figures, **_record(games, sides)})
            bar.update()
    return sorted(rows, key=lambda row: (row["ipr"] is None, -(row["ipr"] or 0), name_key(row["player"])))


def _record(games: Games, sides: Sides) -> dict[str, Any]:
    """What the tags say: the points from finished games, and the mean rating."""
    played = [(games[number], side) for number, own in sides.items() for side in own]
    finished = [
        (WHITE_POINTS[game["result"]], side) for game, side in played if game["result"] in WHITE_POINTS
    ]
    tags = [elo for game, side in played if (elo := game[f"{COLOURS[side]}_elo"])]
    return {
        "points": sum(1 - white if side else white for white, side in finished) if finished else None,
        "elo": round(float(np.mean(tags))) if tags else None,
        "game_numbers": [number + 1 for number in sides],
    }


def clock_notes(games: Games) -> list[str]:
    """A site's own games have their clocks in seconds. With others it may be impossible to tell."""
    doubtful = [
        game["time_control"]
        for game in games.values()
        if not game.get("id") and may_be_minutes(game["time_control"])
    ]
    if not doubtful:
        return []
    return [
        f'A time control such as "{doubtful[0]}" was read as seconds, as PGN has it, '
        f"in {len(doubtful):,} of the games. If it is in minutes, give --speed."
    ]


def table_notes(
    games: Games, rows: list[dict[str, Any]], speeds: dict[str, int], calibration: Calibration
) -> list[str]:
    """What a reader of the whole table must know. Each row has its own notes too."""
    rated = [row for row in rows if row["ipr"] is not None]
    low, high = calibration.rated
    notes = []
    if len(rated) < len(rows):
        notes.append(f"It takes {FEWEST_MOVES} eligible moves to be rated. Players with fewer have no IPR.")
    if any(row["moves"] < FEW_MOVES for row in rated):
        notes.append(
            f"Under {FEW_MOVES:,} moves are too few for a firm rating: go by the intervals, not by the order."
        )
    if any(not low <= row["ipr"] <= high for row in rated):
        notes.append(f"An IPR outside {low} to {high} is an extrapolation.")
    if unnamed := sum(not name_key(game[colour]) for game in games.values() for colour in COLOURS):
        notes.append(f"Sides that name no player are in no row: {unnamed:,} of {2 * len(games):,}.")
    notes += speed_notes(speeds, calibration)
    if any(row["tests"] for row in rows):
        notes.append(f"{CAUTION} Expect one in 40 of them above 2, in each test.")
    return notes
