"""Rates single players whom the calibration never saw, and compares the ratings with their real ones.

A calibration's own validation pools many players in each sample, which averages out their personal traits.
Here each sample is one player's moves, in 40 of their games, and then in each 10 of those.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks._shared import CONFIG, rules_of
from daydream.rating.analysis.cache import analyse_games
from daydream.rating.calibration.accuracy import rating_errors
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.sample import is_player_held_out, is_usable
from daydream.rating.event import sides_by_player
from daydream.rating.input_games import read_games
from daydream.rating.ipr import Rating
from daydream.rating.rated_play import Rater, Sides
from daydream.settings import CalibrationSettings
from daydream.settings.rating import calibration_path
from daydream.util.files import fingerprint
from daydream.util.machine import usable_cpus

GAMES = 40
FEW_GAMES = 10


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks._unseen_players", description=__doc__)
    parser.add_argument("games", type=Path, help="rated games that name their players")
    parser.add_argument("--players", type=int, default=24, help="how many players to rate")
    parser.add_argument("--calibration", help="one that was made with the default seed and held_out")
    arguments = parser.parse_args()
    calibration = Calibration.read(calibration_path(arguments.calibration))
    rules = rules_of("chess")
    games = dict(enumerate(filter(is_usable, read_games(arguments.games, rules))))
    sides = sides_by_player(games, str(arguments.games), "this benchmark")
    held_out = [name for name in sides if is_player_held_out(name, CalibrationSettings())]
    names = sorted((name for name in held_out if len(sides[name]) >= GAMES), key=fingerprint)
    players = [list(sides[name].items())[:GAMES] for name in names[: arguments.players]]

    moves = {number: games[number]["moves"] for player in players for number, _ in player}
    analysis = analyse_games(moves, rules, calibration.method, CONFIG.engine, usable_cpus())
    rater = Rater(games, analysis, calibration)
    print("| Games | Samples | Moves | Mean error | Interval | Intervals that held | Lean |")
    for size in (GAMES, FEW_GAMES):
        samples = [
            dict(player[start : start + size]) for player in players for start in range(0, GAMES, size)
        ]
        print_errors(rater, samples, size)


def print_errors(rater: Rater, samples: list[Sides], size: int) -> None:
    plays = [play for play, _ in map(rater.rate, samples) if play.tests]
    real = np.array([play.tests.rating for play in plays])
    moves = np.mean([play.moves for play in plays])
    errors = rating_errors([Rating(play.ipr, play.interval) for play in plays], real)
    figures = f"{errors.mean_error:.0f} | ±{errors.margin:.0f} | {errors.coverage:.0%} | {errors.lean:+.0f}"
    print(f"| {size} | {len(plays)} | {moves:.0f} | {figures} |")
    z = np.array([[play.tests.move_match.z, play.tests.scaled_difference.z] for play in plays])
    print(f"  Match and error z-scores: means {z.mean(0).round(2)}, deviations {z.std(0, ddof=1).round(2)}.")


if __name__ == "__main__":
    main()
