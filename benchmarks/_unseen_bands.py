"""Measures the error of the intrinsic performance rating (IPR) on games that its calibration never saw.

It rates several draws of 40 games from each of four bands of real ratings.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks._shared import CONFIG, rules_of
from daydream.rating.analysis.cache import analyse_games
from daydream.rating.calibration.calibration import SHIPPED_CALIBRATION, Calibration
from daydream.rating.calibration.sample import BAND_WIDTH, is_usable
from daydream.rating.input_games import read_games
from daydream.rating.rated_play import Rater
from daydream.util.files import fingerprint
from daydream.util.machine import usable_cpus
from daydream.util.parquet import read_rows

BANDS = (1100, 1500, 1900, 2300)
DRAWS = 9
GAMES = 40


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks._unseen_bands", description=__doc__)
    parser.add_argument("games", type=Path, help="rated games to draw from")
    parser.add_argument(
        "sample", type=Path, help="the calibration's sample.parquet, whose games are left out"
    )
    parser.add_argument("--calibration", type=Path, default=SHIPPED_CALIBRATION)
    arguments = parser.parse_args()
    calibration = Calibration.read(arguments.calibration)
    rules = rules_of("chess")
    seen = {tuple(game["moves"]) for game in read_rows(arguments.sample)}
    unseen = {
        fingerprint([1, game["moves"]]): game
        for game in read_games(arguments.games, rules)
        if is_usable(game) and tuple(game["moves"]) not in seen
    }
    shuffled = [unseen[key] for key in sorted(unseen, reverse=True)]
    errors = np.zeros((len(BANDS), DRAWS))
    covered = 0
    for row, low in enumerate(BANDS):
        band = [
            game for game in shuffled if 0 <= (game["white_elo"] + game["black_elo"]) / 2 - low < BAND_WIDTH
        ]
        if len(band) < DRAWS * GAMES:
            parser.error(f"only {len(band)} unseen games are in the band from {low}. Give more.")
        for draw in range(DRAWS):
            games = dict(enumerate(band[draw * GAMES : (draw + 1) * GAMES]))
            moves = {number: game["moves"] for number, game in games.items()}
            analysis = analyse_games(moves, rules, calibration.method, CONFIG.engine, usable_cpus())
            play, _ = Rater(games, analysis, calibration).rate({number: [0, 1] for number in games})
            real = play.tests.rating
            errors[row, draw] = play.ipr - real
            covered += play.interval[0] <= real <= play.interval[1]
        each = ", ".join(f"{error:+.0f}" for error in errors[row])
        lean = f"{errors[row].mean():+.0f} ± {_standard_error(errors[row]):.0f}"
        print(f"| {low}–{low + BAND_WIDTH - 1} | {each} | {lean} |")
    sizes = np.abs(errors)
    print(f"Mean error {sizes.mean():.0f} ± {_standard_error(sizes):.0f}. By draw: {sizes.mean(0).round()}.")
    print(f"The interval held the real rating in {covered} of {errors.size}.")


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(values.size))


if __name__ == "__main__":
    main()
