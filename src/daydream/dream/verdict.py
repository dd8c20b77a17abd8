"""A gate.json in one sentence."""

from typing import Any

NON_MOVES = ("result", "resignation", "prose")  # the reasons that are no rule errors


def verdict(gate: dict[str, Any]) -> str:
    """A game stays clean through a forced move, so the two counts stand together."""
    clean = gate["clean_completion"]
    legal = gate["legal_move_rate"]
    low, high = legal["interval"]
    forced = f"{gate['forced_moves']:,} forced {'move' if gate['forced_moves'] == 1 else 'moves'}"
    kind = gate.get("dreamer", {}).get("kind")  # an older gate.json does not say
    notes = f" It is {'an' if kind[0] in 'aeiou' else 'a'} {kind}." if kind else ""
    if non_moves := gate.get("non_moves"):
        rest = gate["legal_among_moves"]
        notes += f" {sum(non_moves.values()):,} first answers were a result, a resignation or prose"
        notes += f"; of the other {rest['moves']:,}, {rest['rate']:.1%} were legal." if rest["moves"] else "."
    return (
        f"{gate['tier']} {'PASSED' if gate['passed'] else 'FAILED'} its gate: "
        f"{clean['clean']}/{clean['games']} games clean (needs {clean['required']:.0%}) with {forced}, "
        f"{legal['rate']:.1%} legal on the first try "
        f"(95% interval {low:.1%}–{high:.1%}, needs {legal['required']:.1%}).{notes}"
    )
