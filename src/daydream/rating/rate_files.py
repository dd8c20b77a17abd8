"""Rates the games in some files. This is the work of `daydream rate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from daydream.game.rules import Rules
from daydream.rating.analysis.cache import analyse_games
from daydream.rating.analysis.error_check import check_errors
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.collection import collect
from daydream.rating.event import clock_notes, rate_players, sides_by_player, sides_of, table_notes
from daydream.rating.rated_play import Rater
from daydream.results.rating import CalibrationSummary, RateOutput
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.machine import usable_cpus


@dataclass(frozen=True)
class RateOptions:
    """Which moves to rate, and how. Each is an option of `daydream rate`, except the last."""

    player: str | None
    by_player: bool
    by_phase: bool
    rating: int | None
    speed: str | None
    weights: str
    encoding: str | None
    confirm_errors: bool  # Whether to search suspect moves more deeply, which takes longer than the analysis.


def rate_files(
    files: Sequence[Path],
    rules: Rules,
    calibration: Calibration,
    engine: EngineSettings,
    options: RateOptions,
) -> tuple[RateOutput, Rater]:
    """Analyse and rate the files' games.

    The rater that is also returned holds the games and their analysis.
    """
    if options.by_phase and not calibration.curves:
        raise DaydreamError(
            "--by-phase needs a curve for each phase, which a calibration of an earlier release lacks. "
            "Calibrate again, or leave out --calibration."
        )
    collection = collect(files, rules, calibration.method, options.encoding)
    source = str(files[0]) if len(files) == 1 else f"The set of {len(files)} files"
    sides = sides_of(collection.games, options.player, source)
    players = sides_by_player(collection.games, source, "--by-player") if options.by_player else {}
    games = {number: collection.games[number] for number in sides}
    if options.speed:
        games = {number: game | {"speed": options.speed} for number, game in games.items()}

    to_analyse = {
        number: game["moves"] for number, game in games.items() if number not in collection.analysed
    }
    new_analysis = analyse_games(to_analyse, rules, calibration.method, engine, usable_cpus())
    analysis = collection.with_analysed(new_analysis)
    checks = {}
    if options.confirm_errors:
        checks = check_errors(analysis, games.keys(), rules, engine, usable_cpus())

    rater = Rater(games, analysis, calibration, options.rating, options.weights, checks, options.by_phase)
    play, curves = rater.rate(sides)
    fields = dict(play)
    if options.by_player:
        fields["players"] = rate_players(rater, players)
        fields["notes"] = table_notes(rater, fields["players"], play.speeds)
    fields["notes"] = fields["notes"] + collection.notes() + ([] if options.speed else clock_notes(games))
    summary = CalibrationSummary(
        engine=calibration.method.engine,
        depth=calibration.method.depth,
        nodes=calibration.method.nodes,
        range=calibration.rating_range,
        pool=calibration.pool,
    )
    output = RateOutput(
        **fields, player=options.player, duplicates=collection.duplicates, calibration=summary, curves=curves
    )
    return output, rater
