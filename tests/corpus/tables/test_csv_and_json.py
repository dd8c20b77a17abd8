"""CSV and JSON, as sites, data sets and spreadsheets write them."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daydream.corpus import unpack
from daydream.corpus.local_files import import_files
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError

from support.sample_games import moves_of, to_parquet

# These are the columns of three games.
SAN = ["d4 d5 c4 e6", "f3 e5 g4 Qh4#", "e4 c5"]
UCI = [["d2d4", "d7d5", "c2c4", "e7e6"], ["f2f3", "e7e5", "g2g4", "d8h4"], ["e2e4", "c7c5"]]
RESULTS = ["1-0", "0-1", "1/2-1/2"]
WINNERS = ["white", "black", "draw"]
NAMES = ["Müller, Jörg", 'Al "Ace" Ng', "x;y|z"]
RATINGS = [1500, 2000, 900]
GAMES = list(zip(UCI, RESULTS, NAMES, RATINGS, strict=True))
PGNS = [
    f'[White {json.dumps(name, ensure_ascii=False)}]\n[Result "{result}"]\n\n1. {san} ; why?\n{result}\n'
    for san, result, name in zip(SAN, RESULTS, NAMES, strict=True)
]
USUAL_TABLE = {"winner": WINNERS, "white": NAMES, "white_rating": RATINGS, "moves": SAN}
# Each table, given by its columns, holds GAMES.
TABLES = {
    "usual": USUAL_TABLE,
    "capitals": {name.upper(): cells for name, cells in USUAL_TABLE.items()},
    "as tags": {"White": NAMES, "Result": RESULTS, "WhiteElo": RATINGS, "AN": [f"1. {san}" for san in SAN]},
    "in words": {
        "Moves (UCI)": [" ".join(moves) for moves in UCI],
        "Player White": NAMES,
        "Elo White": RATINGS,
        "Outcome": ["White wins", "Black wins", "Draw"],
    },
    "unknown names": {"Ergebnis": RESULTS, "Züge": SAN, "white": NAMES, "w_elo": RATINGS},
    "a count of moves": USUAL_TABLE | {"moves": [2, 2, 1], "Game": SAN},
    "whole PGN": {"white_rating": RATINGS, "pgn": PGNS},
    "moves and PGN": {"moves": SAN, "white_rating": RATINGS, "pgn": PGNS},
    "transcripts": {
        "WhiteElo": RATINGS,
        "White": NAMES,
        "Result": RESULTS,
        "transcript": [f";1.{san}" for san in SAN],
    },
    "lists": USUAL_TABLE | {"moves": UCI},
    "winner by name": USUAL_TABLE | {"winner": [NAMES[0], "Black", "="]},
    "spreadsheet numbers": USUAL_TABLE | {"white_rating": ["1,500", "2.000", "900,0"]},
}


def as_csv(table, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([table, *zip(*table.values(), strict=True)])
    return text.getvalue()


def as_objects(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def as_json_lines(games):
    return "".join(json.dumps(game) + "\n" for game in games)


def games_of(rows):
    return [(row["moves"], row["result"], row["white"], row["white_elo"]) for row in rows]


@pytest.mark.parametrize("name", TABLES)
def test_columns_mean_the_same_in_every_format(import_content, name):
    table = TABLES[name]
    files = [as_csv(table, separator) for separator in ",;\t|"]
    files.append(as_json_lines(as_objects(table)))
    files.append(to_parquet(pa.table(table)))
    for content in files:
        rows, report = import_content(content)
        assert games_of(rows) == GAMES, content
        assert report.read == 3, content


SAVED_FORMS = {
    "title": "Club games, 2024\n\n" + as_csv(USUAL_TABLE),
    "excel's hint": "\ufeffsep=;\r\n" + as_csv(USUAL_TABLE, ";"),
    "empty rows": as_csv(USUAL_TABLE).replace("\r\n", "\r\n,,,\r\n\r\n"),
    "empty columns": as_csv(USUAL_TABLE).replace("\r\n", ",,\r\n"),
    "joined": as_csv({name: cells[:1] for name, cells in USUAL_TABLE.items()})
    + "\ufeff"
    + as_csv({name: cells[1:] for name, cells in USUAL_TABLE.items()}),
    "unquoted moves": as_csv(USUAL_TABLE).replace(SAN[0], SAN[0].replace(" ", ",")),
    "packed": gzip.compress(as_csv(USUAL_TABLE).encode()),
    "a list": json.dumps(as_objects(USUAL_TABLE)),
    "an indented list": json.dumps(as_objects(USUAL_TABLE), indent=2),
    "a document": json.dumps({"games": as_objects(USUAL_TABLE)}),
    "a deeper document": json.dumps({"count": 3, "data": {"items": as_objects(USUAL_TABLE)}}, indent=1),
    "a fence": f"```json\n{as_json_lines(as_objects(USUAL_TABLE))}```\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_table_is_read_however_people_save_it(import_content, form):
    rows, report = import_content(SAVED_FORMS[form])
    assert games_of(rows) == GAMES
    assert report.read == 3


def test_a_table_needs_no_header(import_content):
    rows, _ = import_content("".join(f"g{row},{SAN[row]},{RESULTS[row]}\n" for row in range(3)))
    assert [(row["moves"], row["result"]) for row in rows] == list(zip(UCI, RESULTS, strict=True))


LONG_TABLE = {name: cells * 1500 for name, cells in TABLES["whole PGN"].items()}


@pytest.mark.parametrize(
    "write",
    [
        as_csv,
        lambda table: as_json_lines(as_objects(table)),
        lambda table: json.dumps({"games": as_objects(table)}),
    ],
)
def test_rows_survive_the_ends_of_blocks_and_groups(import_content, monkeypatch, write):
    monkeypatch.setattr(unpack, "_BLOCK_BYTES", 1009)
    assert games_of(import_content(write(LONG_TABLE))[0]) == GAMES * 1500


def lichess_game(**fields):
    players = {
        "white": {"user": {"name": "Ann", "id": "ann"}, "rating": 1500, "ratingDiff": 4},
        "black": {"user": {"name": "Bot", "id": "bot", "title": "BOT"}, "rating": 1600},
    }
    return {
        "id": "AbCd1234",
        "variant": "standard",
        "speed": "blitz",
        "createdAt": 1514851200000,
        "status": "resign",
        "players": players,
        "moves": SAN[0],
        "clocks": [300, 300],
        "opening": {"name": "Queen's Gambit"},
    } | fields


def test_json_from_lichess(import_content):
    games = [
        lichess_game(winner="black", clock={"initial": 180, "increment": 2}),
        lichess_game(status="outoftime"),
        lichess_game(status="started"),
        lichess_game(variant="threeCheck"),
        lichess_game(variant="fromPosition", initialFen="8/8/8/8/8/8/8/K6k w - - 0 1"),
        lichess_game(status="noStart", moves=""),
    ]
    rows, report = import_content(as_json_lines(games))
    assert rows[0] == {
        "moves": UCI[0],
        "result": "0-1",
        "origin": "file:games.pgn",
        "id": "AbCd1234",
        "white": "Ann",
        "black": "Bot",
        "white_elo": 1500,
        "black_elo": 1600,
        "date": "2018.01.02",
        "time_control": "180+2",
        "termination": "Normal",
        "random_plies": None,
        "split": None,
    }
    assert [(row["result"], row["termination"]) for row in rows[1:]] == [
        ("1/2-1/2", "Time forfeit"),
        ("*", "Unterminated"),
    ]
    assert report.skipped == {"another variant": 1, "set-up position": 1, "no moves": 1}


def test_a_tier_filters_json_by_its_speeds_and_titles(tmp_path, rules_of):
    people = {"white": {"rating": 1500}, "black": {"rating": 1500}}
    games = [
        lichess_game(),
        lichess_game(players=people, speed="rapid"),
        lichess_game(players=people, moves=SAN[1]),
    ]
    path = tmp_path / "games.ndjson"
    out = tmp_path / "out.parquet"
    path.write_text(as_json_lines(games))
    settings = CorpusSettings(source=[str(path)], filter={"bots": False, "speeds": ["blitz"]})
    assert import_files([path], out, rules_of("chess"), settings).filtered == {"bot": 1, "another speed": 1}
    assert pq.read_table(out)["moves"].to_pylist() == UCI[1:2]


def test_json_from_chess_com(import_content):
    game = {
        "url": "https://www.chess.com/game/live/123456789",
        "pgn": '[White "Ann"]\n\n1. d4 {[%clk 0:03:00]} 1... d5 *',
        "time_control": "180",
        "end_time": 1514851200,
        "rules": "chess",
        "fen": "8/8/8/8/8/8/8/K6k w - -",
        "white": {"rating": 1500, "result": "timeout", "username": "ann"},
        "black": {"rating": 1600, "result": "win", "username": "Bo"},
    }
    (row,), report = import_content(json.dumps({"games": [game, game | {"rules": "kingofthehill"}]}))
    expected = {
        "moves": UCI[0][:2],
        "id": "123456789",
        "result": "0-1",
        "white": "Ann",
        "black": "Bo",
        "black_elo": 1600,
        "date": "2018.01.02",
        "time_control": "180",
    }
    assert {column: row[column] for column in expected} == expected
    assert report.skipped == {"another variant": 1}


def test_an_increment_code_is_in_minutes(import_content):
    (row,), _ = import_content(
        "created_at,increment_code,victory_status,moves\n1.51486E+12,15+2,outoftime,e4 c5"
    )
    assert (row["date"], row["time_control"], row["result"]) == ("2018.01.02", "900+2", "*")


@pytest.mark.parametrize(
    ("text", "explanation"),
    [
        ('id,moves,x\n1,e4 c5,a\n2,"d4" d5,b\n3,e4 c5,c\n', "line 3: it cannot be read"),
        ("id,moves,x\n1,e4 c5,a\nNg, Al,d4 d5,b\n3,e4 c5,c\n", "line 3: it has 4 cells, and the header 3"),
        ('{"moves": "e4 c5"}\n{"moves": "d4 d\n{"moves": "e4 c5"}', "line 2: its JSON is damaged"),
        ('[{"moves": "e4 c5"}, {"moves": "e4 c5"}, {"moves": "d4 d5', "line 1: its JSON is cut short"),
        ('{"moves": "e4 c5"}\n' + '{"a":' * 9999 + '\n{"moves": "e4 c5", "white": "\\ud83d"}', "too deep"),
    ],
    ids=["quote", "cells", "line", "cut", "deep"],
)
def test_a_bad_row_is_skipped_and_named(import_content, text, explanation):
    rows, report = import_content(text)
    assert moves_of(rows) == [UCI[2]] * 2
    assert report.skipped == {"unreadable row": 1}
    assert explanation in report.examples[0]


def test_a_forfeit_in_a_table_is_skipped(import_content):
    _, report = import_content("result;moves\n+/-;\n1-0;e4 c5\n")
    assert report.skipped == {"forfeit": 1}


def test_a_result_that_names_no_side_is_not_guessed(import_content, caplog):
    rows, _ = import_content("result,moves\n0,e4 c5\nwin,d4 d5\n")
    assert [row["result"] for row in rows] == ["*", "*"]
    assert 'gives "0" as a result' in caplog.text


@pytest.mark.parametrize(
    "text", ["white,black,result\nA,B,1-0\n", '{"white": "A", "black": "B", "result": "*"}']
)
def test_a_table_with_no_moves_names_its_columns(import_content, text):
    with pytest.raises(DaydreamError, match=r'no column "moves".*white, black, result'):
        import_content(text)


# The plies and the result of each game in some sample files.
SAMPLE_FILES = {
    "result-in-braces.pgn": [(4, "0-1")],
    "no-end-marker.pgn": [(14, "0-1"), (4, "0-1")],
    "king-takes-rook.pgn": [(14, "1-0")],
    "file-letter-castling.pgn": [(14, "1-0")],
    "transcripts.txt": [(14, "*"), (4, "*")],
    "games.csv": [(6, "1-0"), (4, "0-1")],
    "lichess-api.ndjson": [(6, "1-0")],
    "chesscom-api.json": [(14, "1-0")],
}


@pytest.mark.parametrize("name", SAMPLE_FILES)
def test_sample_files_in_unusual_forms_are_read_whole(import_content, shared_data, name):
    rows, report = import_content(shared_data.parent / "cases" / name)
    assert [(len(row["moves"]), row["result"]) for row in rows] == SAMPLE_FILES[name]
    assert report.skipped == {}
