"""Tells whether two results were measured in the same way, and says in words how one was measured."""

import json
from typing import Any

from daydream.results.gate import TOLD_IN_WORDS, told_by
from daydream.util.text import counted, listed

_NOTATION_IN_WORDS = {"uci": "a UCI list", "san": "a SAN list", "pgn": "PGN", "pgn-compact": "compact PGN"}
_EXAMPLE_BY_NOTATION = {"uci": "e2e4 e7e5", "san": "e4 e5", "pgn": "1. e4 e5", "pgn-compact": "1.e4 e5"}

# These keys of a `protocol` describe the model or the sample, and not the way of asking.
_NOT_OF_THE_METHOD = (
    "model",
    "games",
    "seed",
    "max_tokens",
    "request",
    "request_changes",
    "sampling_sent",
    "name",
)
# Daydream's own models are asked in this way, and their results do not say so.
_PLAIN_ASKING: dict[str, Any] = {"notation": "uci", "template": "{moves}", "chat": False}
# What else a template may give the model, beside the moves.
_FURTHER_HELP = {
    "{fen}": "the position as a FEN",
    "{board}": "a drawn board",
    "{legal_moves}": "the legal moves",
    "{rules}": "the rules in words",
}


def protocol_key(protocol: dict[str, Any], across_rule_sets: bool = False) -> str:
    """Return a text that two results share exactly if their figures may stand side by side.

    With `across_rule_sets`, what follows from the rule set alone makes no difference.
    """
    ignored = _NOT_OF_THE_METHOD + (("positions", "rule_text") if across_rule_sets else ())
    method = {key: value for key, value in (_PLAIN_ASKING | protocol).items() if key not in ignored}
    # A setting that is off is the same as one that an earlier release did not have, and 1 is the same as 1.0.
    settings = {key: float(value) if type(value) is int else value for key, value in method.items() if value}
    if protocol.get("temperature", 0) is None:  # That is not 0, which is greedy.
        settings["temperature"] = "the server's own"
    return json.dumps(settings, sort_keys=True)


def given_in_words(template: str, notation: str) -> str:
    """Say what a prompt gives the model, as in "only moves, as PGN"."""
    given = [words for placeholder, words in _FURTHER_HELP.items() if placeholder in template]
    if "{moves}" in template:
        moves = "the moves" if given else "only moves,"
        given.insert(0, f"{moves} as {_NOTATION_IN_WORDS[notation]}")
    return listed(given)


def protocol_in_words(protocol: dict[str, Any]) -> str:
    """Describe a protocol in a few sentences."""
    protocol = _PLAIN_ASKING | protocol
    given = given_in_words(protocol["template"], protocol["notation"])
    sentences = [f"The model is given {given}{', in a chat' if protocol['chat'] else ''}."]
    if "{moves}" in protocol["template"]:
        sentences.append(f"The moves look like “{_EXAMPLE_BY_NOTATION[protocol['notation']]}”.")
    if "template_with_fen" in protocol:
        sentences.append("It is asked a second time with the position as a FEN.")
    if "{fen}" in protocol.get("template_with_fen", protocol["template"]):
        sentences.append("A FEN is a line of text that says where each piece stands.")
    sentences.append(_sampling_in_words(protocol))
    if attempts := protocol.get("resample_cap"):
        outcome = "it forfeits the game" if protocol.get("forfeit") else "a random move is played for it"
        sentences.append(f"After {counted(attempts, 'illegal attempt')} in a turn, {outcome}.")
        if protocol.get("feedback"):
            sentences.append(f"A retry is told {TOLD_IN_WORDS[told_by(protocol['feedback'])]}.")
        sentences.append(
            f"The engine plays at skill {protocol['opponent_skill']} and depth {protocol['opponent_depth']}, "
            f"and a game stops after {protocol['max_plies'] / 2:g} moves of each side."
        )
    return " ".join(sentences)


def _sampling_in_words(protocol: dict[str, Any]) -> str:
    temperature = protocol.get("temperature", 0)
    if temperature is None:
        return "It samples its moves at the server's own temperature."
    if temperature == 0:
        return "It plays its likeliest move."
    options = [f"temperature {temperature:.3g}"]
    options += [
        f"{name.replace('_', ' ')} {protocol[name]:.3g}"
        for name in ("soft_cap", "forgetting")
        if protocol.get(name)
    ]
    return f"It picks among moves by their probability, at {listed(options)}."
