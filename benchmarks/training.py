"""Training time to the reference's legal rate, on all cores.

Ours is the shortest of several runs of the default recipe, each from nothing, whose whole interval under the
gate's protocol is above the reference's published rate. The baseline is a step's time × the steps.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks._shared import CONFIG, fresh_dreamer, row, rules_of
from daydream.corpus.assemble import assemble
from daydream.corpus.selfplay import play_shard
from daydream.dream.harness import legal_move_rate, play_games
from daydream.game.engine import Engine
from daydream.game.players import EnginePlayer
from daydream.model.batches import PlySupply, TextSupply
from daydream.model.dreamer import Dreamer
from daydream.model.trainer import Trainer
from daydream.pipeline.scheduler import usable_cpus

LADDER = [15, 25, 40, 60, 90, 140, 200, 300]


def _corpus(name: str, games: int, folder: Path) -> Path:
    """Far smaller than the tier's own, which can only slow our side down."""
    tier = CONFIG.tier(name)
    rules, settings = rules_of(tier.rules), tier.corpus.model_copy(update={"games": games})
    with Engine(rules.definition) as engine:
        player = EnginePlayer(engine, settings.selfplay.depth)
        play_shard(rules, player, folder / "part.parquet", range(games), settings.selfplay, settings.seed)
    assemble([folder / "part.parquet"], folder / "corpus.parquet", settings)
    return folder / "corpus.parquet"


def _train(name: str, corpus: Path, steps: int, **changes: int) -> tuple[Dreamer, float]:
    tier, dreamer = CONFIG.tier(name), fresh_dreamer(name)
    settings = tier.training.model_copy(update={"steps": steps, "warmup": steps // 10, **changes})
    if tier.tokenizer == "ply":
        supply = PlySupply(
            corpus, dreamer.rules, dreamer.tokenizer, tier.model.context, settings, corpus.parent
        )
    else:
        supply = TextSupply(corpus, dreamer.tokenizer, tier.model.context, corpus.parent)
    with Trainer(dreamer.network, supply, settings, usable_cpus()) as trainer:
        start = time.perf_counter()
        list(trainer.steps(0))
        return dreamer, time.perf_counter() - start


def _compare(name: str, published: float, games: int, timed_steps: int, target: int) -> dict[str, Any]:
    reference, protocol = f"{name}-reference", CONFIG.tier(name).harness.model_copy(update={"games": 60})
    with tempfile.TemporaryDirectory() as folder:
        corpus = _corpus(name, games, Path(folder))
        for warming in (name, reference):
            _train(warming, corpus, 1, batch=1024, micro_batches=2)
        theirs = (
            _train(reference, corpus, timed_steps)[1] / timed_steps * CONFIG.tier(reference).training.steps
        )
        for steps in LADDER:
            dreamer, ours = _train(name, corpus, steps)
            rate = legal_move_rate(play_games(dreamer, protocol, CONFIG.engine, usable_cpus(), "benchmark"))
            print(f"{name}: {steps} steps, {ours:.1f} s, {rate['rate']:.1%} legal", file=sys.stderr)
            if rate["interval"][0] > published:
                work = f"Training to {published:.1%} legal, {name.title()} ({steps} steps)"
                return row(work, "s", ours, theirs, f"`{reference}`", target)
    raise RuntimeError(f"{name} did not reach {published:.1%} in {LADDER[-1]} steps.")


def run() -> list[dict[str, Any]]:
    return [_compare("micro", 0.392, 300, 5, 50), _compare("grand", 0.367, 40, 1, 500)]
