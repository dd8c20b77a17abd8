import shutil

import numpy as np
import pytest

import daydream
from daydream.corpus.schema import SCHEMA, read_games
from daydream.game.rules import Rules
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import Sampling
from daydream.model.tokenizers import build_tokenizer
from daydream.rating.analysis.analyst import CheckingAnalyst
from daydream.rating.analysis.exclusions import eligible
from daydream.rating.analysis.schema import read_analysis
from daydream.rating.analysis.shards import analyse_corpus
from daydream.rating.calibration.calibration import SHIPPED_CALIBRATION
from daydream.rating.dreamer_rating import by_difficulty, move_chances, rate_dreamer
from daydream.reports.pages.report import write_report
from daydream.settings import EngineSettings, RatingSettings
from daydream.util.files import read_json, write_json
from daydream.util.parquet import write_rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rate_tier(built, tiny, rules_of, tmp_path_factory):
    """Run both stages on a copy of the tiny micro, with these as its unseen games. Regular is untrained."""

    def rate(name, games, positions):
        folder = shutil.copytree(built("micro"), tmp_path_factory.mktemp("results") / name)
        if name == "regular":
            rules = rules_of("chess")
            tokenizer = build_tokenizer("ply", rules)
            dreamer = Dreamer.new(rules, tokenizer, tiny.tier(name).model)
            dreamer.write(folder / "model")
            rules.write(folder / "rules.json")
            for file in (folder / "gate.json", folder / "harness.json"):
                write_json(file, read_json(file) | {"model_sha256": dreamer.hash, "rules": "chess"})
        corpus = folder / "corpus.parquet"
        shard = folder / "shard"
        rows = [
            {"moves": moves, "result": "*", "origin": "selfplay", "split": "validation"} for moves in games
        ]
        write_rows(corpus, rows, SCHEMA)
        rules = Rules.read(folder / "rules.json")
        analyse_corpus(rules, corpus, SHIPPED_CALIBRATION, shard, 1, 1, positions, EngineSettings())
        settings = RatingSettings(positions=positions)
        rate_dreamer(
            folder / "model",
            corpus,
            SHIPPED_CALIBRATION,
            [shard],
            folder / "rating.json",
            settings,
            0.9,
            None,
            None,
        )
        return folder

    return rate


@pytest.fixture(scope="module")
def micro(rate_tier, built):
    games = read_games(built("micro") / "corpus.parquet", "train", 36)
    return rate_tier("micro", [moves for moves, _ in games], 5000)


def test_a_chess_dreamer_gets_a_rating(rate_tier, games):
    folder = rate_tier("regular", games, 50)
    found = read_json(folder / "rating.json")
    assert found["moves"] >= 50
    assert found["games"] < len(games)  # the analysis stopped at its quota
    assert found["interval"][0] <= found["ipr"] <= found["interval"][1] < 800
    assert "below the calibrated range" in found["notes"][0]
    write_report([folder], folder / "report.html")
    assert f"<b>{found['ipr']}</b>" in (folder / "report.html").read_text()

    write_json(folder / "rating.json", found | {"model_sha256": "an earlier model's"})
    write_report([folder], folder / "report.html")
    assert "How well it plays" not in (folder / "report.html").read_text()


def test_a_dreamers_moves_count_by_their_checked_losses(rate_tier, games, monkeypatch):
    monkeypatch.setattr(CheckingAnalyst, "check_other_moves", lambda _, rows, ranks: [0] * len(rows))
    found = read_json(rate_tier("regular", games, 50) / "rating.json")
    assert found["scaled_difference"] == 0 < found["random_mover"]["scaled_difference"]


def test_another_board_gets_no_elo_and_says_so(micro):
    found = read_json(micro / "rating.json")
    assert (found["ipr"], found["interval"]) == (None, None)
    assert found["s"] > 0 < found["c"]
    assert "short of 5,000" in found["notes"][0]
    write_report([micro], micro / "report.html")
    page = (micro / "report.html").read_text()
    assert "Elo applies to standard chess only" in page
    assert page.count('<rect class="hard"') == len(found["near_misses"]["by_ply"]) > 0


def test_too_few_positions_give_no_figures(rate_tier):
    folder = rate_tier("micro", [["a2a3"]], 50)
    write_report([folder], folder / "report.html")
    assert read_json(folder / "rating.json")["s"] is None
    assert "too few to rate" in (folder / "report.html").read_text()


def test_the_dreamer_is_asked_in_the_analysed_positions(micro, shipped):
    dreamer = daydream.load(micro / "model")
    analysis = eligible(read_analysis([micro / "shard"], shipped.method))
    games = read_games(micro / "corpus.parquet", "validation", 36)
    rows = analysis.to_pylist()
    asked = [dreamer.probabilities(games[row["game"]][0][: row["ply"]], row["moves"], 0.9) for row in rows]
    chances = move_chances(dreamer, micro / "corpus.parquet", analysis, Sampling(0.9))
    assert chances == pytest.approx(np.concatenate(asked), abs=1e-4)
    rate = read_json(micro / "rating.json")["near_misses"]["rate"]
    assert rate == pytest.approx(1 - np.mean(list(map(sum, asked))), abs=1e-4)


def test_a_late_ply_is_not_mistaken_for_difficulty(positions):
    turns = positions(1200)
    random = np.random.default_rng(1)
    late = turns.ply >= 20
    noise = random.random(1200)
    by_ply = by_difficulty(turns, late + noise, 0.5 * late).hard_minus_easy
    assert by_ply.difference == pytest.approx(0)
    by_hardness = by_difficulty(turns, late + noise, 0.5 * late + 0.3 * noise).hard_minus_easy
    assert 0 < by_hardness.interval[0] < 0.2 < by_hardness.interval[1]
