import os
from collections import Counter
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
import torch

from daydream.game.variants.definitions import define
from daydream.game.variants.verification import load_rules, verify
from daydream.settings.loading import load_config, read_yaml
from daydream.util.files import remove
from daydream.util.locks import hold

from support.building import build_tier

pytest_plugins = ["support.outside_models", "support.chat_models", "support.pages", "support.projects"]

ROOT = Path(__file__).parent.parent
LONGEST_FILES = (
    "test_build",
    "test_whole_run",
    "test_faults",
    "test_reruns",
    "test_shipped",
    "test_training",
    "test_movegen",
)
torch.set_num_threads(1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "firefox", "small_model"} & set(item.fixturenames):  # These need more than Python.
            item.add_marker("slow")
    # The longest files go first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: item.path.stem not in LONGEST_FILES)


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
def lacking():
    """Call it when a test lacks something. That skips the test, except in CI, where it fails."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Return a folder by name. The first worker to ask has `make` fill it, and all then share it."""
    base = tmp_path_factory.getbasetemp()
    shared = (base if worker_id == "master" else base.parent) / "shared"

    def folder_of(name, make):
        folder = shared / name
        done = folder.with_name(f".{folder.name}.done")
        with hold(done.with_suffix(".lock")):
            if not done.exists():
                remove(folder)
                make(folder)
                done.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def shared_data(lacking):
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        lacking("the sample games in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def tiny():
    """The shipped config under tests/tiny.yaml."""
    return load_config(read_yaml(ROOT / "tests" / "tiny.yaml"))


@pytest.fixture(scope="session")
def built(tiny, rules_of, made_once):
    """A tiny tier's folder by name, made by the real stages. Every corpus is self-play."""

    def build(name):
        tier = tiny.tier(name)
        corpus = tiny.tier(tiny.corpus_owner(name)).corpus

        def make(folder):
            # Many tests load these models. Each would otherwise calibrate a trial's forgetting for itself.
            with mock.patch("daydream.training.train.TRIAL_STEPS", 0):
                build_tier(folder, tier, rules_of(tier.rules), corpus, tiny.engine)

        return made_once(f"results/{name}", make)

    return build
