import json
import re

import pytest
from click.testing import CliRunner

from daydream import DaydreamError
from daydream.cli.rate import rate
from daydream.game.pgn import write_game
from daydream.rating.analyst import Analyst
from daydream.rating.calibration import SHIPPED

ZOE = "Zoë <script>alert(1)</script>"


@pytest.fixture(scope="module")
def folder(games, rules_of, tmp_path_factory):
    """The working folder and the cache, with games.pgn and its analysis in games.aif."""
    folder = tmp_path_factory.mktemp("rate")
    tags = {"White": ZOE, "Black": "Bo", "WhiteElo": "1500", "BlackElo": "1300", "TimeControl": "300+0"}
    (folder / "games.pgn").write_text(
        "".join(write_game(rules_of("chess"), moves, "*", tags) for moves in games)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        patch.chdir(folder)
        patch.setattr("daydream.game.verify.load_rules", lambda name, _: rules_of(name))  # verified once
        text("games.pgn", "--aif", "games.aif")
        yield folder


def text(*args):
    return CliRunner().invoke(rate, args, catch_exceptions=False).stdout


def rated(*args):
    return json.loads(text(*args, "--json"))


def test_an_engine_is_rated_above_the_range_and_stands_out_at_its_tagged_rating(folder):
    found, printed = rated("games.pgn", "--player", ZOE.upper()), text("games.pgn", "--player", ZOE)
    low, high = found["interval"]
    assert low < found["ipr"] < high
    assert (
        f"IPR {found['ipr']} (95% interval {low} to {high}), from {found['moves']} moves in 4 games"
        in printed
    )
    assert found["tests"]["rating"] == 1500
    assert found["tests"]["scaled_difference"]["z"] > 2
    for plain in ("above the calibrated range", "too few for a firm rating", "does not prove cheating"):
        assert plain in printed


def test_the_players_share_the_moves_and_create_each_others_challenge(folder):
    for weights in ("unit", "expectation"):
        both = rated("games.pgn", "--weights", weights)
        white, black = (rated("games.pgn", "--player", name, "--weights", weights) for name in (ZOE, "Bo"))
        assert (
            both["moves"] == white["moves"] + black["moves"] == sum(len(c["plies"]) for c in both["curves"])
        )
        turns = [turn for c in white["curves"] for turn in zip(c["plies"], c["difficulty"], strict=True)]
        posed = [difficulty for ply, difficulty in turns if ply % 2]
        assert white["difficulty"]["challenge_created"] == pytest.approx(sum(posed) / len(posed), abs=1e-4)


def test_the_rating_ignores_elo_tags_and_allows_for_the_time_control(folder, shipped):
    (folder / "bare.pgn").write_text(
        re.sub(r"\[(\w+Elo|TimeControl) .*\n", "", (folder / "games.pgn").read_text())
    )
    tagged, bare, bullet = rated("games.pgn"), rated("bare.pgn"), rated("games.pgn", "--speed", "bullet")
    assert (bare["ipr"], bare["tests"]) == (tagged["ipr"], None)
    assert any("unknown speed are rated as blitz" in note for note in bare["notes"])
    assert bullet["ipr"] == tagged["ipr_by_speed"]["bullet"] == tagged["ipr"] - shipped.speeds["bullet"]
    assert rated("bare.pgn", "--rating", "1400")["tests"]["move_match"]["z"] == pytest.approx(
        tagged["tests"]["move_match"]["z"], abs=0.05
    )


def test_aif_gives_the_same_rating_as_its_games(folder):
    assert rated("games.aif", "--player", ZOE) == rated("games.pgn", "--player", ZOE)


def test_only_games_that_the_cache_lacks_are_analysed(folder, monkeypatch):
    before, analysed, analyse = rated("games.pgn"), [], Analyst.analyse
    monkeypatch.setattr(Analyst, "analyse", lambda *args: analysed.append(args) or analyse(*args))
    next(folder.glob("daydream/analysis/*/*.parquet")).write_bytes(b"cut short")
    assert rated("games.pgn") == before
    assert len(analysed) == 1


def test_too_few_moves_are_said_plainly(folder):
    (folder / "short.pgn").write_text("1. f3 e5 2. g4 Qh4# 0-1\n")
    found = rated("short.pgn", "--page", "short.html")
    assert (found["ipr"], found["interval"], found["moves"]) == (None, None, 0)
    assert "Too few moves to rate" in text("short.pgn")
    assert "Too few moves to rate" in (folder / "short.html").read_text()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["absent.pgn"], "does not exist"),
        (["games.pgn", "--player", "Bob"], 'no player "Bob". Did you mean "Bo"'),
        (["games.aif", "--page", "games.pgn"], "would write over games.pgn"),
        (["games.aif", "--aif", "games.aif"], "would write over games.aif"),
        (["games.pgn", "--calibration", "games.pgn"], "is not Daydream's"),
        (["games.pgn", "--calibration", "other.json"], "but the calibration holds for Rybka"),
        (["games.aif", "--calibration", "other.json"], "but the calibration holds for Rybka"),
        (["atomic.pgn"], "standard chess only"),
    ],
)
def test_refusals(folder, args, message):
    (folder / "other.json").write_text(json.dumps(json.loads(SHIPPED.read_text()) | {"engine": "Rybka"}))
    (folder / "atomic.pgn").write_text('[Variant "Atomic"]\n\n1. e4 *\n')
    with pytest.raises(DaydreamError, match=message):
        text(*args)


def test_the_page_draws_every_turn_and_keeps_names_as_text(folder):
    found = rated("games.pgn", "--player", ZOE, "--page", "page.html")
    page = (folder / "page.html").read_text()
    assert "<script" not in page
    assert page.count("Zoë &lt;script&gt;") == 2 + 4
    assert page.count("<circle") == sum(len(curve["plies"]) for curve in found["curves"])
    assert f"<b>{found['ipr']}</b>" in page
