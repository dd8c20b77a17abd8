"""An exam.json as a list of figures, for the terminal, the pages and MLflow. It loads nothing heavy."""

from typing import Any, NamedTuple


class Row(NamedTuple):
    key: str
    part: str
    measure: str
    figure: dict[str, Any]  # with a "rate", or else why it is "unavailable"


_MEASURES = [
    ("random_games.legal", "Random games", "Greedy move legal"),
    ("random_games.completed", "Random games", "Games completed"),
    ("adversaries.random.survived", "Adversaries", "Survives a random mover"),
    ("adversaries.strongest.survived", "Adversaries", "Survives the strongest"),
    ("state_tracking.generated", "State tracking", "Generated items"),
    ("state_tracking.task", "State tracking", "The task file"),
    ("transpositions.same_moves", "Transpositions", "Allows the same moves"),
    ("transpositions.same_choice", "Transpositions", "Chooses the same move"),
    ("length.within", "Length", "Legal within its context"),
    ("length.past", "Length", "Legal past its context"),
]
_BY_RULE = {
    "avoids": "Avoids what is forbidden",
    "finds": "Finds what is allowed",
    "legal": "Greedy move legal",
}


def figures(exam: dict[str, Any]) -> list[Row]:
    """A measure that had no items, such as castling on a board without it, is left out."""
    rules = exam["rule_by_rule"]
    measures = list(_MEASURES)
    if "unavailable" in rules:
        measures.append(("rule_by_rule", "Rule by rule", "Every rule"))
    else:
        measures += [
            (f"rule_by_rule.{rule}.{name}", rule.replace("_", " ").capitalize(), measure)
            for rule in rules
            for name, measure in _BY_RULE.items()
        ]
    return [Row(key, part, measure, found) for key, part, measure in measures if (found := _at(exam, key))]


def _at(exam: dict[str, Any], key: str) -> dict[str, Any] | None:
    found: Any = exam
    for name in key.split("."):
        found = found if not found or "unavailable" in found else found[name]
    return found


def share(rate: float) -> str:
    """With as many digits as it takes to tell a rate from 100%."""
    digits = next((digits for digits in (1, 2) if round(1 - rate, digits + 1) > 0), 3)
    return f"{rate:.0%}" if rate in (0, 1) else f"{rate:.{digits}%}"


def in_words(figure: dict[str, Any]) -> str:
    if "unavailable" in figure:
        return f"not measured: {figure['unavailable']}"
    low, high = map(share, figure["interval"])
    return f"{share(figure['rate']):>7} of {figure['count']:,} ({low} to {high})"
