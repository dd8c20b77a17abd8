"""`daydream explain`."""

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
    {"moves": "e4 e5", "attempt": 'Well, "Nf3"; or\nso'},
    {"moves": "e4 e5", "attempt": ""},
]
REASONS = [None, "blocked", None, "wrong_shape", "result", "prose", "malformed"]


@pytest.fixture
def judged(tmp_path):
    def run(content, *options, name="attempts.txt"):
        path, out = tmp_path / name, tmp_path / "out.parquet"
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        result = CliRunner().invoke(explain, [str(path), "-o", str(out), *options], catch_exceptions=False)
        run.output = result.output
        return pq.read_table(out).to_pydict()

    return run


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


FRAME = pd.DataFrame(ROWS)
FORMS = {
    "jsonl": lines(ROWS),
    "joined": "\ufeff" + lines(ROWS[:2]) + "\n\ufeff" + lines(ROWS[2:]).replace("\n", "\r\n"),
    "json": json.dumps(ROWS, indent=2),
    "csv": FRAME.to_csv(),
    "titled": "Run 7;\r\n\r\n" + FRAME.rename(columns=str.title).to_csv(sep=";", index=False) + ";\r\n",
    "utf-16": FRAME.to_csv(sep="\t", index=False).encode("utf-16"),
    "parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_gives_the_same_verdicts(judged, form):
    found = judged(FORMS[form])
    assert found["reason"] == REASONS
    assert found["legal"] == [reason is None for reason in REASONS]
    assert found["attempt"] == [row["attempt"] for row in ROWS]
    assert found["uci"][:3] == ["e2e4", "e4e5", "b8c6"]
    assert "2 of 7 attempts are legal (28.6%). Of the 5 that are tries at a move, 40.0% are." in judged.output


def test_moves_may_be_a_list_or_one_that_was_saved_as_text(judged):
    frame = pd.DataFrame({"moves": [["e2e4", "e7e5"], []], "attempt": ["Nf3", "Nf6"]})
    for content in (frame.to_parquet(), frame.to_csv(), frame.to_json(orient="records", lines=True)):
        assert judged(content)["legal"] == [True, False]


def test_a_bad_row_is_reported_in_its_place(judged):
    good = json.dumps(ROWS[0])
    bad = [
        '{"moves": "e2e4", "att',
        "[1]",
        '{"moves": "e2e4"}',
        '{"moves": "e2e4 e2e4", "attempt": "a2a3"}',
        '{"moves": 7, "attempt": "\\ud800"}',
        '{"moves": "", "attempt": null}',
    ]
    found = judged("\n".join([good, *bad, good]))
    assert found["legal"] == [True, *[None] * 6, True]
    assert found["reason"][1:-1] == ["bad_row"] * 6
    assert found["sentence"][4] == 'line 5: "e2e4" is illegal at ply 2 of its moves, in chess'
    assert "6 rows could not be judged" in judged.output
    assert "line 2: it is not JSON" in judged.output

    found = judged('moves,attempt\n,e4\ne4,"e5\ne4,e5,e6\ne4\ne4,e5\n')
    assert found["legal"] == [True, None, None, None, True]


def test_the_files_own_columns_are_kept(judged):
    found = judged(lines([ROWS[0] | {"id": 1, "legal": "yes"}, ROWS[1] | {"id": "b", "more": {"a": 1}}]))
    assert (found["id"], found["more"]) == (["1", "b"], [None, '{"a": 1}'])
    assert (found["recorded_legal"], found["legal"]) == (["yes", None], [True, False])


def test_half_a_move_among_uci_attempts_is_no_pawn_move(judged):
    rows = [{"moves": "e2e4", "attempt": attempt} for attempt in ["g6", "Nf6", *["e7e5"] * 30]]
    assert judged(lines(rows))["legal"][:2] == [False, True]
    assert judged(lines(rows), "--notation", "san")["legal"][:2] == [True, True]
    assert judged(lines(rows), "--notation", "uci")["legal"][:2] == [False, False]
    assert judged(lines(rows[:3]))["legal"][:2] == [True, True]


@pytest.mark.parametrize("rules", ["gardner", "kingofthehill", "atomic"])
def test_other_rule_sets(judged, rules):
    found = judged(lines({"moves": "b2b3", "attempt": text} for text in ("a4b3", "a7a6")), "--rules", rules)
    assert found["legal"] == [rules == "gardner", rules != "gardner"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("game,move\ne4,e5\n", "no header that names both"),
        ("moves,attempt\n", "no rows"),
        (lines([{"moves": "", "move": "e4"}]), 'no "attempt", only moves, move'),
        (FRAME.to_parquet()[:-20], "cut short"),
        (lines([{"moves": "b4b3", "attempt": "e4"}]), "No row .* can be judged.*--rules"),
    ],
)
def test_a_file_that_cannot_be_judged_is_one_error(judged, tmp_path, content, message):
    with pytest.raises(DaydreamError, match=message):
        judged(content)
    assert not (tmp_path / "out.parquet").exists()


def test_the_input_is_never_written_over(judged):
    with pytest.raises(DaydreamError, match="the file to be judged"):
        judged(FRAME.to_parquet(), name="out.parquet")


def test_verdicts_after_whole_games_are_python_chesss(judged):
    rng, rows = random.Random(0), []
    for _ in range(20):
        board, played = chess.Board(), []
        while not board.is_game_over() and len(played) < 120:
            attempt = rng.choice(["O-O", *played[-8:]])
            try:
                expected = bool(board.parse_san(attempt))
            except ValueError:
                expected = False
            rows.append({"moves": " ".join(played), "attempt": attempt, "expected": expected})
            played.append(board.san_and_push(rng.choice(list(board.legal_moves))))
    found = judged(lines(rows))
    assert found["legal"] == found["expected"]
    assert 100 < sum(found["legal"]) < len(rows) - 100


def test_the_references_recorded_verdicts(judged, shared_data):
    found = judged((shared_data / "attempts" / "reference-regular.jsonl").read_bytes())
    assert len(found["legal"]) == 5316
    assert found["legal"] == found["recorded_legal"]
