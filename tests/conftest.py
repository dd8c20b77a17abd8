from collections import Counter
from functools import cache
from pathlib import Path

import pytest
import torch
from building import build_tier

from daydream.config import load_config, read_yaml
from daydream.game.variants import define
from daydream.game.verify import load_rules, verify

ROOT = Path(__file__).parent.parent
torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    """Whole builds take longest. They go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in ("test_whole_run", "test_faults", "test_reruns"))


def pytest_terminal_summary(terminalreporter):
    """The counts of `make test-variants`."""
    passed = terminalreporter.stats.get("passed", [])
    fates = Counter(value for report in passed for name, value in report.user_properties if name == "fate")
    for fate, count in sorted(fates.items()):
        terminalreporter.write_line(f"{count:4} variants: {fate}")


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
        tier, corpus = tiny.tier(name), tiny.tier(tiny.corpus_owner(name)).corpus
        return build_tier(results / name, tier, rules_of(tier.rules), corpus, tiny.engine)

    return build
