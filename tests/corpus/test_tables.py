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

from support.sample_games import moves_of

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
USUAL = {"winner": WINNERS, "white": NAMES, "white_rating": RATINGS, "moves": SAN}
TABLES = {
    "usual": USUAL,
    "capitals": {name.upper(): cells for name, cells in USUAL.items()},
    "as tags": {"White": NAMES, "Result": RESULTS, "WhiteElo": RATINGS, "AN": [f"1. {san}" for san in SAN]},
    "in words": {
        "Moves (UCI)": map(" ".join, UCI),
        "Player White": NAMES,
        "Elo White": RATINGS,
        "Outcome": ["White wins", "Black wins", "Draw"],
    },
    "unknown names": {"Ergebnis": RESULTS, "Züge": SAN, "white": NAMES, "w_elo": RATINGS},
    "a count of moves": USUAL | {"moves": [2, 2, 1], "Game": SAN},
    "whole PGN": {"white_rating": RATINGS, "pgn": PGNS},
    "moves and PGN": {"moves": SAN, "white_rating": RATINGS, "pgn": PGNS},
    "transcripts": {
        "WhiteElo": RATINGS,
        "White": NAMES,
        "Result": RESULTS,
        "transcript": [f";1.{san}" for san in SAN],
    },
    "lists": USUAL | {"moves": UCI},
    "winner by name": USUAL | {"winner": [NAMES[0], "Black", "="]},
    "spreadsheet numbers": USUAL | {"white_rating": ["1,500", "2.000", "900,0"]},
}
TABLES = {name: {column: list(cells) for column, cells in table.items()} for name, table in TABLES.items()}


def as_csv(table, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([table, *zip(*table.values(), strict=True)])
    return text.getvalue()


def objects(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def as_lines(games):
    return "".join(json.dumps(game) + "\n" for game in games)


def as_parquet(table):
    buffer = io.BytesIO()
    pq.write_table(pa.table(table), buffer)
    return buffer.getvalue()


def games_of(rows):
    return [(row["moves"], row["result"], row["white"], row["white_elo"]) for row in rows]


@pytest.mark.parametrize("name", TABLES)
def test_columns_mean_the_same_in_every_format(read_back, name):
    table = TABLES[name]
    files = [*(as_csv(table, mark) for mark in ",;\t|"), as_lines(objects(table)), as_parquet(table)]
    for content in files:
        rows, report = read_back(content)
        assert (games_of(rows), report.read) == (GAMES, 3), content


SAVED = {
    "title": "Club games, 2024\n\n" + as_csv(USUAL),
    "excel's hint": "\ufeffsep=;\r\n" + as_csv(USUAL, ";"),
    "empty rows": as_csv(USUAL).replace("\r\n", "\r\n,,,\r\n\r\n"),
    "empty columns": as_csv(USUAL).replace("\r\n", ",,\r\n"),
    "joined": as_csv({name: cells[:1] for name, cells in USUAL.items()})
    + "\ufeff"
    + as_csv({name: cells[1:] for name, cells in USUAL.items()}),
    "unquoted moves": as_csv(USUAL).replace(SAN[0], SAN[0].replace(" ", ",")),
    "packed": gzip.compress(as_csv(USUAL).encode()),
    "a list": json.dumps(objects(USUAL)),
    "an indented list": json.dumps(objects(USUAL), indent=2),
    "a document": json.dumps({"games": objects(USUAL)}),
    "a deeper document": json.dumps({"count": 3, "data": {"items": objects(USUAL)}}, indent=1),
    "a fence": f"```json\n{as_lines(objects(USUAL))}```\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(read_back, form):
    rows, report = read_back(SAVED[form])
    assert (games_of(rows), report.read) == (GAMES, 3)


def test_a_table_needs_no_header(read_back):
    rows, _ = read_back("".join(f"g{n},{SAN[n]},{RESULTS[n]}\n" for n in range(3)))
    assert [(row["moves"], row["result"]) for row in rows] == list(zip(UCI, RESULTS, strict=True))


LONG = {name: cells * 1500 for name, cells in TABLES["whole PGN"].items()}


@pytest.mark.parametrize(
    "write",
    [as_csv, lambda table: as_lines(objects(table)), lambda table: json.dumps({"games": objects(table)})],
)
def test_rows_survive_the_ends_of_blocks_and_groups(read_back, monkeypatch, write):
    monkeypatch.setattr(unpack, "BLOCK", 1009)
    assert games_of(read_back(write(LONG))[0]) == GAMES * 1500


def lichess(**fields):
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


def test_lichesss_json(read_back):
    games = [
        lichess(winner="black", clock={"initial": 180, "increment": 2}),
        lichess(status="outoftime"),
        lichess(status="started"),
        lichess(variant="threeCheck"),
        lichess(variant="fromPosition", initialFen="8/8/8/8/8/8/8/K6k w - - 0 1"),
        lichess(status="noStart", moves=""),
    ]
    rows, report = read_back(as_lines(games))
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
    games = [lichess(), lichess(players=people, speed="rapid"), lichess(players=people, moves=SAN[1])]
    path, out = tmp_path / "games.ndjson", tmp_path / "out.parquet"
    path.write_text(as_lines(games))
    settings = CorpusSettings(source=[str(path)], filter={"bots": False, "speeds": ["blitz"]})
    assert import_files([path], out, rules_of("chess"), settings).filtered == {"bot": 1, "another speed": 1}
    assert pq.read_table(out)["moves"].to_pylist() == UCI[1:2]


def test_chess_coms_json(read_back):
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
    (row,), report = read_back(json.dumps({"games": [game, game | {"rules": "kingofthehill"}]}))
    wanted = {"id": "123456789", "result": "0-1", "white": "Ann", "black": "Bo", "black_elo": 1600}
    assert row == row | wanted | {"moves": UCI[0][:2], "date": "2018.01.02", "time_control": "180"}
    assert report.skipped == {"another variant": 1}


def test_an_increment_code_is_in_minutes(read_back):
    (row,), _ = read_back("created_at,increment_code,victory_status,moves\n1.51486E+12,15+2,outoftime,e4 c5")
    assert (row["date"], row["time_control"], row["result"]) == ("2018.01.02", "900+2", "*")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('id,moves,x\n1,e4 c5,a\n2,"d4" d5,b\n3,e4 c5,c\n', "line 3: it cannot be read"),
        ("id,moves,x\n1,e4 c5,a\nNg, Al,d4 d5,b\n3,e4 c5,c\n", "line 3: it has 4 cells, and the header 3"),
        ('{"moves": "e4 c5"}\n{"moves": "d4 d\n{"moves": "e4 c5"}', "line 2: its JSON is damaged"),
        ('[{"moves": "e4 c5"}, {"moves": "e4 c5"}, {"moves": "d4 d5', "line 1: its JSON is cut short"),
        ('{"moves": "e4 c5"}\n' + '{"a":' * 9999 + '\n{"moves": "e4 c5", "white": "\\ud83d"}', "too deep"),
    ],
    ids=["quote", "cells", "line", "cut", "deep"],
)
def test_a_bad_row_is_skipped_and_named(read_back, text, words):
    rows, report = read_back(text)
    assert (moves_of(rows), report.skipped) == ([UCI[2]] * 2, {"unreadable row": 1})
    assert words in report.examples[0]


def test_a_forfeit_in_a_table(read_back):
    assert read_back("result;moves\n+/-;\n1-0;e4 c5\n")[1].skipped == {"forfeit": 1}


def test_a_result_that_names_no_side_is_not_guessed(read_back, caplog):
    assert [row["result"] for row in read_back("result,moves\n0,e4 c5\nwin,d4 d5\n")[0]] == ["*", "*"]
    assert 'gives "0" as a result' in caplog.text


@pytest.mark.parametrize(
    "text", ["white,black,result\nA,B,1-0\n", '{"white": "A", "black": "B", "result": "*"}']
)
def test_a_table_with_no_moves_names_its_columns(read_back, text):
    with pytest.raises(DaydreamError, match=r'no column "moves".*white, black, result'):
        read_back(text)


CASES = {
    "result-in-braces.pgn": [(4, "0-1")],
    "no-end-marker.pgn": [(14, "0-1"), (4, "0-1")],
    "king-takes-rook.pgn": [(14, "1-0")],
    "file-letter-castling.pgn": [(14, "1-0")],
    "transcripts.txt": [(14, "*"), (4, "*")],
    "games.csv": [(6, "1-0"), (4, "0-1")],
    "lichess-api.ndjson": [(6, "1-0")],
    "chesscom-api.json": [(14, "1-0")],
}


@pytest.mark.parametrize("name", CASES)
def test_files_that_people_brought(read_back, shared_data, name):
    rows, report = read_back(shared_data.parent / "cases" / name)
    assert ([(len(row["moves"]), row["result"]) for row in rows], report.skipped) == (CASES[name], {})
