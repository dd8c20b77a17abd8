"""Judging a file of recorded attempts, through the command `daydream explain`."""

import gzip
import io
import json
import random

import chess
import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from daydream import DaydreamError
from daydream.cli.explain import explain

ROWS = [
    {"moves": "", "attempt": "e2e4"},
    {"moves": "e2e4 e7e5", "attempt": "e4e5"},
    {"moves": "1. e4 e5 2. Nf3", "attempt": "Nxc6+"},
    {"moves": ";1.e4 e5 2.", "attempt": "Bb6"},
    {"moves": "1. e4 {best, by test} 1... e5", "attempt": "1-0"},
    {"moves": "e4 e5", "attempt": 'Well, "Nf3"; or\nNc3'},
    {"moves": "e4 e5", "attempt": ""},
]
REASONS = [None, "blocked", None, "wrong_shape", "result", "several_moves", "no_move"]


@pytest.fixture
def run_explain(tmp_path, rules_of, monkeypatch):
    """Run the command on a file's content, and return the output's columns. `.output` is what it printed."""
    # The fixture verifies each rule set only once.
    monkeypatch.setattr("daydream.game.variants.verification.load_rules", rules_of)

    def run(content, *options, name="attempts.txt"):
        path = tmp_path / name
        out = tmp_path / "out.parquet"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        result = CliRunner().invoke(explain, [str(path), "-o", str(out), *options], catch_exceptions=False)
        run.output = result.output
        return pq.read_table(out).to_pydict()

    return run


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_workbook(frame):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        pd.DataFrame({"notes": ["Run 7"]}).to_excel(writer, sheet_name="About")
        frame.to_excel(writer, sheet_name="Attempts", startrow=2, index=False)
    return file.getvalue()


FRAME = pd.DataFrame(ROWS)
FORMS = {
    "jsonl": json_lines(ROWS),
    "joined": "\ufeff" + json_lines(ROWS[:2]) + "\n\ufeff" + json_lines(ROWS[2:]).replace("\n", "\r\n"),
    "json": json.dumps(ROWS, indent=2),
    "csv": FRAME.to_csv(),
    "titled": "Run 7;\r\n\r\n" + FRAME.rename(columns=str.title).to_csv(sep=";", index=False) + ";\r\n",
    "utf-16": FRAME.to_csv(sep="\t", index=False).encode("utf-16"),
    "parquet": FRAME.to_parquet(),
    "gzip": gzip.compress(json_lines(ROWS).encode()),
    "xlsx": as_workbook(FRAME),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_gives_the_same_verdicts(run_explain, form):
    columns = run_explain(FORMS[form])
    assert columns["reason"] == REASONS
    assert columns["legal"] == [reason is None for reason in REASONS]
    assert columns["attempt"] == [row["attempt"] for row in ROWS]
    assert columns["uci"][:3] == ["e2e4", "e4e5", "b8c6"]
    assert (
        "2 of 7 attempts are legal (28.6%). Of the 4 that are tries at a move, 50.0% are."
        in run_explain.output
    )


def test_moves_may_be_a_list_or_one_that_was_saved_as_text(run_explain):
    frame = pd.DataFrame({"moves": [["e2e4", "e7e5"], []], "attempt": ["Nf3", "Nf6"]})
    for content in (frame.to_parquet(), frame.to_csv(), frame.to_json(orient="records", lines=True)):
        assert run_explain(content)["legal"] == [True, False]


def test_a_bad_row_is_reported_in_its_place(run_explain):
    good = json.dumps(ROWS[0])
    bad = [
        '{"moves": "e2e4", "att',
        "[1]",
        '{"moves": "e2e4"}',
        '{"moves": "e2e4 e2e4", "attempt": "a2a3"}',
        '{"moves": 7, "attempt": "\\ud800"}',
        '{"moves": "", "attempt": null}',
    ]
    columns = run_explain("\n".join([good, *bad, good]))
    assert columns["legal"] == [True, *[None] * 6, True]
    assert columns["reason"][1:-1] == ["bad_row"] * 6
    assert columns["sentence"][4] == 'line 5: "e2e4" is illegal at ply 2 of its moves, in chess'
    assert "6 rows could not be judged" in run_explain.output
    assert "line 2: its JSON is damaged" in run_explain.output

    columns = run_explain('moves,attempt\n,e4\ne4,"e5\ne4,e5,e6\ne4\ne4,e5\n')
    assert columns["legal"] == [True, None, None, None, True]


def test_the_files_own_columns_are_kept(run_explain):
    rows = [ROWS[0] | {"id": 1, "legal": "yes"}, ROWS[1] | {"id": "b", "more": {"a": 1}}]
    columns = run_explain(json_lines(rows))
    assert columns["id"] == ["1", "b"]
    assert columns["more"] == [None, '{"a": 1}']
    assert columns["recorded_legal"] == ["yes", None]
    assert columns["legal"] == [True, False]


def test_half_a_move_among_uci_attempts_is_no_pawn_move(run_explain):
    rows = [{"moves": "e2e4", "attempt": attempt} for attempt in ["g6", "Nf6", *["e7e5"] * 30]]
    assert run_explain(json_lines(rows))["legal"][:2] == [False, True]
    assert run_explain(json_lines(rows), "--notation", "san")["legal"][:2] == [True, True]
    assert run_explain(json_lines(rows), "--notation", "uci")["legal"][:2] == [False, False]
    assert run_explain(json_lines(rows[:3]))["legal"][:2] == [True, True]


@pytest.mark.parametrize("rules", ["gardner", "kingofthehill", "atomic"])
def test_other_rule_sets(run_explain, rules):
    rows = [{"moves": "b2b3", "attempt": attempt} for attempt in ("a4b3", "a7a6")]
    columns = run_explain(json_lines(rows), "--rules", rules)
    assert columns["legal"] == [rules == "gardner", rules != "gardner"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("game,move\ne4,e5\n", "no header that names the columns"),
        ("moves,attempt\n", "no rows"),
        (json_lines([{"moves": "", "move": "e4"}]), 'no "attempt", only moves, move'),
        (FRAME.to_parquet()[:-20], "cut short"),
        (json_lines([{"moves": "b4b3", "attempt": "e4"}]), "No row .* can be judged.*--rules"),
    ],
)
def test_a_file_that_cannot_be_judged_is_one_error(run_explain, tmp_path, content, message):
    with pytest.raises(DaydreamError, match=message):
        run_explain(content)
    assert not (tmp_path / "out.parquet").exists()


def test_the_input_is_never_written_over(run_explain):
    with pytest.raises(DaydreamError, match="both read and written"):
        run_explain(FRAME.to_parquet(), name="out.parquet")


def is_legal_by_python_chess(board, attempt):
    try:
        return bool(board.parse_san(attempt))
    except ValueError:
        return False


def test_verdicts_after_whole_games_agree_with_python_chess(run_explain):
    rng = random.Random(0)
    rows = []
    for _ in range(20):
        board = chess.Board()
        played = []
        while not board.is_game_over() and len(played) < 120:
            attempt = rng.choice(["O-O", *played[-8:]])
            expected = is_legal_by_python_chess(board, attempt)
            rows.append({"moves": " ".join(played), "attempt": attempt, "expected": expected})
            played.append(board.san_and_push(rng.choice(list(board.legal_moves))))
    columns = run_explain(json_lines(rows))
    assert columns["legal"] == columns["expected"]
    assert 100 < sum(columns["legal"]) < len(rows) - 100


def test_verdicts_agree_with_those_that_the_reference_recorded(run_explain, shared_data):
    columns = run_explain((shared_data / "attempts" / "reference-regular.jsonl").read_bytes())
    assert len(columns["legal"]) == 5316
    assert columns["legal"] == columns["recorded_legal"]


ENDGAME = "4k3/8/8/8/8/8/4P3/R3K3 w - - 0 1"


@pytest.mark.parametrize("form", ["column", "tag", "column and tag"])
def test_a_fen_is_where_the_moves_start(run_explain, form):
    cases = [("", "Ra8+"), ("", "Nf3"), ("1. e4", "Kd7"), ("e4", "e5")]
    tags = f'[SetUp "1"]\n[FEN "{ENDGAME}"]\n\n' if "tag" in form else ""
    frame = pd.DataFrame([{"moves": tags + moves, "attempt": attempt} for moves, attempt in cases])
    if "column" in form:
        frame["FEN"] = ENDGAME
    for content in (frame.to_csv(), frame.to_parquet(), frame.to_json(orient="records", lines=True)):
        assert run_explain(content)["legal"] == [True, False, True, False]


def test_verdicts_from_a_fen_alone_or_beside_its_history_agree_with_python_chess(run_explain):
    rng = random.Random(2)
    rows = []
    for _ in range(6):
        board = chess.Board()
        played = []
        while not board.is_game_over() and len(played) < 80:
            en_passant = [board.san(move) for move in board.generate_legal_ep()]
            attempt = rng.choice(en_passant or ["O-O", "O-O-O", *played[-6:]])
            expected = is_legal_by_python_chess(board, attempt)
            rows.append({"fen": board.fen(), "attempt": attempt, "expected": expected})
            rows.append(rows[-1] | {"moves": " ".join(played)})
            played.append(board.san_and_push(rng.choice(list(board.legal_moves))))
    rows.append({"fen": "4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 9", "attempt": "exd6", "expected": True})
    rows.append({"fen": "4k3/8/8/3pP3/8/8/8/4K3 w - - 0 9", "attempt": "exd6", "expected": False})
    columns = run_explain(json_lines(rows))
    assert columns["legal"] == columns["expected"]
    assert run_explain(f"fen,attempt\n{ENDGAME},Ra8\n")["legal"] == [True]


@pytest.mark.parametrize(
    ("row", "sentence"),
    [
        ({"fen": "8/8/8/8/8/8/8/8 w - - 0 1"}, "a king is missing"),
        ({"fen": "4k3/8/8 w - - 0 1"}, "its board is 8x3"),
        ({"fen": "4k3/8/8/8/8/8/8/R3K3 w yes - 0 1"}, '"yes", which is no field of a FEN'),
        ({"fen": ENDGAME, "moves": "Nf3"}, '"Nf3" is illegal at ply 1'),
        ({"fen": 7}, '"fen" is not text'),
        ({"moves": "Nf3 Nf6 Ng1 Ng8 " * 5001}, "limit of 20,000 plies"),
    ],
)
def test_a_game_that_cannot_be_set_up_is_a_bad_row(run_explain, row, sentence):
    columns = run_explain(json_lines([ROWS[0], row | {"attempt": "e4"}]))
    assert columns["legal"] == [True, None]
    assert sentence in columns["sentence"][1]


def test_another_code_page_is_refused_until_it_is_named(run_explain):
    content = "moves,attempt,model\ne4,e5,Таль\n".encode("cp1251")
    with pytest.raises(DaydreamError, match="--encoding"):
        run_explain(content)
    assert run_explain(content, "--encoding", "cp1251")["model"] == ["Таль"]


@pytest.mark.parametrize("row", [{"moves": "\x1b[2J", "attempt": "e4"}, {"\x1b[2J": 1}])
def test_no_terminal_escape_reaches_a_message(run_explain, row):
    with pytest.raises(DaydreamError) as raised:
        run_explain(json_lines([row]))
    assert "\x1b" not in str(raised.value)
