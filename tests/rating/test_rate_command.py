import json
import re
import shutil
from pathlib import Path

import chess
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from daydream import DaydreamError
from daydream.cli.rate import rate
from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.pgn import write_game
from daydream.game.players import EnginePlayer, play_out
from daydream.rating.analysis.analyst import CheckingAnalyst
from daydream.rating.analysis.error_check import check_errors
from daydream.rating.analysis.fixed_depth import FixedDepthAnalyst
from daydream.rating.analysis.schema import as_table, turn_row
from daydream.rating.calibration.calibration import SHIPPED_CALIBRATION
from daydream.rating.rated_play import Rater
from daydream.reports.terminal.rating import as_text
from daydream.results.rating import RateOutput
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


def test_an_engine_is_rated_above_the_range_and_stands_out_at_its_tagged_rating(
    folder, rules_of, tmp_path, monkeypatch
):
    """The other tests' games are played at depth 6, which a sound analysis finds full of errors."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # The shared cache is for games.pgn alone.
    rules = rules_of("chess")
    tags = {"White": ZOE, "WhiteElo": "1500", "TimeControl": "300+0"}
    with Engine(rules.definition) as engine, (folder / "strong.pgn").open("w") as file:
        for opening in ("e2e4", "d2d4", "c2c4", "g1f3"):
            game = new_game(rules).extend([opening])
            player = EnginePlayer(engine, 11)
            play_out(game, player, player, np.random.default_rng(1), 48)
            file.write(write_game(rules, game.moves, "*", tags))
    found = rated("strong.pgn", "--player", ZOE.upper())
    printed = text("strong.pgn", "--player", ZOE)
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


def test_a_rating_at_another_time_control_is_not_extrapolated(folder):
    by_speed = {"bullet": 4474, "blitz": 2700, "rapid": 800, "classical": 799}
    result = RateOutput.model_validate(rated("games.pgn") | {"ipr_by_speed": by_speed})
    assert "bullet over 2700, blitz 2700, rapid 800, classical under 800." in as_text("games.pgn", result)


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
    analyse = CheckingAnalyst.analyse
    monkeypatch.setattr(CheckingAnalyst, "analyse", lambda *args: analysed.append(args) or analyse(*args))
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
    assert [row["ipr"] for row in rows.values()] == sorted(
        (row["ipr"] for row in rows.values()), reverse=True
    )
    widths = {name: row["interval"][1] - row["interval"][0] for name, row in rows.items()}
    assert widths["=1+1"] > widths["Zoë"]
    for name, row in rows.items():
        alone = rated(*event, "--player", name)
        for key in ("ipr", "interval", "moves", "tests", "difficulty", "worst_errors", "hardest_turns"):
            assert row[key] == alone[key]
    assert found["ipr"] == rated(*event)["ipr"]
    assert "Sides that name no player are in no row: 1 of 8." in found["notes"]


def test_the_table_and_the_csv_hold_the_same_rows(folder, event):
    rows = rated(*event, "--by-player", "--csv", "table.csv")["players"]
    place = [row["player"] for row in rows].index("Zoë")
    zoe = rows[place]
    low, high = map(str, zoe["interval"])
    heading, *lines = text(*event, "--by-player", "--csv", "table.csv").splitlines()[2:6]
    assert lines[place].split()[:8] == [
        "Zoë",
        "4",
        "1.5",
        str(zoe["moves"]),
        str(zoe["ipr"]),
        low,
        "to",
        high,
    ]
    assert {cell_len(line) for line in lines} == {len(heading)}
    table = pd.read_csv(folder / "table.csv")
    assert table["player"].tolist() == [row["player"].replace("=", "'=") for row in rows]
    assert table.loc[place, ["ipr", "interval_low", "interval_high"]].tolist() == [
        zoe["ipr"],
        *zoe["interval"],
    ]
    assert table["move_match_z"][place] == pytest.approx(zoe["tests"]["move_match"]["z"], abs=1e-4)
    assert table["move_match_z"].drop(place).isna().all()


def test_an_event_is_analysed_once(event, tmp_path, monkeypatch):
    analysed = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(CheckingAnalyst, "analyse", lambda _, number, moves: analysed.append(moves) or [])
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
    monkeypatch.delattr(FixedDepthAnalyst, "analyse")
    found = rated(str(STORED / "games.pgn"), "--calibration", str(STORED / "calibration.json"))
    for key, value in json.loads((STORED / "expected.json").read_text()).items():
        assert found[key] == pytest.approx(value, abs=2 * (key != "moves"))


def test_the_analysis_is_still_that_which_stored_calibrations_were_fitted_to(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    text(str(STORED / "games.pgn"), "--calibration", str(STORED / "calibration.json"))
    stored = list(STORED.glob("analysis/*/*.parquet"))
    assert stored
    for file in stored:
        made = pq.read_table(tmp_path / "daydream" / file.relative_to(STORED))
        assert made.drop_columns("checked_loss") == pq.read_table(file)


def test_a_calibration_of_format_2_gives_what_it_gave(folder):
    arguments = [str(STORED / "games.pgn"), "--calibration", str(STORED / "calibration-format-2.json")]
    found = rated(*arguments, "--rating", "1500")
    assert (found["ipr"], found["interval"], found["moves"]) == (3304, [1680, 4435], 54)
    assert found["ipr_by_speed"] == {"bullet": 3304, "blitz": 3058, "rapid": 2937, "classical": 2872}
    assert found["difficulty"]["faced"] == pytest.approx(0.517504)
    assert found["tests"]["scaled_difference"]["z"] == pytest.approx(2.732601)
    with pytest.raises(DaydreamError, match="--by-phase needs a curve for each phase"):
        text(*arguments, "--by-phase")


def test_analysis_by_an_earlier_method_is_never_mixed_in(folder, tmp_path, monkeypatch):
    games = str(STORED / "games.pgn")
    expected = text(games, "--rating", "1500").partition(":")[2]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    text(games, "--calibration", str(STORED / "calibration.json"), "--aif", "earlier.aif")
    assert list(tmp_path.glob("daydream/analysis/*/*.parquet"))
    assert text("earlier.aif", "--rating", "1500").partition(":")[2] == expected


def test_stockfish_rates_with_its_own_calibration(folder, stockfish):
    printed = text("games.pgn", "--calibration", "stockfish", "--aif", "stockfish.aif")
    assert "by Stockfish 15.1 on 2,000 nodes" in printed
    assert printed.splitlines()[0] != text("games.pgn").splitlines()[0]
    assert text("stockfish.aif", "--calibration", "stockfish").partition(":")[2] == printed.partition(":")[2]
    with pytest.raises(DaydreamError, match="this is Stockfish"):
        text("stockfish.aif")


def test_each_phase_is_rated_on_request(folder, event):
    assert rated("games.pgn")["phases"] is None
    found = rated("games.pgn", "--by-phase", "--page", "phases.html")
    phases = found["phases"]
    assert sum(phase["moves"] for phase in phases.values()) == found["moves"]
    opening = phases["opening"]
    assert opening["moves"] == sum(ply < 30 for curve in found["curves"] for ply in curve["plies"])
    assert opening["interval"][0] < opening["ipr"] < opening["interval"][1]
    assert re.search(rf"Opening +{opening['moves']} +{opening['ipr']} ", text("games.pgn", "--by-phase"))
    assert (
        f"<td>Opening</td><td>{opening['moves']}</td><td>{opening['ipr']}<"
        in (folder / "phases.html").read_text()
    )
    rows = rated(*event, "--by-player", "--by-phase", "--csv", "phases.csv")["players"]
    assert pd.read_csv("phases.csv")["opening_ipr"].tolist() == [
        row["phases"]["opening"]["ipr"] for row in rows
    ]


def test_a_sound_move_that_the_analysis_takes_for_a_blunder_is_shown_as_no_error(rules_of, stored):
    """At depth 4 the engine has Rfe1 lose two pawns. Stockfish at depth 14 finds it sound."""
    rules = rules_of("chess")
    fen = "r1b2rk1/p1qn1pb1/2pp2pp/1p2p2n/3PP2B/1BP2N2/PP1NQPPP/3R1RK1 w - - 0 13"
    with FixedDepthAnalyst(rules, 4, EngineSettings()) as analyst:
        values = analyst.values(fen, [], 4, chess.Board(fen).legal_moves.count())
    row = turn_row({"game": 0, "ply": 24, "fen": fen, "played": "f1e1", "repeats": 0}, values)
    assert row["value"] - values["f1e1"][-1] > 200
    analysis = as_table([row])
    game = {"speed": "blitz", "result": "*"} | dict.fromkeys(["white", "black", "date", "white_elo"])
    checks = check_errors(analysis, [0], rules, EngineSettings(), 1)
    play, [curve] = Rater({0: game}, analysis, stored("calibration.json"), checks=checks).rate({0: [0]})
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
        (["games.pgn", "--calibration", "absent"], 'there is no file "absent"'),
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
