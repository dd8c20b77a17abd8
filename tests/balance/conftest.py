import pytest

from daydream.game.variants.definitions import Definition
from daydream.game.variants.verification import verify


@pytest.fixture(scope="session")
def invent():
    """Verified rules from a built-in variant and options."""
    return lambda base, **options: verify(Definition(name="mine", base=base, options=options))


@pytest.fixture(autouse=True)
def shallow_review(monkeypatch):
    monkeypatch.setattr("daydream.balance.start_checks.SEARCH_NODES", 20_000)
