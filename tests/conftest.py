from functools import cache
from pathlib import Path

import pytest
import torch

from daydream.config import load_config, read_yaml
from daydream.corpus.assemble import write_corpus
from daydream.corpus.selfplay import play_shard
from daydream.dream.gate import judge
from daydream.dream.heldout import measure_heldout
from daydream.dream.records import run_harness
from daydream.game.engine import Engine
from daydream.game.players import EnginePlayer
from daydream.game.variants import define
from daydream.game.verify import load_rules, verify
from daydream.model.tokenizers import build_tokenizer, write_tokenizer
from daydream.model.training import train

ROOT = Path(__file__).parent.parent
torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    """Whole builds take longest. They go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in ("test_whole_run", "test_faults", "test_reruns"))


@pytest.fixture(scope="session")
def rules_of():
    """Verified rules by name: gardner, chess, grand-12x10 and so on."""
    return cache(load_rules)


@pytest.fixture
def written_rules(tmp_path):
    """The verified section "mine" of a variants.ini with this text."""

    def load(text):
        (tmp_path / "variants.ini").write_text(text)
        return verify(define("mine", [tmp_path / "variants.ini"]))

    return load


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the sample games in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def tiny():
    """The shipped config under tests/tiny.yaml."""
    return load_config(read_yaml(ROOT / "tests" / "tiny.yaml"))


@pytest.fixture(scope="session")
def built(tiny, rules_of, tmp_path_factory):
    """A tiny tier's folder by name, made by the real stages. Every corpus is self-play."""
    results = tmp_path_factory.mktemp("results")

    @cache
    def build(name):
        tier, folder = tiny.tier(name), results / name
        rules, corpus = rules_of(tier.rules), tiny.tier(tiny.corpus_owner(name)).corpus
        rules.write(folder / "rules.json")
        with Engine(rules.definition) as engine:
            player = EnginePlayer(engine, corpus.selfplay.depth)
            play_shard(
                rules, player, folder / "part.parquet", range(corpus.games), corpus.selfplay, corpus.seed
            )
        write_corpus(
            [folder / "part.parquet"], folder / "corpus.parquet", folder / "corpus.json", corpus, False
        )
        write_tokenizer(build_tokenizer(tier.tokenizer, rules), folder / "tokenizer.json")
        inputs = [folder / file for file in ("corpus.parquet", "tokenizer.json", "rules.json")]
        train(
            *inputs, folder / "model", folder / "training" / "run.json", tier.model, tier.training, threads=1
        )
        games, attempts, pgn, about = (
            folder / file for file in ("games.parquet", "attempts.parquet", "games.pgn", "harness.json")
        )
        run_harness(folder / "model", games, attempts, pgn, about, tier.harness, tiny.engine, threads=1)
        judge(name, games, attempts, about, folder / "gate.json", tier.gate)
        measure_heldout(folder / "model", folder / "corpus.parquet", folder / "heldout.json")
        return folder

    return build
