"""A rule set that only the engine plays, through the real workflow."""

import pytest

pytestmark = pytest.mark.slow
CONFIG = """
tiers:
  pillars:
    extends: regular
    rules: pillars
    corpus: {source: selfplay, games: 12}
    training: {steps: 20}
    labels: {games: 8, shard_games: 4, max_plies: 30}
    harness: {games: 2}
    gate: {legal_move_rate: 0}
    exam: {games: 1}
"""
RULES = """
[unused:chess]
castling = true
castling = false

[pillars:chess]
startFen = rnbqkbnr/pppppppp/8/2*2*2/2*2*2/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1
"""


def test_it_is_labelled_in_shards_that_a_larger_run_reuses(project):
    project.configure(CONFIG)
    (project.folder / "config" / "variants.ini").write_text(RULES)
    project.run("results/pillars/gate.json", "results/pillars/exam.json")
    taught = project.read("pillars/gate.json")["dreamer"]
    assert (taught["taught"], taught["read"]) == (
        "the next move, legal moves and boards",
        "corpus and generated games",
    )

    project.configure("tiers: {pillars: {labels: {games: 12}}}")
    plan = project.run("-n", "results/pillars/model")
    assert "output: results/pillars/parts/labels-8-12.parquet" in plan
    assert plan.count("rule labels:") == 1
    assert "rule train:" in plan
