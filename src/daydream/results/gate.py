"""Reading a gate.json, and its verdict in one sentence."""

from pathlib import Path
from typing import Any

from daydream.util.files import damaged, read_json, reading

# The reasons that are no rule errors: the answer does not put forward exactly one move.
NON_MOVES = ("result", "resignation", "prose", "no_move", "several_moves")
_KINDS = {"model_sha256": str, "rules": str, "engine": str, "protocol": dict, "by_ply": list}


def read_gate(path: Path) -> dict[str, Any]:
    """The content of a gate.json that has all that its readers need."""
    gate = read_json(path)
    with reading(path):
        verdict(gate)
        if not all(isinstance(gate[key], kind) for key, kind in _KINDS.items()):
            raise damaged(path)
        float(gate["clean_completion"]["rate"])
    return gate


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
        notes += f" {sum(non_moves.values()):,} first answers held no move, or more than one"
        notes += f"; of the other {rest['moves']:,}, {rest['rate']:.1%} were legal." if rest["moves"] else "."
    if failures := gate.get("service_failures"):
        notes += f" Replies that were cut off, filtered or empty are left out: {sum(failures.values()):,}."
    if changes := gate.get("protocol", {}).get("request_changes"):
        notes += f" {changes_in_words(changes)}"
    return (
        f"{gate['tier']} {'PASSED' if gate['passed'] else 'FAILED'} its gate: "
        f"{clean['clean']}/{clean['games']} games clean (needs {clean['required']:.0%}) with {forced}, "
        f"{legal['rate']:.1%} legal on the first try "
        f"(95% interval {low:.1%}–{high:.1%}, needs {legal['required']:.1%}).{notes}"
    )


def changes_in_words(changes: dict[str, Any]) -> str:
    """A sentence on the fields of a request that an endpoint refused."""
    sent = (f"no {name}" if value is None else f"{name} {value:g}" for name, value in changes.items())
    return f"The server refused the usual request, and was sent {', '.join(sent)}."
