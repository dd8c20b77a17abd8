import pytest

from daydream import DaydreamError
from daydream.rating.analysis import aif
from daydream.rating.analysis.aif_conversion import read_aif
from daydream.rating.analysis.schema import AnalysisMethod
from daydream.rating.input_games import speed_of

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
    [(game, [row])] = read_aif(tmp_path / "old", AnalysisMethod("Engine 1", 2))
    assert (game["white"], game["speed"], row["ply"], row["played"]) == ("A", "rapid", 39, "e8g8")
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
        ("[FEN", '[NodeBudget "many"]\n[FEN', "line 6: cannot use this turn"),
        ("Engine 1", "Komodo", "this is Komodo at depth 2, but the calibration holds for Engine 1"),
        (OLD[OLD.index("---") :], "", "no table of values"),
    ],
)
def test_bad_aif_is_refused_with_its_place(tmp_path, old, new, message):
    (tmp_path / "bad").write_text(OLD.replace(old, new))
    with pytest.raises(DaydreamError, match=message):
        list(read_aif(tmp_path / "bad", AnalysisMethod("Engine 1", 2)))


def test_another_method_of_the_same_engine_is_never_mixed_in(tmp_path):
    method = AnalysisMethod("Engine 1", 1, 4000)
    (tmp_path / "old").write_text(OLD)
    [(game, rows)] = read_aif(tmp_path / "old", method)
    assert (game["moves"], rows) == (["e2e4"], None)
    (tmp_path / "old").write_text(OLD.replace("1. e4 *", ""))
    with pytest.raises(DaydreamError, match="Give the games as PGN"):
        list(read_aif(tmp_path / "old", method))


def test_the_clock_names_the_speed_and_else_the_event():
    assert speed_of("300+3", "Rated Classical game") == "blitz"
    assert speed_of(None, "Rated UltraBullet tournament") == "ultrabullet"
    assert speed_of(None, "Blitzen Open") == speed_of(None, None) == "unknown"
