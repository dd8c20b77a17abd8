"""The calibration, on a simulated pool whose truth is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from daydream import DaydreamError
from daydream.game.games import new_game
from daydream.game.pgn import write_game
from daydream.pipeline.hashing.code_hash import ReachedCode
from daydream.pipeline.plans import rating as plans
from daydream.pipeline.request import BuildRequest
from daydream.rating.analysis.schema import as_table, read_analysis, turn_row, write_analysis
from daydream.rating.analysis.shards import analyse_sample
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.curve_fitting import fit_speed_lines
from daydream.rating.calibration.fitting import calibrate
from daydream.rating.calibration.levels import SpeedLines
from daydream.rating.calibration.mappings import fit_checks, fit_expectation, fit_flattening, fit_tie
from daydream.rating.calibration.rated_turns import RatedTurns
from daydream.rating.calibration.sample import SCHEMA, choose_games, is_player_held_out
from daydream.rating.calibration.stages import write_calibration
from daydream.rating.model import Choices, Parameters, expectation
from daydream.rating.turns import Turns
from daydream.reports.plots.calibration import validate_and_plot
from daydream.settings import CalibrationSettings, EngineSettings
from daydream.settings.loading import load_config
from daydream.tracking.local_runs import read_local_runs
from daydream.util.files import read_json
from daydream.util.parquet import read_rows, write_rows

BULLET = -400
START = "4k3/pppppppp/8/8/8/8/PPPPPPPP/4K3 w - - 0 1"
MOVES = [f"{file}2{file}3" for file in "abcdefgh"]


@pytest.fixture(scope="module")
def simulated(shipped):
    """Games and their analysis. Bullet is played 400 points worse, and positions keep 8 moves, for speed."""
    random = np.random.default_rng(1)
    games = []
    rows = []
    reference = shipped.reference
    counts = np.minimum(reference.counts, 8)
    few = Turns(reference.values[reference.ranks < 8], counts, *[np.zeros(len(counts), int)] * 3)
    tables = [
        dict(zip(MOVES, np.rint(100 * table).astype(int).tolist(), strict=False))
        for table in np.split(few.values, few.starts[1:])
    ]
    for speed, offset in (("blitz", 0), ("bullet", BULLET)):
        for elo in (1100, 1700, 2300):
            player = Parameters(s=0.3 * 0.5 ** ((elo + offset - 1100) / 500), c=0.5, ev=0.4, v=-0.2)
            chances = Choices(few, player).chances()
            for number in range(24):
                played = few.with_sampled_moves(chances, random).played
                for ply, turn in enumerate(random.choice(len(few), 90, replace=False), 16):
                    place = {
                        "game": len(games),
                        "ply": ply,
                        "fen": START,
                        "played": MOVES[played[turn]],
                        "repeats": 0,
                    }
                    rows.append(turn_row(place, tables[turn]))
                known = {"moves": [], "result": "1-0", "origin": "file:simulated", "speed": speed}
                games.append(known | {"white_elo": elo, "black_elo": elo, "held_out": number % 2 == 1})
    return games, rows


@pytest.mark.slow
def test_the_stages_find_the_truth_of_a_simulated_pool(simulated, shipped, tmp_path):
    folder = tmp_path / "calibration"
    sample = folder / "sample"
    shard = folder / "shard"
    fitted = folder / "calibration.json"
    write_rows(sample, simulated[0], SCHEMA)
    write_analysis(shard, simulated[1], shipped.method)
    write_calibration(sample, [shard], fitted, CalibrationSettings(pool="simulated"))
    validate_and_plot(fitted, sample, [shard], folder / "validation.json", folder / "plot.png", seed=1)

    calibration = Calibration.read(fitted)
    found = read_json(folder / "validation.json")
    assert (calibration.method, calibration.rating_range, calibration.pool.games) == (
        shipped.method,
        (1100, 2300),
        72,
    )
    assert calibration.speed_lines.offsets == {"blitz": 0, "bullet": pytest.approx(BULLET, abs=120)}
    assert calibration.speed_lines.slopes == {"blitz": 1, "bullet": pytest.approx(1, abs=0.25)}
    assert calibration.player(1500).focus < 0.3
    ten_games = next(row for row in found["accuracy"] if (row["games"], row["sides"]) == (10, 1))
    assert ten_games["errors"]["coverage"] >= 0.75
    assert ten_games["errors"]["margin"] < 5 * ten_games["errors"]["mean_error"]
    assert calibration.player(1500).ev == pytest.approx(0.4, abs=0.15)
    assert list(calibration.multipliers["unit"].values()) == pytest.approx([1] * 3, abs=0.4)
    assert (found["games"], found["rank_correlation"]) == (72, 1)
    assert found["mean_error"] < 100 < found["mean_error_ignoring_speed"]
    assert found["assisted"]["unit"]["move_match"]["mean"] > found["honest"]["unit"]["move_match"]["mean"] + 3
    assert found["difficulty"][-1]["actual"] > found["difficulty"][0]["actual"]
    [build] = read_local_runs(tmp_path)
    assert (build.settings["pool"], build.metrics["mean_error"]) == ("simulated", found["mean_error"])
    assert [row["s"] for row in build.history] == calibration.mappings["s"]
    assert [path.name for path in build.artifacts] == ["calibration.json", "validation.json", "plot.png"]


def test_a_pool_that_cannot_calibrate_is_refused(simulated, shipped):
    games = simulated[0]
    analysis = as_table(simulated[1])
    for change, message in (
        (lambda game: {"held_out": game["white_elo"] > 2000}, "needs three 200-point bands"),
        (lambda game: dict.fromkeys(["white_elo", "black_elo"], 3400 - game["white_elo"]), "do not shrink"),
    ):
        with pytest.raises(DaydreamError, match=message):
            calibrate(
                [game | change(game) for game in games], analysis, shipped.method, CalibrationSettings()
            )


def test_flattening_ties_and_expectation_are_recovered():
    random = np.random.default_rng(1)
    count = 20_000
    knots = np.array([1000.0, 2000])
    level = random.uniform(*knots, count)
    value = random.uniform(-3, 3, count)
    error = (0.5 - level / 5000) + np.where(value < 0, 0.2, 0.1) * np.abs(value)
    twos = np.full(count, 2)
    ones = np.ones(count, int)
    turns = Turns(np.column_stack([value, value - error]).reshape(-1, 1), twos, ones, ones, ones)
    found = fit_flattening(turns, level, knots)
    expected = {"am": [0.3, 0.1], "bm": [0.2, 0.2], "ap": [0.3, 0.1], "bp": [0.1, 0.1]}
    assert {name: values.round(4).tolist() for name, values in found.items()} == expected

    tied = Turns(np.zeros((2 * count, 1)), twos, (random.random(count) > 0.7).astype(int), ones, ones)
    assert fit_tie(tied) == pytest.approx(0.7, abs=0.01)

    truth = Parameters(la=0.1, lb=0.6 + (level - 1000) / 1000, lk=0.95, lq=1.2)
    found = fit_expectation(3 * value, expectation(3 * value, truth), level, knots)
    assert np.array(list(found.values())) == pytest.approx(
        np.array([[0.1, 0.1], [0.6, 1.6], [0.95, 0.95], [1.2, 1.2]]), abs=0.01
    )


def test_what_checks_find_is_recovered():
    random = np.random.default_rng(1)
    count = 50_000
    knots = np.array([1000.0, 2000])
    level = random.uniform(*knots, count)
    error = random.uniform(0, 2, count)
    mean = 0.2 + (1.1 - 0.3 * level / 1000) * error
    ones = np.ones(count, int)
    values = np.column_stack([0 * error, -error]).reshape(-1, 1)
    turns = Turns(values, 2 * ones, ones, ones, ones, checked_loss=random.gamma(mean / 0.3, 0.3))
    found = fit_checks(turns, level, knots)
    assert np.array([found["hidden"], found["trust"], found["scatter"]]) == pytest.approx(
        np.array([[0.2, 0.2], [0.8, 0.5], [0.3, 0.3]]), abs=0.03
    )


def test_time_controls_whose_errors_fall_at_different_rates_are_put_on_one_curve(positions):
    ratings = np.repeat(np.tile(np.arange(900, 2600, 200), 2), 1000)
    speeds = np.repeat(["blitz", "bullet"], len(ratings) // 2)
    truth = SpeedLines("blitz", {"bullet": -200, "blitz": 0}, {"bullet": 0.5})
    pool = RatedTurns(positions(len(ratings)), ratings, speeds)
    found = fit_speed_lines(pool, lambda cell: np.exp(-cell.level(truth) / 1400), "blitz")
    assert found.offsets["bullet"] == pytest.approx(-200, abs=10)
    assert found.slopes["bullet"] == pytest.approx(0.5, abs=0.06)


def test_players_are_held_out_whole(games, rules_of, tmp_path, monkeypatch):
    rules = rules_of("chess")
    monkeypatch.setattr("daydream.rating.calibration.sample.load_rules", lambda *_: rules)  # verified once
    random = np.random.default_rng(1)
    written = []
    for _ in range(200):
        game = new_game(rules).extend(games[0][:16])
        for _ in range(3):
            game.push(random.choice(game.legal))
        white, black = random.choice(30, 2, replace=False)
        tags = {
            "White": f"Player {white}",
            "Black": f"PLAYER {black}",
            "WhiteElo": "1500",
            "BlackElo": "1500",
        }
        written.append(write_game(rules, game.moves, "1-0", tags))
    (tmp_path / "games.pgn").write_text("".join(written))
    choose_games([tmp_path / "games.pgn"], tmp_path / "sample", CalibrationSettings(games=20, held_out=0.4))
    chosen = read_rows(tmp_path / "sample")
    fitted, held_out = (
        {game[colour].lower() for game in chosen if game["held_out"] == side for colour in ("white", "black")}
        for side in (False, True)
    )
    assert (len(chosen), sum(game["held_out"] for game in chosen)) == (20, 8)
    assert not fitted & held_out


def test_the_sample_and_its_shards(games, rules_of, shipped, tmp_path, monkeypatch):
    for module in ("rating.calibration.sample", "rating.analysis.shards"):
        monkeypatch.setattr(f"daydream.{module}.load_rules", lambda name, *_: rules_of(name))  # verified once

    def pgn(moves, elo, **tags):
        return write_game(rules_of("chess"), moves, "1-0", {"WhiteElo": elo, "BlackElo": elo, **tags})

    names = [f"Player {number}" for number in range(20)]
    held_out = next(name for name in names if is_player_held_out(name, CalibrationSettings()))
    fitted = next(name for name in names if not is_player_held_out(name, CalibrationSettings()))
    wanted = [
        pgn(moves[:18], "1500", Event="Rated Blitz game", White=name)
        for moves, name in zip(games, (held_out, fitted, fitted), strict=False)
    ]
    wanted += [pgn(games[3][:18], "1500", TimeControl="60+0", White=fitted)] * 2
    unwanted = [pgn(games[0], "?"), pgn(games[1], "1900", WhiteTitle="BOT"), pgn(games[2][:16], "2100")]
    source = tmp_path / "games.pgn"
    sample = tmp_path / "sample"
    source.write_text("".join(wanted + unwanted))
    choose_games([source], sample, CalibrationSettings(games=2))
    chosen = sorted((game["speed"], game["held_out"]) for game in read_rows(sample))
    assert chosen == [("blitz", False), ("blitz", True), ("bullet", False)]

    parts = {(1, 1): tmp_path / "whole", (1, 2): tmp_path / "first", (2, 2): tmp_path / "second"}
    for (shard, shards), out in parts.items():
        analyse_sample(sample, out, shard, shards, "fairy-stockfish", 3, 200, EngineSettings())
    whole, *halves = parts.values()
    method = shipped.method._replace(depth=3, nodes=200)
    assert len(read_analysis([whole], method)) == 6
    assert read_analysis([whole], method) == read_analysis(halves, method)

    source.write_text("".join(unwanted))
    with pytest.raises(DaydreamError, match="no game between two rated people"):
        choose_games([source], sample, CalibrationSettings())


@pytest.mark.parametrize(
    ("config", "plan", "message"),
    [
        ({}, plans.sources, "calibration.source names no file"),
        ({"calibration": {"source": "x.pgn"}}, plans.sources, 'no file "x.pgn"'),
        ({"tiers": {"micro": {"rating": {"calibration": "x"}}}}, plans.tier_calibration, 'no file "x"'),
        ({"calibration": {"loss": {"likelihood": 0, "scaled_difference": 0}}}, plans.sources, "both s and c"),
    ],
)
def test_what_cannot_be_built_is_refused_before_any_job(config, plan, message):
    with pytest.raises(DaydreamError, match=message):
        plan(BuildRequest(load_config(config)), SimpleNamespace(tier="micro"))


def test_a_change_to_the_model_does_not_repeat_the_analysis():
    def files_of(function):
        return {path.name for path in ReachedCode(f"daydream.rating.{function}").files}

    for function in ("calibration.sample.choose_games", "analysis.shards.analyse_sample"):
        assert not {"model.py", "fit.py"} & files_of(function)
    assert {"model.py", "fit.py"} <= files_of("calibration.stages.write_calibration")
