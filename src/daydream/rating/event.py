"""Finds who played in a collection of games, and rates each of them."""

from collections import Counter, defaultdict

import numpy as np

from daydream.corpus.pgn.time_controls import may_be_minutes
from daydream.rating.estimate import min_moves
from daydream.rating.input_games import COLOURS, WHITE_POINTS, GamesByNumber, name_key
from daydream.rating.rated_play import MOVES_FOR_FIRM_RATING, Z_SCORE_CAUTION, Rater, Sides, speed_notes
from daydream.results.rating import PlayerRating
from daydream.util.errors import DaydreamError, suggest
from daydream.util.progress import Progress
from daydream.util.text import printable

_MAX_ADVICE_LENGTH = 200
_PLAYERS_SUGGESTED = 5


def sides_by_player(games: GamesByNumber, source: str, option: str) -> dict[str, Sides]:
    """Return each player's sides, under the commonest spelling of their name.

    If no player is named, the error names the `source` of the games and the `option` that needed names.
    """
    sides: dict[str, Sides] = defaultdict(dict)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for number, game in games.items():
        for side, colour in enumerate(COLOURS):
            if key := name_key(game[colour]):
                sides[key].setdefault(number, []).append(side)
                spellings[key][game[colour]] += 1
    if not sides:
        raise DaydreamError(f"{source} names no players. Leave out {option}, to rate all its moves.")
    return {spellings[key].most_common(1)[0][0]: own for key, own in sides.items()}


def sides_of(games: GamesByNumber, player: str | None, source: str) -> Sides:
    """Return one player's sides, or both sides of every game if `player` is None."""
    if player is None:
        return {number: [0, 1] for number in games}
    players = sides_by_player(games, source, "--player")
    for name, sides in players.items():
        if name_key(name) == name_key(player):
            return sides
    advice = suggest(player, players)
    if len(advice) > _MAX_ADVICE_LENGTH:
        busiest = sorted(players, key=lambda name: -len(players[name]))[:_PLAYERS_SUGGESTED]
        advice = f"Those with the most games are: {'; '.join(busiest)}."
    raise DaydreamError(f'{source} has no player "{printable(player)}". {printable(advice)}')


def rate_players(rater: Rater, players: dict[str, Sides]) -> list[PlayerRating]:
    """Rate each player as if they were alone. The highest IPR comes first, and the unrated last."""
    rows = []
    with Progress("Rating", len(players), "players") as progress:
        for name, sides in players.items():
            row = PlayerRating(
                **dict(rater.rate(sides).play),
                player=name,
                points=_points(rater.games, sides),
                elo=_mean_elo(rater.games, sides),
                game_numbers=[number + 1 for number in sides],
            )
            rows.append(row)
            progress.update()
    return sorted(rows, key=lambda row: (row.ipr is None, -(row.ipr or 0), name_key(row.player)))


def _points(games: GamesByNumber, sides: Sides) -> float | None:
    points = []
    for number, own_sides in sides.items():
        white_points = WHITE_POINTS.get(games[number]["result"])
        if white_points is not None:
            points += [1 - white_points if side else white_points for side in own_sides]
    return sum(points) if points else None


def _mean_elo(games: GamesByNumber, sides: Sides) -> int | None:
    tags = [
        games[number][f"{COLOURS[side]}_elo"] for number, own_sides in sides.items() for side in own_sides
    ]
    known = [elo for elo in tags if elo]
    return round(float(np.mean(known))) if known else None


def clock_notes(games: GamesByNumber) -> list[str]:
    """Return a note if some time controls may be in minutes. A game with a site's id has seconds for sure."""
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


def table_notes(rater: Rater, rows: list[PlayerRating], speeds: dict[str, int]) -> list[str]:
    """Return what a reader of the whole table must know. Each row has its own notes too."""
    ratings = [row.ipr for row in rows if row.ipr is not None]
    low, high = rater.calibration.rating_range
    notes = []
    if len(ratings) < len(rows):
        notes.append(
            f"It takes {min_moves(rater.calibration)} eligible moves to be rated. "
            "Players with fewer have no IPR."
        )
    if any(row.ipr is not None and row.moves < MOVES_FOR_FIRM_RATING for row in rows):
        notes.append(
            f"Under {MOVES_FOR_FIRM_RATING:,} moves are too few for a firm rating: "
            "go by the intervals, not by the order."
        )
    if any(not low <= rating <= high for rating in ratings):
        notes.append(f"An IPR outside {low} to {high} is an extrapolation.")
    if unnamed := sum(not name_key(game[colour]) for game in rater.games.values() for colour in COLOURS):
        notes.append(f"Sides that name no player are in no row: {unnamed:,} of {2 * len(rater.games):,}.")
    notes += speed_notes(speeds, rater.calibration)
    if any(row.tests for row in rows):
        notes.append(f"{Z_SCORE_CAUTION} Expect one in 40 of them above 2, in each test.")
    return notes
