"""A tier built by the real stages, in this process."""

from daydream.corpus.assemble import write_corpus
from daydream.corpus.selfplay import write_selfplay
from daydream.evaluation.gate import write_gate
from daydream.evaluation.harness_files import run_harness
from daydream.evaluation.heldout import measure_heldout
from daydream.game.rules import Backend
from daydream.model.tokenizers import build_tokenizer, write_tokenizer
from daydream.training.data.engine_labels import write_label_shard
from daydream.training.train import train


def build_tier(folder, tier, rules, corpus, engine):
    """As far as the gate. `corpus` is the settings of its self-play."""
    rules.write(folder / "rules.json")
    part, games_file, shard = (folder / file for file in ("part.parquet", "corpus.parquet", "labels.parquet"))
    write_selfplay(rules, part, range(corpus.games), corpus.selfplay, corpus.seed, engine)
    write_corpus([part], games_file, folder / "corpus.json", corpus, False)
    write_tokenizer(build_tokenizer(tier.tokenizer, rules), folder / "tokenizer.json")
    shards = [shard] if rules.backend is Backend.ENGINE else []
    if shards:
        write_label_shard(rules, games_file, shard, range(tier.labels.games), tier.labels, engine)
    inputs = games_file, folder / "tokenizer.json", folder / "rules.json"
    outputs = folder / "model", folder / "training" / "run.json"
    train(*inputs, *outputs, tier.model, tier.training, threads=1, shards=shards)
    games, attempts, pgn, about = (
        folder / file for file in ("games.parquet", "attempts.parquet", "games.pgn", "harness.json")
    )
    run_harness(folder / "model", games, attempts, pgn, about, tier.harness, engine, threads=1)
    write_gate(folder.name, games, attempts, about, folder / "gate.json", tier.gate)
    measure_heldout(folder / "model", games_file, folder / "heldout.json")
    return folder
