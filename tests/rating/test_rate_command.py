import json
import re
import shutil
from pathlib import Path

import chess
import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from daydream import DaydreamError
from daydream.cli.rate import rate
from daydream.game.pgn import write_game
from daydream.rating.analysis.analyst import Analyst
from daydream.rating.analysis.error_check import check_errors
from daydream.rating.analysis.schema import as_table, turn_row
from daydream.rating.calibration.calibration import SHIPPED_CALIBRATION, Calibration
from daydream.rating.rated_play import Rater
from daydream.settings import EngineSettings

pytestmark = pytest.mark.slow

STORED = Path(__file__).with_name("stored")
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
        patch.setattr(
            "daydream.game.variants.verification.load_rules", lambda name, _: rules_of(name)
        )  # verified once
        text("games.pgn", "--aif", "games.aif")
        yield folder


def text(*args):
    return CliRunner().invoke(rate, args, catch_exceptions=False).stdout


def rated(*args):
    return json.loads(text(*args, "--json"))


def test_an_engine_is_rated_above_the_range_and_stands_out_at_its_tagged_rating(folder):
    found = rated("games.pgn", "--player", ZOE.upper())
    printed = text("games.pgn", "--player", ZOE)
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


def test_the_rating_ignores_elo_tags_and_allows_for_the_time_control(folder):
    (folder / "bare.pgn").write_text(
        re.sub(r"\[(\w+Elo|TimeControl) .*\n", "", (folder / "games.pgn").read_text())
    )
    tagged = rated("games.pgn")
    bare = rated("bare.pgn")
    bullet = rated("games.pgn", "--speed", "bullet")
    assert (bare["ipr"], bare["tests"]) == (tagged["ipr"], None)
    assert any("unknown speed are rated as blitz" in note for note in bare["notes"])
    assert bullet["ipr"] == tagged["ipr_by_speed"]["bullet"] > tagged["ipr"] + 100
    assert rated("bare.pgn", "--rating", "1400")["tests"]["move_match"]["z"] == pytest.approx(
        tagged["tests"]["move_match"]["z"], abs=0.05
    )


def test_aif_gives_the_same_rating_as_its_games(folder):
    assert rated("games.aif", "--player", ZOE) == rated("games.pgn", "--player", ZOE)


def test_only_games_that_the_cache_lacks_are_analysed(folder, monkeypatch):
    before = rated("games.pgn")
    analysed = []
    analyse = Analyst.analyse
    monkeypatch.setattr(Analyst, "analyse", lambda *args: analysed.append(args) or analyse(*args))
    next(folder.glob("daydream/analysis/*/*.parquet")).write_bytes(b"cut short")
    assert rated("games.pgn") == before
    assert len(analysed) == 1


@pytest.fixture(scope="module")
def event(folder, games, rules_of):
    """Two rounds, in a file each. Zoë has White, and is typed in another way in the last game."""
    pairs = [
        ("Zoë", "李 雷", "1-0"),
        ("Zoë", "=1+1", "1/2-1/2"),
        ("Zoë", "李 雷", "0-1"),
        ("ZOE\u0308", "?", "*"),
    ]
    written = [
        write_game(rules_of("chess"), moves, result, {"White": white, "Black": black, "WhiteElo": "1500"})
        for moves, (white, black, result) in zip(games, pairs, strict=True)
    ]
    (folder / "one.pgn").write_text("".join(written[:2]))
    (folder / "two.pgn").write_text("".join(written[2:]))
    return ["one.pgn", "two.pgn"]


def test_each_row_is_that_players_own_rating(event):
    found = rated(*event, "--by-player")
    rows = {row["player"]: row for row in found["players"]}
    assert {name: (row["games"], row["points"], row["elo"]) for name, row in rows.items()} == {
        "Zoë": (4, 1.5, 1500),
        "李 雷": (2, 1, None),
        "=1+1": (1, 0.5, None),
    }
    assert [row["ipr"] is None for row in rows.values()] == [False, True, True]
    for name, row in rows.items():
        alone = rated(*event, "--player", name)
        for key in ("ipr", "interval", "moves", "tests", "difficulty", "worst_errors", "hardest_turns"):
            assert row[key] == alone[key]
    assert found["ipr"] == rated(*event)["ipr"]
    assert "Sides that name no player are in no row: 1 of 8." in found["notes"]


def test_the_table_and_the_csv_hold_the_same_rows(folder, event):
    first, *_ = rated(*event, "--by-player", "--csv", "table.csv")["players"]
    low, high = map(str, first["interval"])
    heading, *lines = text(*event, "--by-player", "--csv", "table.csv").splitlines()[2:6]
    assert lines[0].split()[:8] == [
        "Zoë",
        "4",
        "1.5",
        str(first["moves"]),
        str(first["ipr"]),
        low,
        "to",
        high,
    ]
    assert {cell_len(line) for line in lines} == {len(heading)}
    table = pd.read_csv(folder / "table.csv")
    assert table["player"].tolist() == ["Zoë", "'=1+1", "李 雷"]
    assert table.loc[0, ["ipr", "interval_low", "interval_high"]].tolist() == [
        first["ipr"],
        *first["interval"],
    ]
    assert table["move_match_z"][0] == pytest.approx(first["tests"]["move_match"]["z"], abs=1e-4)
    assert table["ipr"][1:].isna().all()


def test_an_event_is_analysed_once(event, tmp_path, monkeypatch):
    analysed = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(Analyst, "analyse", lambda _, number, moves: analysed.append(moves) or [])
    text(*event, *event, "--by-player")
    assert len(analysed) == 4


@pytest.mark.parametrize(
    "files",
    [
        ["games.pgn", "games.pgn"],
        ["twice.pgn"],
        ["games.aif", "games.pgn"],
        ["games.pgn", "retyped.pgn"],
        ["moves.txt", "games.aif"],
    ],
)
def test_a_game_that_appears_twice_counts_once(folder, games, files):
    pgn = (folder / "games.pgn").read_text()
    (folder / "twice.pgn").write_text(pgn * 2)
    (folder / "retyped.pgn").write_text(pgn.replace('"Bo"', '" BO"').replace("????.??.??", "2020.01.02"))
    (folder / "moves.txt").write_text("".join(" ".join(moves) + "\n" for moves in games))
    once = rated("games.pgn", "--player", "Bo")
    twice = rated(*files, "--player", "Bo")
    for key in ("games", "moves", "ipr", "interval", "tests", "speeds"):
        assert twice[key] == once[key]
    assert (once["duplicates"], twice["duplicates"]) == (0, 4)
    assert twice["notes"][-1].startswith("Left out 4 copies")


def test_the_same_moves_by_other_players_are_another_game(folder):
    (folder / "others.pgn").write_text((folder / "games.pgn").read_text().replace('"Bo"', '"Cy"'))
    rows = rated("games.aif", "others.pgn", "--by-player")["players"]
    assert {row["player"]: row["games"] for row in rows} == {ZOE: 8, "Bo": 4, "Cy": 4}
    assert len({row["ipr"] for row in rows if row["player"] != ZOE}) == 1


def test_a_queen_given_away_is_the_worst_error(folder):
    opening = "1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. c3 Nf6 5. d3 d6 6. O-O O-O 7. Re1 a6 8. Bb3 Ba7 9. h3 h6"
    (folder / "queen.pgn").write_text(
        f'[White "Al"]\n[Black "Bo"]\n\n{opening} 10. Qd2 Re8 11. Qxh6 gxh6 0-1\n'
    )
    found = rated("queen.pgn")
    worst = found["worst_errors"][0]
    assert (worst["game"], worst["ply"], worst["played"]["san"]) == (1, 20, "Qxh6")
    board = chess.Board(worst["fen"])
    assert board.parse_san(worst["better"]["san"]).uci() == worst["better"]["uci"] != "d2h6"
    assert worst["better"]["value"] > worst["played"]["value"] + 400
    assert [error["ply"] for error in found["curves"][0]["confirmed_errors"]] == [20]
    assert found["hardest_turns"][0]["difficulty"] == max(found["curves"][0]["difficulty"])
    black = rated("queen.pgn", "--player", "Bo")
    assert {moment["ply"] % 2 for moment in black["hardest_turns"] + black["worst_errors"]} == {1}


@pytest.mark.parametrize("source", ["games.pgn", "games.aif"])
def test_names_are_read_in_the_encoding_that_is_given(folder, source):
    saved = folder / f"koi8-{source}"
    saved.write_text((folder / source).read_text().replace(ZOE, "Таль"), encoding="koi8-r")
    rows = rated(saved.name, "--by-player", "--encoding", "koi8-r")["players"]
    assert {row["player"] for row in rows} == {"Таль", "Bo"}


def test_the_first_releases_calibration_and_cache_give_what_they_gave(folder, tmp_path, monkeypatch):
    shutil.copytree(STORED / "analysis", tmp_path / "daydream" / "analysis")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delattr(Analyst, "analyse")
    found = rated(str(STORED / "games.pgn"), "--calibration", str(STORED / "calibration.json"))
    for key, value in json.loads((STORED / "expected.json").read_text()).items():
        assert found[key] == pytest.approx(value, abs=2 * (key != "moves"))


def test_the_analysis_is_still_that_which_the_calibrations_were_fitted_to(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    text(str(STORED / "games.pgn"))
    stored = list(STORED.glob("analysis/*/*.parquet"))
    assert stored
    for file in stored:
        assert pq.read_table(tmp_path / "daydream" / file.relative_to(STORED)) == pq.read_table(file)


def test_a_sound_move_that_the_analysis_takes_for_a_blunder_is_shown_as_no_error(rules_of):
    """At depth 4 the engine has Rfe1 lose two pawns. Stockfish at depth 14 finds it sound."""
    rules = rules_of("chess")
    fen = "r1b2rk1/p1qn1pb1/2pp2pp/1p2p2n/3PP2B/1BP2N2/PP1NQPPP/3R1RK1 w - - 0 13"
    with Analyst(rules, 4, EngineSettings()) as analyst:
        values = analyst.values(fen, [], 4, chess.Board(fen).legal_moves.count())
    row = turn_row({"game": 0, "ply": 24, "fen": fen, "played": "f1e1", "repeats": 0}, values)
    assert row["value"] - values["f1e1"][-1] > 200
    analysis = as_table([row])
    game = {"speed": "blitz", "result": "*"} | dict.fromkeys(["white", "black", "date", "white_elo"])
    checks = check_errors(analysis, [0], rules, EngineSettings(), 1)
    play, [curve] = Rater({0: game}, analysis, Calibration.read(), checks=checks).rate({0: [0]})
    assert play.worst_errors == curve.confirmed_errors == []
    [hardest] = play.hardest_turns
    assert hardest.better is None
    assert abs(hardest.played.value) < 150


def test_minutes_are_told_from_seconds_or_else_the_doubt_is_said(folder, games):
    line = chess.Board().variation_san(map(chess.Move.from_uci, games[0]))
    for clock, speed in (("{ [%clk 1:29:50] }", "classical"), ("", "rapid")):
        (folder / "open.pgn").write_text(
            f'[TimeControl "90+30"]\n\n{line.replace(" 2.", f" {clock} 2.", 1)} *\n'
        )
        printed = text("open.pgn")
        assert f"({speed})" in printed
        assert ("If it is in minutes, give --speed" in printed) == (speed == "rapid")


def test_no_terminal_escape_reaches_the_csv_or_the_aif(folder):
    (folder / "escape.pgn").write_text((folder / "games.pgn").read_text().replace('"Bo"', '"=\x1b[2JBo"'))
    text("escape.pgn", "--by-player", "--csv", "escape.csv", "--aif", "escape.aif")
    assert "'=?[2JBo" in set(pd.read_csv("escape.csv").player)
    assert "\x1b" not in (folder / "escape.aif").read_text()


def test_the_engine_of_engine_path_does_the_analysis(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").mkdir()
    (tmp_path / "config" / "config.yaml").write_text("engine: {path: no-such-engine}\n")
    with pytest.raises(DaydreamError, match=r'engine\.path: "no-such-engine" is not a program'):
        text(str(folder / "games.pgn"), "--by-player")


@pytest.mark.parametrize("name", ["table.txt", "api.ndjson"])
def test_tables_and_json_are_rated_as_their_pgn_is(folder, games, name):
    lines = [chess.Board().variation_san(map(chess.Move.from_uci, moves)) for moves in games]
    rows = "".join(f"Al;Bo;300+0;{line}\n" for line in lines)
    (folder / "table.txt").write_text(f"White;Black;TimeControl;Moves\n{rows}")
    players = {"white": {"user": {"name": "Al"}}, "black": {"user": {"name": "Bo"}}}
    records = (json.dumps({"speed": "blitz", "players": players, "moves": line}) for line in lines)
    (folder / "api.ndjson").write_text("\n".join(records))
    found = rated(name, "--player", "Bo")
    expected = rated("games.pgn", "--player", "Bo")
    assert (found["interval"], found["speeds"]) == (expected["interval"], expected["speeds"])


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
        (["games.aif", "--page", "games.pgn"], "games.pgn exists, and is not recorded"),
        (["games.aif", "--aif", "games.aif"], "games.aif is both read and written"),
        (["games.pgn", "--calibration", "games.pgn"], "is not Daydream's"),
        (["games.pgn", "--calibration", "other.json"], "but the calibration holds for Rybka"),
        (["games.aif", "--calibration", "other.json"], "but the calibration holds for Rybka"),
        (["games.pgn", "absent.pgn"], "absent.pgn does not exist"),
        (["games.pgn", "--by-player", "--player", "Bo"], "Give one of the two"),
        (["games.pgn", "--csv", "table.csv"], "Add --by-player"),
        (["games.pgn", "--by-player", "--csv", "games.csv"], "games.csv exists, and is not recorded"),
        (["games.pgn", "--page", "out", "--aif", "out"], "name the same file"),
        (["nameless.pgn", "--by-player"], "names no players. Leave out --by-player"),
        (["atomic.pgn"], "standard chess only"),
    ],
)
def test_refusals(folder, args, message):
    (folder / "other.json").write_text(
        json.dumps(json.loads(SHIPPED_CALIBRATION.read_text()) | {"engine": "Rybka"})
    )
    (folder / "atomic.pgn").write_text('[Variant "Atomic"]\n\n1. e4 *\n')
    (folder / "games.csv").write_text("white,black,moves\nAl,Bo,e4 e5\n")
    (folder / "nameless.pgn").write_text("1. e4 *\n")
    with pytest.raises(DaydreamError, match=message):
        text(*args)


def test_the_page_draws_every_turn_and_keeps_names_as_text(folder):
    found = rated("games.pgn", "--player", ZOE, "--page", "page.html")
    page = (folder / "page.html").read_text()
    assert "<script>alert" not in page
    assert page.count("Zoë &lt;script&gt;") == 2 + 4
    assert page.count("<circle") == sum(len(curve["plies"]) for curve in found["curves"])
    assert page.count('class="gross"') == sum(len(curve["confirmed_errors"]) for curve in found["curves"])
    assert f"<b>{found['ipr']}</b>" in page
