"""Forgetting and edits, on a model that keeps a board. Fairy-Stockfish says what is legal."""

import json
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pyffish
import pytest

import daydream
from daydream import DaydreamError
from daydream.corpus.assemble import assemble
from daydream.corpus.schema import read_games
from daydream.evaluation.harness_files import run_harness
from daydream.game.notation import read_placement
from daydream.model.folders import PRETRAINED_FOLDER
from daydream.probes.edits import measure_edits
from daydream.settings import EditsSettings, EngineSettings, HarnessSettings, ProbeSettings
from daydream.settings.loading import load_config
from daydream.util.files import read_json
from daydream.util.parquet import read_rows
from daydream.util.seeds import stream

pytestmark = pytest.mark.slow

START = pyffish.start_fen("gardner")
OPENING = ["b2b3", "a4b3", "a2b3", "c4c3"]


@pytest.fixture(scope="module", params=["micro", "micro-nextmove"])
def model(request):
    """A shipped model's folder, since a tiny model would not keep a board."""
    return PRETRAINED_FOLDER / request.param / "model"


@pytest.fixture(scope="module")
def dreamer(model):
    return daydream.load(model)


@pytest.fixture(scope="module")
def positions(built):
    games = read_games(built("micro") / "corpus.parquet", "train", 99)
    return [moves[:ply] for moves, _ in games for ply in range(6, len(moves), 3)]


def placement(moves):
    return engine_fen(*moves).split()[0]


@cache
def engine_fen(*moves):
    return pyffish.get_fen("gardner", START, list(moves))


@cache
def engine_moves(fen):
    return pyffish.legal_moves("gardner", fen, [])


def legal_on(placement, moves):
    """None for a board that the engine cannot take."""
    if placement.count("K") == placement.count("k") == 1:
        return engine_moves(f"{placement} {'wb'[len(moves) % 2]} - - 0 1")
    return None


def test_left_alone_it_believes_in_the_real_board(dreamer, positions):
    assert np.mean([dreamer.belief(moves) == placement(moves) for moves in positions]) > 0.9
    assert dreamer.sample(OPENING, 50, seed=1, forgetting=0, edits={}) == dreamer.sample(OPENING, 50, seed=1)


def test_forgetting_is_the_share_of_attempts_that_are_illegal(dreamer, positions):
    for amount in (0.25, 0.5, 0.75):
        illegal = [
            move not in legal_on(placement(moves), moves)
            for moves in positions
            for move in dreamer.sample(moves, 4, forgetting=amount, seed=3)
        ]
        assert np.mean(illegal) == pytest.approx(amount, abs=0.1)


def test_near_misses_are_legal_on_the_belief_of_their_own_seed_alone(dreamer, positions):
    own = []
    other = []
    for moves in positions:
        real = legal_on(placement(moves), moves)
        misses = [move for move in dreamer.sample(moves, 8, forgetting=0.5, seed=3) if move not in real]
        for found, seed in ((own, 3), (other, 4)):
            if (legal := legal_on(dreamer.belief(moves, 0.5, seed), moves)) is not None:
                found += [move in legal for move in misses]
    assert len(own) > 300
    assert np.mean(own) > 0.85 > 0.55 > np.mean(other)


def test_a_square_recalls_only_what_it_once_believed(dreamer, positions):
    moves = max(positions, key=len)
    earlier = [read_placement(dreamer.belief(moves[:ply]))[1] for ply in range(len(moves) + 1)]
    beliefs = {dreamer.belief(moves, 0.5, seed) for seed in range(20)}
    assert len(beliefs) > 10
    for belief in beliefs:
        assert all(now in held for now, *held in zip(read_placement(belief)[1], *earlier, strict=True))


def test_probabilities_are_those_of_the_belief_that_is_sampled(dreamer, positions):
    knobs = {"temperature": 1, "forgetting": 0.8, "seed": 5, "edits": {"c3": "Q"}}
    moves = max(positions, key=len)
    drawn, counts = np.unique(dreamer.sample(moves, 9000, **knobs), return_counts=True)  # in several chunks
    assert dreamer.probabilities(moves, drawn.tolist(), **knobs) == pytest.approx(counts / 9000, abs=0.02)


def test_games_played_side_by_side_forget_as_each_would_alone(dreamer, positions):
    games = [moves for moves in positions if len(moves) == 18][:4]
    sampling = dreamer.sampling(forgetting=0.7)
    together = dreamer.decode_state(games=4, sampling=sampling)
    going = [0, 1, 2, 3]
    for ply in range(18):
        kept = [1, 3] if ply == 7 else list(range(len(going)))
        going = [going[row] for row in kept]
        together.advance(kept, [games[game][ply] for game in going])
    alone = dreamer.decode_state(games[3], sampling=sampling)
    [board] = together.believe([1], sampling, [stream(1, "test")]).boards
    assert [board] == alone.believe([0], sampling, [stream(1, "test")]).boards
    assert board != read_placement(dreamer.belief(games[3]))[1]


@pytest.mark.parametrize(
    ("edits", "board", "move"),
    [
        ({"b2": None}, "rnbqk/ppppp/5/P1PPP/RNBQK", "c1a3"),
        ({"c3": "N"}, "rnbqk/ppppp/2N2/PPPPP/RNBQK", "c3b5"),
        ({"d1": None, "a3": "Q"}, "rnbqk/ppppp/Q4/PPPPP/RNB1K", "a3b4"),
        ({"b2": "p"}, "rnbqk/ppppp/5/PpPPP/RNBQK", "c1b2"),
    ],
    ids=["remove", "add", "move", "recolour"],
)
def test_it_plays_on_the_edited_board(dreamer, edits, board, move):
    assert dreamer.belief([], edits=edits) == board
    assert sum(dreamer.probabilities([], legal_on(board, []), edits=edits)) > 0.9
    assert dreamer.probabilities([], [move], edits=edits)[0] > 10 * dreamer.probabilities([], [move])[0]


def test_the_edits_stage_sets_each_edit_beside_its_controls(model, built, tiny, tmp_path):
    out = tmp_path / "edits.json"
    # The tiny corpus has too few unseen games for an interval, so its games are split again.
    halves = tiny.tier("micro").corpus.model_copy(update={"validation": 0.5})
    assemble([built("micro") / "part.parquet"], tmp_path / "corpus.parquet", halves)
    measure_edits(model, tmp_path / "corpus.parquet", out, EditsSettings(positions=60), ProbeSettings())
    edits = read_json(out)["edits"]
    assert set(edits) == {"remove", "add", "move", "recolour"}
    removed = {condition: measures["probability"] for condition, measures in edits["remove"].items()}
    assert removed["edited"]["interval"][0] > 0.9 > 0.7 > removed["unedited"]["rate"]
    assert removed["unrelated"]["rate"] < 0.7
    gain = removed["edited"]["rate"] - removed["unrelated"]["rate"]
    assert removed["gain_over_unrelated"]["rate"] == pytest.approx(gain)
    assert all(each["gain_over_unedited"]["opened"]["rate"] > 0.01 for each in edits.values())


def test_the_harness_names_false_memories_and_seldom_forces_a_move(model, tmp_path):
    files = [tmp_path / name for name in ("games.parquet", "attempts.parquet", "games.pgn", "harness.json")]
    settings = HarnessSettings(games=30, forgetting=1, opponent_depth=2)
    run_harness(model, *files, settings, EngineSettings(), 1)
    games = read_rows(files[0])
    attempts = read_rows(files[1])
    firsts = [row["legal"] for row in attempts if row["attempt"] == 1]
    assert np.mean(firsts) < 0.4
    assert sum(len(game["forced_plies"]) for game in games) < 0.03 * len(firsts)
    misses = [row for row in attempts if not row["legal"]]
    for row in misses:
        assert ("; it " in row["sentence"]) == row["legal_as_believed"]
        if (legal := legal_on(row["belief"], range(row["ply"]))) and row["move"][2:4] not in kings(row):
            assert (row["move"] in legal) == row["legal_as_believed"]
    assert np.mean(["it remembers the" in row["sentence"] for row in misses]) > 0.5
    assert read_json(files[3])["protocol"]["forgetting"] == 1


def kings(row):
    """The engine never takes one."""
    grid, board = read_placement(row["belief"])
    return [grid.name(square) for square, symbol in enumerate(board) if symbol in "Kk"]


@pytest.mark.parametrize(("tier", "extra"), [("micro", []), ("micro-nextmove", ["slot_probe"])])
def test_a_model_stored_without_calibrations_finds_the_same(built, tmp_path, tier, extra):
    folder = shutil.copytree(built(tier) / "model", tmp_path / "model")
    notes = json.loads((folder / "model.json").read_text())
    stored = {name: notes.pop(name) for name in ("forgetting", "slots", *extra)}
    (folder / "model.json").write_text(json.dumps(notes))
    assert daydream.load(folder).memory().calibrations() == stored


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forgetting": 1.5}, "forgetting is 1.5. Give a number from 0 to 1"),
        ({"forgetting": float("nan")}, "forgetting is nan"),
        ({"forgetting": "much"}, "forgetting is 'much'"),
        ({"edits": {"f1": None}}, '"f1" is not a square of gardner. Edit one from a1 to e5'),
        ({"edits": {12: None}}, '"12" is not a square'),
        ({"edits": {"a3": "x"}}, '"x", for a3, is not a piece.*B b K k'),
        ({"edits": {"a3": "Kk"}}, "is not a piece"),
        ({"edits": {"a3": ""}}, "or None for an empty square"),
        ({"edits": ["a3"]}, "Give squares and pieces"),
    ],
)
def test_a_bad_square_piece_or_amount_is_refused(dreamer, options, message):
    for ask in (
        dreamer.sample,
        dreamer.belief,
        lambda moves, **given: dreamer.probabilities(moves, [], **given),
    ):
        with pytest.raises(DaydreamError, match=message):
            ask(OPENING, **options)


def test_a_kind_that_cannot_says_which_can(built):
    dreamer = daydream.load("micro")
    untaught = replace(dreamer, metadata=dreamer.metadata | {"trained_on_boards": False})
    for other, words in [
        (daydream.load(built("micro-gpt")), "is a GPT"),
        (untaught, "was not taught boards"),
    ]:
        for ask, options in [
            (other.belief, {}),
            (other.sample, {"forgetting": 0.5}),
            (other.sample, {"edits": {"a2": None}}),
        ]:
            with pytest.raises(
                DaydreamError,
                match=f"Only a board model that was taught boards, or a next-move model, can .*{words}",
            ):
                ask([], **options)
        assert len(other.sample([], forgetting=0)) == 1
    with pytest.raises(DaydreamError, match="or a board model that is taught boards, can forget"):
        load_config({"tiers": {"micro-gpt": {"harness": {"forgetting": 0.5}}}})
