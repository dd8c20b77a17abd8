"""Each of the engine's variants is played rightly through a tiny build, or refused at once for a true cause.

The oracle is pyffish's own functions, which read the community's variants.ini for themselves.
"""

import json
import random
import re
from pathlib import Path

import pyffish
import pytest

from daydream import DaydreamError
from daydream.game.games import new_game
from daydream.game.rules import Backend
from daydream.game.variants.definitions import define, read_sections
from daydream.game.variants.verification import verify
from daydream.probes.probing import fit_probe
from daydream.reports.pages.dream import write_page
from daydream.settings.loading import load_config
from daydream.util.parquet import read_rows

from support.building import build_tier

COMMUNITY = Path(__file__).parents[2] / "shared" / "data" / "variants" / "fairy-stockfish.ini"
FILES = [COMMUNITY] if COMMUNITY.is_file() else []
BUILT_IN = pyffish.variants()
NAMES = list(dict.fromkeys([*BUILT_IN, *(name for file in FILES for name in read_sections(file))]))
SAMPLE = {"3check", "petrified", "xiangqi", "orda", "chak", "crazyhouse", "duck", "chessvshp", "crusade"}

TIER = {
    "corpus": {
        "source": "selfplay",
        "games": 8,
        "validation": 0.25,
        "selfplay": {"depth": 1, "max_plies": 16, "opening_plies": 2},
    },
    "model": {"layers": ["recurrence"], "width": 16, "heads": 2, "sight_width": 8, "context": 24},
    "training": {"steps": 4, "batch": 64, "micro_batches": 1, "warmup": 1},
    "labels": {"games": 6, "max_plies": 24},
    "harness": {"games": 2, "max_plies": 10, "opponent_depth": 1, "resample_cap": 6},
    "gate": {"legal_move_rate": 0},
    "page": {"dreaminess": [1], "forgetting": [0.5], "games": 1},
    "probe": {"positions": 100},
}


@pytest.fixture(scope="module")
def config(shared_data):
    for file in FILES:
        pyffish.load_variant_config(file.read_text())
    return load_config({"tiers": {"any": TIER}})


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """These have no setting, and would take most of a tiny build's time."""
    monkeypatch.setattr("daydream.model.board.calibration.GAMES", 4)
    monkeypatch.setattr("daydream.model.board.calibration.PLIES", (2, 6))
    monkeypatch.setattr("daydream.probes.linear_probe._MOST_STEPS", 5)
    monkeypatch.setattr("daydream.results.statistics.RESAMPLES", 20)


def result_by_pyffish(name, moves):
    fen = pyffish.start_fen(name)
    if pyffish.legal_moves(name, fen, moves):
        ended, value = pyffish.is_optional_game_end(name, fen, moves)
    else:
        ended = True
        value = pyffish.game_result(name, fen, moves)
    white_wins = (value > 0) == (len(moves) % 2 == 0)
    return "*" if not ended else "1/2-1/2" if value == 0 else "1-0" if white_wins else "0-1"


def assert_as_pyffish_has_it(rules, moves, ending, result):
    name = rules.name
    game = new_game(rules)
    for ply in sorted({*range(0, len(moves), 1 + len(moves) // 8), len(moves) - 1}):
        game.extend(moves[len(game.moves) : ply])
        assert set(game.legal) == set(pyffish.legal_moves(name, pyffish.start_fen(name), moves[:ply]))
    assert result_by_pyffish(name, moves[:-1]) == "*"
    if ending == "insufficient_material":
        assert all(pyffish.has_insufficient_material(name, pyffish.start_fen(name), moves))
    else:
        assert result == result_by_pyffish(name, moves)


def meets_a_move_like(name, pattern):
    choose = random.Random(0).choice
    fen = start = pyffish.get_fen(name, pyffish.start_fen(name), [])  # with every field
    for _ in range(3000):
        moves = pyffish.legal_moves(name, fen, [])
        if any(re.search(pattern, move) for move in moves):
            return True
        going = moves and int(fen.split()[-1]) < 150
        fen = pyffish.get_fen(name, fen, [choose(moves)]) if going else start
    return False


def cause_of(name, message):
    """The kind of refusal, once it has been confirmed."""
    if "has drops" in message:
        assert "[" in pyffish.start_fen(name) or meets_a_move_like(name, "@")
        return "drops"
    if "as shogi does" in message:
        assert meets_a_move_like(name, r"\+")
        return "+ promotions"
    if "places a wall" in message:
        assert meets_a_move_like(name, ",")
        return "moves that place a wall"
    if "already over" in message:
        assert not pyffish.legal_moves(name, pyffish.start_fen(name), [])
        return "over at the start"
    if "White must move first" in message:
        assert pyffish.start_fen(name).split()[1] == "b"
        return "Black to move first"
    option = re.search(r'"(\w+)" is set twice', message)
    assert option, message
    section = re.search(rf"^\[{name}[]:].*?(?=^\[|\Z)", COMMUNITY.read_text(), re.M | re.S)[0]
    assert len(set(re.findall(rf"^{option[1]} *= *(.*)", section, re.M))) == 2
    return "an option with two values"


@pytest.mark.parametrize(
    "name", [name if name in SAMPLE else pytest.param(name, marks=pytest.mark.variants) for name in NAMES]
)
@pytest.mark.slow
def test_a_variant_is_played_rightly_or_refused_for_a_true_cause(name, config, tmp_path, record_property):
    try:
        rules = verify(define(name, [] if name in BUILT_IN else FILES))
    except DaydreamError as refusal:
        record_property("fate", f"refused, for {cause_of(name, str(refusal))}")
        return
    game = new_game(rules)
    choose = random.Random(0).choice
    while not (outcome := game.outcome()) and len(game.moves) < 400:
        game.push(choose(game.legal))
    assert_as_pyffish_has_it(rules, game.moves, *outcome or ("ply_cap", "*"))

    tier = config.tier("any")
    folder = build_tier(tmp_path / name, tier, rules, tier.corpus, config.engine)
    for row in read_rows(folder / "corpus.parquet")[:2]:
        assert_as_pyffish_has_it(rules, row["moves"], row["termination"], row["result"])
    gate = json.loads((folder / "gate.json").read_text())
    assert gate["passed"]
    assert gate["dreamer"]["taught"] == "the next move, legal moves and boards"

    model = folder / "model"
    weights = folder / "probe.safetensors"
    report = folder / "probe.json"
    played = (folder / f"{table}.parquet" for table in ("corpus", "attempts", "games"))
    fit_probe(model, *played, weights, report, tier.probe)
    write_page(name, model, weights, report, folder / "dream.html", tier.page, tier.harness, config.engine, 1)
    assert new_game(rules).board in (folder / "dream.html").read_text()
    moves = "the generator" if rules.backend is not Backend.ENGINE else "the engine"
    endings = "the generator" if rules.backend.is_compiled else "the engine"
    record_property("fate", f"played, with moves by {moves} and endings by {endings}")
