"""The analysts, on the real engines."""

from pathlib import Path

import chess
import chess.engine
import numpy as np
import pytest

from daydream import DaydreamError
from daydream.game.games import new_game
from daydream.rating.analysis.analyst import MATE
from daydream.rating.analysis.exclusions import is_eligible
from daydream.rating.analysis.fixed_depth import FixedDepthAnalyst
from daydream.rating.analysis.methods import analyst_for, new_analyst
from daydream.rating.analysis.schema import AnalysisMethod, as_table, read_analysis, write_analysis
from daydream.rating.input_games import read_games
from daydream.rating.turns import Turns
from daydream.settings import EngineSettings
from daydream.settings.rating import calibration_path
from daydream.util.files import fingerprint

STORED = Path(__file__).with_name("stored")
ITALIAN = "e4 e5 Nf3 Nc6 Bc4 Bc5 c3 Nf6 d3 d6 O-O O-O Re1 a6 Bb3 Ba7 h3 h6"


def uci(sans):
    board = chess.Board()
    return [board.push_san(san).uci() for san in sans.split()]


@pytest.fixture(scope="module")
def analyst(rules_of, shipped):
    with analyst_for(shipped.method, rules_of("chess"), EngineSettings()) as analyst:
        yield analyst


def test_every_legal_move_is_valued_whatever_came_before(analyst, games):
    rows = analyst.analyse(7, games[0][:22])
    assert [row["ply"] for row in rows] == list(range(16, 22))
    last = rows[-1]
    assert sorted(last["moves"]) == sorted(move.uci() for move in chess.Board(last["fen"]).legal_moves)
    assert last["moves"][last["rank"]] == games[0][21]
    finals = [final for _, _, final in last["values"]]
    assert finals == sorted(finals, reverse=True)
    analyst.analyse(0, games[1][:20])
    assert analyst.analyse(7, games[0][:22]) == rows


def test_the_table_does_not_depend_on_the_move_that_was_played_but_the_check_does(analyst):
    sound, blunder = (analyst.analyse(0, uci(f"{ITALIAN} Qd2 Re8 {move}"))[-1] for move in ("Qe2", "Qxh6"))
    assert (sound["moves"], sound["values"]) == (blunder["moves"], blunder["values"])
    assert sound["checked_loss"] < 50
    assert blunder["checked_loss"] > 500


def test_a_move_that_was_not_played_can_be_checked_later(analyst):
    row = analyst.analyse(0, uci(f"{ITALIAN} Qd2 Re8 Qe2"))[-1]
    ranks = [0, row["rank"], row["moves"].index("d2h6")]
    first, sound, blunder = analyst.check_other_moves([row] * 3, ranks)
    assert first == 0 <= sound < 100
    assert blunder > 500


def test_a_quiet_move_is_no_blunder_for_want_of_a_queens_retreat(analyst, monkeypatch):
    """One search of depth 4 has Rfe1 lose two pawns or more. Stockfish at depth 14 finds it sound."""
    fen = "r1b2rk1/p1qn1pb1/2pp2pp/1p2p2n/3PP2B/1BP2N2/PP1NQPPP/3R1RK1 w - - 0 13"
    monkeypatch.setattr("daydream.rating.analysis.analyst.PLIES", range(1))
    monkeypatch.setattr(
        "daydream.rating.analysis.analyst.new_game", lambda rules, _: new_game(rules, fen=fen)
    )
    [row] = analyst.analyse(0, ["f1e1"])
    assert row["checked_loss"] < 100


def test_a_move_that_allows_mate_and_one_that_gives_it(analyst):
    *_, careless, mate = analyst.analyse(0, uci("Nf3 Nf6 Ng1 Ng8 " * 4 + "f3 e5 g4 Qh4#"))
    assert careless["checked_loss"] > MATE - 400
    assert careless["values"][careless["rank"]][1] == 1 - MATE
    assert (mate["value"], mate["options"]) == (MATE - 1, 0)


@pytest.mark.parametrize(
    ("fen", "move", "value"),
    [("7k/8/6K1/8/8/8/8/5Q2 w - - 0 1", "f1f7", 0), ("7k/8/6K1/8/8/8/8/5Q2 w - - 0 1", "f1f8", MATE - 1)],
)
def test_a_move_that_ends_the_game_has_the_value_of_that_ending(analyst, monkeypatch, fen, move, value):
    monkeypatch.setattr("daydream.rating.analysis.analyst.PLIES", range(1))
    monkeypatch.setattr("daydream.rating.analysis.analyst.DECIDED", MATE)
    monkeypatch.setattr(
        "daydream.rating.analysis.analyst.new_game", lambda rules, _: new_game(rules, fen=fen)
    )
    [row] = analyst.analyse(0, [move])
    assert row["values"][row["rank"]][1] == value
    assert row["checked_loss"] == MATE - 1 - value


def test_repetitions_and_decided_positions_are_left_out(analyst):
    rows = analyst.analyse(0, uci("Nf3 Nf6 Ng1 Ng8 " * 4 + "e4 e5 Qh5 Nc6 Qxf7+ Kxf7 d3"))
    assert (rows[0]["repeats"], rows[-1]["options"]) == (4, 0)
    assert Turns.of(as_table(rows), analyst.method).ply.tolist() == [17, 18, 19, 20]


@pytest.mark.parametrize("name", ["gardner", "torpedo", "3check", "kingofthehill"])
def test_other_rule_sets_are_analysed(rules_of, shipped, monkeypatch, name):
    monkeypatch.setattr("daydream.rating.analysis.analyst.PLIES", range(4))
    rules = rules_of(name)
    game = new_game(rules)
    legal = []
    for _ in range(4):
        legal.append(sorted(game.legal))
        game.push(legal[-1][0])
    with analyst_for(shipped.method, rules, EngineSettings()) as analyst:
        rows = [row for row in analyst.analyse(0, game.moves) if row["options"]]
    assert rows
    assert all(sorted(row["moves"]) == legal[row["ply"]] and row["checked_loss"] >= 0 for row in rows)


def test_a_rule_that_the_engine_lacks_is_refused(rules_of, shipped):
    with pytest.raises(DaydreamError, match=r'lacks the daydream.* rule of "self-capture"'):
        analyst_for(shipped.method, rules_of("self-capture"), EngineSettings())


@pytest.mark.parametrize("change", [{"depth": 4}, {"engine": "Rybka 3"}, {"nodes": 500}, {"nodes": None}])
def test_a_shard_made_by_another_method_is_refused(analyst, games, tmp_path, change):
    rows = analyst.analyse(0, games[0][:18])
    write_analysis(tmp_path / "shard", rows, analyst.method)
    assert read_analysis([tmp_path / "shard"], analyst.method).to_pylist() == rows
    with pytest.raises(DaydreamError, match="to depth 2, but the calibration holds for"):
        read_analysis([tmp_path / "shard"], analyst.method._replace(**change))


def test_at_a_fixed_depth_values_are_the_movers_and_mates_are_the_extremes(rules_of):
    fen = "3r2k1/5ppp/8/8/8/8/5PPP/R5K1 b - - 0 30"
    with FixedDepthAnalyst(rules_of("chess"), 3, EngineSettings()) as analyst:
        values = analyst.values(fen, [], 6, chess.Board(fen).legal_moves.count())
        assert analyst.values(fen, ["d8d2"], 6, 1)["a1a8"][-1] == MATE - 2
    assert -2000 < values["d8d1"][-1] < -300  # it gives up the rook
    assert values["d8d2"][-1] == 2 - MATE


@pytest.mark.parametrize(
    ("name", "expected"), [(None, "c1736d9187ce595b"), ("stockfish", "7a3db33598858f77")]
)
def test_the_analysis_is_that_which_the_shipped_calibration_was_fitted_to(rules_of, request, name, expected):
    """If the analyst must change, calibrate again and raise the version in analysis/cache.py."""
    if name:
        request.getfixturevalue("stockfish")
    rules = rules_of("chess")
    game = next(read_games(STORED / "games.pgn", rules))
    with analyst_for(
        AnalysisMethod.of_calibration(calibration_path(name)), rules, EngineSettings()
    ) as analyst:
        assert fingerprint(analyst.analyse(0, game["moves"][:28])) == expected


@pytest.mark.slow
def test_checked_losses_agree_with_a_deep_search_by_stockfish(analyst, rules_of, stockfish):
    games = read_games(STORED / "games.pgn", rules_of("chess"))
    rows = [row for game in games for row in analyst.analyse(0, game["moves"]) if is_eligible(row)]
    with chess.engine.SimpleEngine.popen_uci(stockfish) as oracle:

        def value(fen, moves=None):
            found = oracle.analyse(chess.Board(fen), chess.engine.Limit(depth=12), root_moves=moves)
            return found["score"].relative.score(mate_score=MATE)

        true = [value(row["fen"]) - value(row["fen"], [chess.Move.from_uci(row["played"])]) for row in rows]
    own = [row["checked_loss"] for row in rows]
    assert len(rows) > 40
    assert np.corrcoef(np.clip([own, true], 0, 500))[0, 1] > 0.7


def test_stockfish_is_refused_for_another_board_or_in_another_version(rules_of, stockfish):
    method = AnalysisMethod.of_calibration(calibration_path("stockfish"))
    with pytest.raises(DaydreamError, match='Stockfish cannot analyse "gardner"'):
        analyst_for(method, rules_of("gardner"), EngineSettings())
    with pytest.raises(DaydreamError, match=r"holds for Stockfish 9 .* Set DAYDREAM_STOCKFISH"):
        analyst_for(method._replace(engine="Stockfish 9"), rules_of("chess"), EngineSettings())


@pytest.mark.parametrize(
    ("program", "message"),
    [("", "none on the PATH"), ("absent", '"absent" is not a program'), ("/bin/echo", "is not Stockfish")],
)
def test_a_missing_stockfish_is_said_plainly(rules_of, monkeypatch, tmp_path, program, message):
    rules = rules_of("chess")
    monkeypatch.setenv("DAYDREAM_STOCKFISH", program)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("daydream.rating.analysis.engines._DEBIAN_GAMES", str(tmp_path))
    with pytest.raises(DaydreamError, match=message):
        new_analyst(rules, "stockfish", 2, 1000, EngineSettings())
