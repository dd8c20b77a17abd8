import chess
import pytest

from daydream import DaydreamError
from daydream.rating.analysis import aif
from daydream.rating.analysis.aif_conversion import read_aif
from daydream.rating.analysis.analyst import MATE, Analyst
from daydream.rating.analysis.schema import AnalysisMethod, as_table, read_analysis, write_analysis
from daydream.rating.input_games import speed_of
from daydream.rating.turns import Turns
from daydream.settings import EngineSettings

OLD = """[Event "Rated Rapid game"]
[White "A"]

1. e4 *

[GameID "x"]
[EngineID "Engine 1 "]
[MoveNo "20-b"]
[MovePlayed "0-0"]
[FEN "4k2r/7p/7P/8/8/8/8/K7 b k - 0 20"]
------------------
        1    2
------------------
0-0   -026 -108
Rg8   n.a. -050
Rf8   +008  000
Kf8   -300 PRUN
Kf7   NREC +020
Ke7   +001 +020
Kd7   +001 +020
Kd8   +001 +020
==================
"""


@pytest.fixture(scope="module")
def analyst(rules_of):
    with Analyst(rules_of("chess"), 3, EngineSettings()) as analyst:
        yield analyst


def test_every_legal_move_is_valued_at_every_depth_whatever_came_before(analyst, games):
    rows = analyst.analyse(7, games[0][:22])
    assert [row["ply"] for row in rows] == list(range(16, 22))
    board = chess.Board()
    for move in games[0][:21]:
        board.push_uci(move)
    last = rows[-1]
    assert sorted(last["moves"]) == sorted(move.uci() for move in board.legal_moves)
    assert last["moves"][last["rank"]] == games[0][21]
    finals = [third for _, _, third in last["values"]]
    assert finals == sorted(finals, reverse=True)
    assert any(first != third for first, _, third in last["values"])
    analyst.analyse(0, games[1][:20])
    assert analyst.analyse(7, games[0][:22]) == rows


def test_values_are_the_movers_and_mates_are_the_extremes(analyst):
    fen = "3r2k1/5ppp/8/8/8/8/5PPP/R5K1 b - - 0 30"
    values = analyst.values(fen, [], 6, chess.Board(fen).legal_moves.count())
    assert -2000 < values["d8d1"][-1] < -300  # it gives up the rook
    assert values["d8d2"][-1] == 2 - MATE
    assert analyst.values(fen, ["d8d2"], 6, 1)["a1a8"][-1] == MATE - 2


def test_repetitions_and_decided_positions_are_left_out(analyst):
    shuffle = ["g1f3", "g8f6", "f3g1", "f6g8"] * 4
    rows = analyst.analyse(0, [*shuffle, "e2e4", "e7e5", "d1h5", "g8f6", "h5f7", "e8f7", "d2d3"])
    assert (rows[0]["repeats"], rows[-1]["options"]) == (4, 0)
    assert Turns.of(as_table(rows), 3).ply.tolist() == [17, 18, 19, 20]


def test_a_rule_that_the_engine_lacks_is_refused(rules_of):
    with pytest.raises(DaydreamError, match=r'lacks the daydream.* rule of "self-capture"'):
        Analyst(rules_of("self-capture"), 3, EngineSettings())


@pytest.mark.parametrize("change", [{"depth": 4}, {"engine": "Rybka 3"}])
def test_a_shard_made_with_other_settings_is_refused(analyst, games, tmp_path, change):
    rows = analyst.analyse(0, games[0][:18])
    write_analysis(tmp_path / "shard", rows, analyst.method)
    assert read_analysis([tmp_path / "shard"], analyst.method).to_pylist() == rows
    with pytest.raises(DaydreamError, match="at depth 3, but the calibration holds for"):
        read_analysis([tmp_path / "shard"], analyst.method._replace(**change))


def test_the_block_in_the_lecture_notes_parses(shared_data):
    notes = (shared_data.parent / "papers" / "regan-model-notes.txt").read_text()
    [record] = aif.parse(notes[notes.index("[GID") : notes.index("The numbers say")], "notes")
    [block] = record.turns
    assert (block.tags["Turn"], block.tags["MovePlayed"], block.depths) == ("31-w", "Re2", [*range(1, 24)])
    assert (len(block.moves), block.moves["Rad1"][:4], block.moves["b3"][-1]) == (16, [41, 35, 29, 0], -113)
    assert [cells[-1] for cells in block.moves.values()].count(-71) == 14
    assert aif.parse(aif.to_text([record]), "copy") == [record]


def test_older_aif_with_its_marks_and_zeros(tmp_path):
    first, second = aif.parse((OLD + OLD).replace("\n", "\r\n"), "old")
    assert first == second
    assert first.turns[0].tags["Turn"] == "20-b"
    assert aif.parse(aif.to_text([first]), "copy") == [first]
    (tmp_path / "old").write_text(OLD)
    games, analysis = read_aif(tmp_path / "old", AnalysisMethod("Engine 1", 2))
    [row] = analysis.to_pylist()
    assert (games[0]["white"], games[0]["speed"], row["ply"], row["played"]) == ("A", "rapid", 39, "e8g8")
    assert row["values"][:5] == [[26, 108], [50, 50], [-8, 0], [300, -20], [-20, -20]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-050", "-0x0", 'line 15: "-0x0" is no value'),
        (" -050", "", "line 15: Rg8 has 1 values for 2 depths"),
        ("        1    2\n", "", "a row of depths should come before"),
        ("Kd8   +001 +020\n", "", "does not list every legal move"),
        ("Kd8", "Qd8", "line 6: cannot use this turn"),
        ("[FEN", "[Fen", "no 'FEN' tag"),
        ("Engine 1", "Komodo", "this is Komodo at depth 2, but the calibration holds for Engine 1"),
        (OLD[OLD.index("---") :], "", "no table of values"),
    ],
)
def test_bad_aif_is_refused_with_its_place(tmp_path, old, new, message):
    (tmp_path / "bad").write_text(OLD.replace(old, new))
    with pytest.raises(DaydreamError, match=message):
        read_aif(tmp_path / "bad", AnalysisMethod("Engine 1", 2))


def test_the_clock_names_the_speed_and_else_the_event():
    assert speed_of("300+3", "Rated Classical game") == "blitz"
    assert speed_of(None, "Rated UltraBullet tournament") == "ultrabullet"
    assert speed_of(None, "Blitzen Open") == speed_of(None, None) == "unknown"
