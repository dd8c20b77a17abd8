"""A gate.json in one sentence."""

from typing import Any


def verdict(gate: dict[str, Any]) -> str:
    """A game stays clean through a forced move, so the two counts stand together."""
    clean = gate["clean_completion"]
    legal = gate["legal_move_rate"]
    low, high = legal["interval"]
    forced = f"{gate['forced_moves']:,} forced {'move' if gate['forced_moves'] == 1 else 'moves'}"
    kind = (
        f" It is a {gate['dreamer']['kind']}." if "dreamer" in gate else ""
    )  # an older gate.json does not say
    return (
        f"{gate['tier']} {'PASSED' if gate['passed'] else 'FAILED'} its gate: "
        f"{clean['clean']}/{clean['games']} games clean (needs {clean['required']:.0%}) with {forced}, "
        f"{legal['rate']:.1%} legal on the first try "
        f"(95% interval {low:.1%}–{high:.1%}, needs {legal['required']:.1%}).{kind}"
    )
