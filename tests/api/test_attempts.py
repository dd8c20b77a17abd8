"""Near-misses in Python: `attempts`, `score` and `explain`. python-chess is the oracle."""

import random
import xml.etree.ElementTree as ET
from functools import cache

import chess
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import daydream

GAME = "1. e4 e5 2. Nf3 Nc6 3. Bb5 a6 4. Ba4 Nf6 5. O-O Be7 6. Re1 b5 7. Bb3 d6"
EN_PASSANT = "rnbqkbnr/ppp1p1pp/8/3pPp2/8/8/PPPP1PPP/RNBQKBNR w KQkq f6 0 3"
load = cache(daydream.load)


def board_of(movetext):
    board = chess.Board()
    for word in movetext.split():
        if not word.endswith("."):
            board.push_san(word)
    return board


def random_game(seed, plies):
    board = chess.Board()
    chooser = random.Random(seed)
    while board.ply() < plies and any(board.legal_moves):
        board.push(chooser.choice(list(board.legal_moves)))
    return board


def legal_moves(board):
    return [move.uci() for move in board.legal_moves]


@pytest.mark.parametrize(
    ("model", "options"),
    [("regular", {"forgetting": 0.5}), ("regular-nextmove", {"dreaminess": 0.6}), ("regular-gpt", {})],
)
def test_attempts_are_the_samples_with_their_verdicts(model, options):
    dreamer = load(model)
    attempts = dreamer.attempts(GAME, n=60, seed=3, **options)
    moves = [attempt.move for attempt in attempts]
    assert moves == dreamer.sample(GAME, n=60, seed=3, **options)
    assert [attempt.legal for attempt in attempts] == [move in legal_moves(board_of(GAME)) for move in moves]
    assert {attempt.legal for attempt in attempts} == {True, False}
    assert all(bool(attempt.reason) == bool(attempt.sentence) != attempt.legal for attempt in attempts)
    exact = dreamer.probabilities(GAME, moves, temperature=0.9, seed=3, **options)
    assert [attempt.probability for attempt in attempts] == pytest.approx(exact, rel=1e-3)
    assert list(attempts[:5]) == list(attempts)[:5]


def test_a_sentence_names_the_edit_that_caused_the_near_miss():
    attempts = load("regular").attempts("e4 e5", n=400, edits={"d2": None, "d3": "P"}, seed=0)
    [sentence] = {attempt.sentence for attempt in attempts if attempt.move == "d3d4"}
    assert sentence == "there is no piece on d3; it was made to see a pawn on d3"
    assert sentence in repr(attempts)


def test_attempts_are_judged_in_a_set_up_position():
    attempts = load("regular").attempts(chess.Board(EN_PASSANT), n=500, seed=0)
    legal = legal_moves(chess.Board(EN_PASSANT))
    assert all(attempt.legal == (attempt.move in legal) for attempt in attempts)
    assert "e5f6" in {attempt.move for attempt in attempts}


@pytest.mark.parametrize("model", ["regular", "regular-gpt"])
def test_candidates_may_be_in_san_or_be_moves(model):
    dreamer = load(model)
    expected = dreamer.probabilities(GAME, ["c2c3", "b1c3", "d2d4", "b3g8"])
    assert dreamer.probabilities(GAME, ["c3", "Nc3", chess.Move.from_uci("d2d4"), "Bb3g8"]) == expected
    assert dreamer.probabilities("e4 e5", ["e5"]) == dreamer.probabilities(
        "e4 e5", ["e4e5"]
    )  # It is blocked.
    with pytest.raises(daydream.DaydreamError, match="could be b1d2 or f3d2"):
        dreamer.probabilities("Nf3 a6 d3 a5", ["Nd2"])


@pytest.mark.parametrize(
    "call",
    [
        lambda dreamer: dreamer.attempts("e2e5"),
        lambda dreamer: dreamer.attempts([], n="5"),
        lambda dreamer: dreamer.sample([], n=2.5),
        lambda dreamer: dreamer.sample([], seed=-1),
        lambda dreamer: dreamer.sample([], temperature="hot"),
        lambda dreamer: dreamer.sample([], temperature=None),
        lambda dreamer: dreamer.sample([], soft_cap="2"),
        lambda dreamer: dreamer.sample(None),
        lambda dreamer: dreamer.probabilities([], None),
        lambda dreamer: dreamer.belief([], seed="x"),
        lambda dreamer: dreamer.activations(None),
        lambda dreamer: dreamer.score([["e2e4", "e2e4"]]),
        lambda dreamer: dreamer.encode([]),
        lambda dreamer: dreamer.save(None),
        lambda dreamer: dreamer.attempts([]).save("figure.gif"),
        lambda _: load("regular-gpt").attempts([]).save("figure.svg", belief=True),
        lambda _: load("regular-gpt").attempts([], fen=EN_PASSANT),
        lambda _: daydream.load(None),
        lambda _: daydream.boards([[]], rules=None),
        lambda _: daydream.explain(5),
    ],
)
def test_bad_input_is_a_daydream_error(call):
    with pytest.raises(daydream.DaydreamError):
        call(load("regular"))


@pytest.mark.parametrize(("model", "game"), [("micro", "b3"), ("regular", GAME), ("grand", "f5 f6")])
def test_a_figure_is_light_and_holds_each_sentence(model, game, tmp_path):
    attempts = load(model).attempts(game, n=8, dreaminess=0.8, seed=0)
    attempts.save(tmp_path / "figure.svg")
    attempts.save(tmp_path / "alone.png")
    attempts.save(tmp_path / "beside.png", belief=True, dark=True)
    svg = (tmp_path / "figure.svg").read_text()
    assert ET.fromstring(svg).tag.endswith("svg")
    assert svg == attempts._repr_svg_()
    near_misses = [attempt.move for attempt in attempts if not attempt.legal]
    assert near_misses and all(move in svg for move in near_misses)
    alone = Image.open(tmp_path / "alone.png").convert("L")
    beside = Image.open(tmp_path / "beside.png").convert("L")
    assert alone.getpixel((0, 0)) == 255 and beside.getpixel((0, 0)) < 30
    assert beside.width > 1.8 * alone.width


@pytest.mark.parametrize("model", ["regular-nextmove", "regular-gpt"])
def test_a_score_is_what_a_loop_over_the_positions_gives(model):
    dreamer = load(model)
    games = [random_game(0, 30), chess.Board(), board_of("f3 e5 g4 Qh4#"), random_game(1, 9)]
    table = dreamer.score(games)
    assert list(table) == ["game", "ply", "illegal_mass", "top", "top_legal", "reason", "fault"]
    assert table.groupby("game").size().tolist() == [31, 1, 4, 10]  # A mated side has no move to attempt.
    for row in table.itertuples():
        moves = [move.uci() for move in games[row.game].move_stack[: row.ply]]
        legal = legal_moves(board_of(" ".join(moves)))
        *of_legal, of_top = dreamer.probabilities(moves, [*legal, row.top])
        assert row.illegal_mass == pytest.approx(1 - sum(of_legal), abs=1e-4)
        assert of_top >= max(of_legal) - 1e-6
        assert row.top_legal == (row.top in legal) == pd.isna(row.reason)
    assert dreamer.score([]).empty


def test_a_score_blames_the_memory_or_the_head():
    dreamer = load("regular")

    def never_changing(memory):
        return memory[:1].expand_as(memory)

    with dreamer.intervene({"memory": never_changing}):
        forgetful = dreamer.score([GAME]).query("not top_legal")
    with dreamer.intervene({"head.squares": lambda squares: squares.roll(3, 1)}):
        confused = dreamer.score([GAME]).query("not top_legal")
    assert set(forgetful["fault"]) == {"memory"}
    assert set(confused["fault"]) == {"head"}
    assert load("regular-gpt").score([random_game(0, 60)])["fault"].isna().all()


def test_rows_count_from_the_set_up_position():
    dreamer = load("regular")
    games = [chess.Board(EN_PASSANT), "e4 e5"]
    games[0].push_san("exf6")
    assert dreamer.score(games)[["game", "ply"]].values.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [1, 2]]
    for name in ("memory", "head.summary"):
        assert [len(rows) for rows in dreamer.activations(games)[name]] == [2, 3]
    encoded = dreamer.encode(games)
    output = dreamer.module(encoded)
    assert encoded.lengths == [2, 3] and len(output.log_probs) == 5
    expected = dreamer.probabilities([], ["exf6"], fen=EN_PASSANT) + dreamer.probabilities([], ["e4"])
    assert output.move_log_probs[:2].exp().tolist() == pytest.approx(expected, rel=1e-3)


def test_explain_takes_and_gives_a_dataframe():
    rows = pd.DataFrame(
        {
            "Moves": ["1. e4 e5", np.array(["e2e4"]), board_of("e4 e5 Qh5"), None, "e5"],
            "fen": [None, np.nan, None, chess.Board(EN_PASSANT), None],
            "attempt": ["Nf3", chess.Move.from_uci("d8h4"), "f6", "exf6", "e4"],
            "legal": range(5),
        },
        index=list("vwxyz"),
    )
    before = list(rows)
    explained = daydream.explain(rows)
    assert list(rows) == before
    assert list(explained.index) == list("vwxyz")
    assert explained["recorded_legal"].tolist() == list(range(5))
    assert explained["legal"].tolist() == [True, False, False, True, pd.NA]
    assert explained["reason"].tolist() == [pd.NA, "blocked", "king_in_check", pd.NA, "bad_row"]
    assert explained.loc["z", "sentence"].startswith('row z: "e5" is illegal')
    with pytest.raises(daydream.DaydreamError, match='has no "attempt"'):
        daydream.explain(rows.drop(columns="attempt"))
