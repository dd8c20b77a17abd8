import pytest

from daydream.game.variants import Definition
from daydream.game.verify import verify


@pytest.fixture(scope="session")
def invent():
    """Verified rules from a built-in variant and options."""
    return lambda base, **options: verify(Definition(name="mine", base=base, options=options))


@pytest.fixture(autouse=True)
def shallow_review(monkeypatch):
    monkeypatch.setattr("daydream.balance.traps.NODES", 20_000)
