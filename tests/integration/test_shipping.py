"""`make models`, on tiny tiers."""

import sys

import pytest

import daydream
from daydream.evaluation import shipping
from daydream.game.games import new_game
from daydream.game.players import random_move
from daydream.model.folders import PRETRAINED_NAMES
from daydream.settings.loading import read_yaml
from daydream.util.seeds import stream

pytestmark = pytest.mark.slow
TIERS = """
tiers:
  regular:
    corpus: {source: games.txt, filter: {min_elo: null, max_elo: null, min_plies: 1}}
    training: {steps: 10, drills: 0}
    harness: {games: 2}
    gate: {legal_move_rate: 0}
  grand:
    corpus: {source: selfplay, games: 10}
    training: {steps: 10, drills: 0}
    harness: {games: 2}
    gate: {legal_move_rate: 0}
  micro-nextmove: &brief
    training: {steps: 2, batch: 64, drills: 0, keep_checkpoints: 0}
    harness: {games: 2}
    gate: {legal_move_rate: 0}
  regular-nextmove: *brief
  grand-nextmove: *brief
  regular-gpt: *brief
"""


def test_one_command_trains_and_ships_them_all(built_project, rules_of, tmp_path, monkeypatch):
    project = built_project
    random = stream(0, "games")
    lines = []
    for _ in range(60):
        game = new_game(rules_of("chess"))
        while not game.outcome() and len(game.moves) < 20:
            game.push(random_move(game, random))
        lines.append(" ".join(game.moves) + "\n")
    (project.folder / "games.txt").write_text("".join(lines))
    project.configure(TIERS)
    (project.folder / "other.yaml").write_text("tiers: {regular: {corpus: {games: 30}}}")
    project.command = [sys.executable, "-m", "daydream.cli.shipping"]
    into = tmp_path / "models"
    arguments = ["--into", into, "--configfile", "other.yaml"]

    assert "regular was trained on files" in project.daydream(*arguments, ok=False)
    assert not into.exists()
    project.daydream(*arguments, "--credit", "Random games, CC0.")

    cards = {name: (into / name / "README.md").read_text() for name in PRETRAINED_NAMES}
    for name in PRETRAINED_NAMES:
        assert daydream.load(into / name).hash == project.read(f"{name}/gate.json")["model_sha256"]
        assert f"{name} PASSED its gate" in cards[name]
        assert f'daydream.load("{name}")' in cards[name]
    assert [name for name in PRETRAINED_NAMES if "A rebuild" in cards[name]] == [
        name for name in PRETRAINED_NAMES if name.startswith("regular")
    ]
    assert "| `corpus.games` | 30 | 40 |" in cards["regular"]
    assert "Random games, CC0." in cards["regular"]
    config = read_yaml(into / "regular" / "config" / "config.yaml")
    assert config["tiers"]["regular"]["corpus"]["source"] == ["games.txt"]

    monkeypatch.setattr(shipping, "MAX_RELEASE_BYTES", 1000)
    with pytest.raises(daydream.DaydreamError, match="must stay under 1,000"):
        shipping.ship({"micro": project.results / "micro" / "release"}, into)
