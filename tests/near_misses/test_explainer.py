"""What an explanation adds to the reason: the nearest legal move, and when the attempt was last legal."""

import pytest

from daydream.near_misses.explainer import Explainer


def test_the_nearest_move_and_the_plies_since_an_attempt_was_legal(rules_of):
    explainer = Explainer(rules_of("chess"))
    miss = explainer.explain("e2e5")
    assert miss.nearest == "e2e4"
    assert miss.legal_plies_ago is None
    assert explainer.explain("g1f").nearest == "g1f3"
    for move in ["e2e4", "e7e5", "g1f3", "b8c6"]:
        explainer.push(move)
    assert explainer.explain("e2e4").legal_plies_ago == 4
    assert explainer.explain("g1h3").legal_plies_ago == 2
    with pytest.raises(ValueError, match="is legal"):
        explainer.explain("d2d4")
