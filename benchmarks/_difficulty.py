"""Asks whether people err more, and think longer, in the positions that the model calls difficult.

Difficulty is the projected loss of expected points, by the default calibration. It is cut into fifths, and
each fifth is compared with the others at the same rating, time control, evaluation and move number. Errors
are judged by Stockfish, so that noise in the default analysis cannot make both a difficulty and an error.
"""

import argparse
import io
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import chess.pgn
import matplotlib
import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks._shared import CONFIG, rules_of
from daydream.rating.analysis.cache import analyse_games
from daydream.rating.analysis.schema import method_of, read_analysis
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.rated_turns import RatedTurns
from daydream.rating.calibration.sample import BAND_WIDTH
from daydream.rating.difficulty import turn_difficulty
from daydream.rating.input_games import InputGame, speed_of
from daydream.rating.model import Choices, raw_errors
from daydream.rating.turns import Turns
from daydream.reports.plots.style import BLUE, GOLD, GREY, PINK, STYLE
from daydream.util.machine import usable_cpus
from daydream.util.parquet import read_rows

FIFTHS = 5
CONTROL_DISTANCE = 10  # The control is the difficulty of the same player's turn so many plies earlier.
TIMED_SPEEDS = ("blitz", "rapid", "classical")  # Clocks count whole seconds, which is too coarse for bullet.


class Line(NamedTuple):
    """One line of the plot."""

    label: str
    colour: str
    measure: str  # The turns are cut into fifths by this column.
    also_held_fixed: tuple[str, ...] = ()


LINES = (
    Line("by difficulty", GOLD, "difficulty"),
    Line(
        "by difficulty, with two simple measures held fixed",
        BLUE,
        "difficulty",
        ("legal_moves", "random_loss"),
    ),
    Line("control: by the difficulty five moves earlier", GREY, "control"),
    Line("for comparison: by the number of legal moves", PINK, "legal_moves"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks._difficulty", description=__doc__)
    parser.add_argument("default", type=Path, help="the folder results/calibration of the default analyst")
    parser.add_argument("stockfish", type=Path, help="that folder for Stockfish, with the same sample")
    parser.add_argument("clocks", type=Path, help="a PGN file, perhaps compressed, with clock comments")
    parser.add_argument("plot", type=Path, help="the PNG file to write")
    arguments = parser.parse_args()
    calibration = Calibration.read()

    with matplotlib.rc_context(STYLE):
        figure = Figure((10, 4.8), layout="constrained")
        left, right = figure.subplots(1, 2)
        errors = turns_with_errors(arguments.default, arguments.stockfish, calibration)
        report(errors, "cell", left, lambda share: 100 * share)
        left.set(title="Do people err more?", ylabel="moves that lose a pawn or more (%)")
        times = turns_with_times(arguments.clocks, calibration)
        report(times, "side", right, np.expm1)
        right.set(title="Do they think longer?", ylabel="typical time for the move (seconds)")
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=2)
        figure.savefig(arguments.plot, dpi=100)


def describe(pool: RatedTurns, calibration: Calibration) -> pd.DataFrame:
    """Return a row for each turn, with its difficulty and all that is to be held fixed."""
    turns = pool.turns
    difficulties = np.empty(len(turns))
    for cell in pool.cells():
        part = pool.take(cell)
        level = part.level(calibration.speed_lines)
        choices = Choices(part.turns, calibration.player(level))
        difficulties[cell] = turn_difficulty(choices, calibration, level, "expectation")
    table = pd.DataFrame(
        {
            "game": turns.game,
            "ply": turns.ply,
            "difficulty": difficulties,
            "cell": pool.speed.astype(object) + (pool.elo // BAND_WIDTH).astype(str),
            "side": 2 * turns.game + turns.ply % 2,
            "evaluation": np.round(2 * turns.position_values),
            "stage": np.minimum(turns.ply // 10, 8),
            # These two simple measures of difficulty need no model of a player.
            "legal_moves": turns.counts,
            "random_loss": turns.sum_by_turn(raw_errors(turns)[:, -1]) / turns.counts,
        }
    )
    earlier = table[["game", "ply", "difficulty"]].assign(ply=table["ply"] + CONTROL_DISTANCE)
    return table.merge(earlier.rename(columns={"difficulty": "control"}), how="left")


def turns_with_errors(default: Path, stockfish: Path, calibration: Calibration) -> pd.DataFrame:
    """Return the held-out turns. The outcome is whether Stockfish finds that the move lost a pawn or more."""
    games = read_rows(default / "sample.parquet")
    if games != read_rows(stockfish / "sample.parquet"):
        raise SystemExit("The two folders have different samples.")
    analysis = read_analysis(sorted(default.glob("analysis/*.parquet")), calibration.method)
    pool = RatedTurns.of(games, Turns.of(analysis, calibration.method), held_out=True)
    shards = sorted(stockfish.glob("analysis/*.parquet"))
    judged = read_analysis(shards, method_of(shards[0])).select(["game", "ply", "checked_loss"]).to_pandas()
    table = describe(pool, calibration).merge(judged.dropna())
    return table.assign(outcome=(table["checked_loss"] >= 100).astype(float))


def turns_with_times(path: Path, calibration: Calibration) -> pd.DataFrame:
    """Return the turns of the games with clocks. The outcome is ln(1 + the seconds that the move took)."""
    games = read_timed_games(path)
    moves = {number: game["moves"] for number, game in enumerate(games)}
    analysis = analyse_games(moves, rules_of("chess"), calibration.method, CONFIG.engine, usable_cpus())
    pool = RatedTurns.of(games, Turns.of(analysis, calibration.method), held_out=True)
    table = describe(pool, calibration)
    places = [(games[number], ply) for number, ply in zip(table["game"], table["ply"], strict=True)]
    before = np.array([game["clocks"][ply - 2] for game, ply in places])
    after = np.array([game["clocks"][ply] - game["increment"] for game, ply in places])
    # A player may give the opponent more time, which would make a move's time negative.
    return table.assign(outcome=np.log1p(np.maximum(before - after, 0)), clock=np.log1p(before))


def read_timed_games(path: Path) -> list[InputGame]:
    file = io.TextIOWrapper(pa.input_stream(path), errors="replace")
    games = []
    while game := chess.pgn.read_game(file):
        tags = game.headers
        speed = speed_of(tags.get("TimeControl"), tags.get("Event"))
        clocks = [node.clock() for node in game.mainline()]
        ratings = {f"{side.lower()}_elo": tags.get(f"{side}Elo", "") for side in ("White", "Black")}
        are_people = "BOT" not in (tags.get("WhiteTitle"), tags.get("BlackTitle"))
        is_rated = all(rating.isdecimal() for rating in ratings.values())
        if clocks and None not in clocks and speed in TIMED_SPEEDS and is_rated and are_people:
            games.append(
                {
                    "moves": [move.uci() for move in game.mainline_moves()],
                    "clocks": clocks,
                    "increment": int(tags["TimeControl"].partition("+")[2] or 0),
                    "speed": speed,
                    "held_out": True,
                    **{column: int(rating) for column, rating in ratings.items()},
                }
            )
    return games


def report(table: pd.DataFrame, group: str, axes: Axes, to_units: Callable[[np.ndarray], np.ndarray]) -> None:
    """Print and draw the outcome in each fifth. Turns are compared only within the same `group`."""
    print(f"{len(table):,} turns in {table['game'].nunique():,} games")
    for index, (label, colour, measure, also_held_fixed) in enumerate(LINES):
        means, covariance = adjusted_means(table.dropna(subset=measure), measure, group, also_held_fixed)
        margins = 1.96 * np.sqrt(np.diag(covariance))
        contrast = np.array([-1, 0, 0, 0, 1])
        gap = f"{contrast @ means:+.3f} ± {1.96 * np.sqrt(contrast @ covariance @ contrast):.3f}"
        print(f"  {label}: {to_units(means).round(1)}; highest less lowest, in the outcome: {gap}")
        bars = np.abs(to_units(np.array([means - margins, means + margins])) - to_units(means))
        fifths = np.arange(FIFTHS) + 0.06 * (index - 1.5)
        axes.errorbar(fifths, to_units(means), bars, fmt="o-", markersize=4, color=colour, label=label)
    axes.set_xticks(range(FIFTHS), ["lowest", "2", "3", "4", "highest"])
    axes.set_xlabel("fifth of the turns")
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")


def adjusted_means(
    table: pd.DataFrame, measure: str, group: str, also_held_fixed: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean outcome in each fifth of `measure`, other things being equal, and their covariance.

    It is a linear regression with an intercept for each group. The covariance is clustered by game.
    """
    fifths = pd.get_dummies(pd.qcut(table[measure], FIFTHS, labels=False), prefix="fifth")
    factors = table[["evaluation", "stage"]].astype(str)
    for name in also_held_fixed:
        factors[name] = pd.qcut(table[name], 10, labels=False, duplicates="drop").astype(str)
    columns = pd.concat([fifths, pd.get_dummies(factors), table.filter(["clock", "outcome"])], axis=1).astype(
        float
    )
    within = (columns - columns.groupby(table[group]).transform("mean")).to_numpy()
    design = within[:, :-1]
    outcome = within[:, -1]
    inverse = np.linalg.pinv(design.T @ design, hermitian=True, rcond=1e-10)
    weights = inverse @ design.T @ outcome
    scores = (
        pd.DataFrame(design * (outcome - design @ weights)[:, None]).groupby(table["game"].to_numpy()).sum()
    )
    covariance = inverse @ (scores.T @ scores).to_numpy() @ inverse
    centring = np.eye(FIFTHS) - 1 / FIFTHS
    means = table["outcome"].mean() + centring @ weights[:FIFTHS]
    return means, centring @ covariance[:FIFTHS, :FIFTHS] @ centring


if __name__ == "__main__":
    main()
