from functools import cache
from pathlib import Path

import pytest

from daydream.game.verify import load_rules

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def rules_of():
    """Verified rules by name: gardner, chess, grand-12x10 and so on."""
    return cache(load_rules)


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the sample games in ../shared/data are absent")
    return folder
