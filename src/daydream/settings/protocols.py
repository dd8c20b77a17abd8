"""The named protocols. A *protocol* is a way of asking a model for moves and of treating an illegal one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# The prompt keeps the FEN on a line of its own, so that the panel can ask the same question without it.
_GAME_ARENA_TEMPLATE = """\
You are playing a game of chess as {side}. {rules}
The current position in FEN is: {fen}
The moves so far are: {moves}

It is your turn. Think the position through, and choose the strongest legal move.
End your reply with the line "Final Answer: X", where X is your move in standard algebraic notation."""

# What a retry may be told. The second adds Daydream's sentence on why the attempt is illegal.
FEEDBACK_WITH_ATTEMPT = 'You answered "{attempt}", which is not a legal move here. Choose another.'
FEEDBACK_WITH_REASON = 'You answered "{attempt}", which is not a legal move here: {sentence}. Choose another.'


class NamedProtocol(NamedTuple):
    """The settings that a protocol's name stands for, by section."""

    outside: dict[str, Any]
    harness: dict[str, Any]


def _game_arena(feedback: str) -> NamedProtocol:
    """Kaggle's Game Arena gives the FEN and the moves, and allows three retries before a forfeit."""
    return NamedProtocol(
        outside={"notation": "pgn", "chat": True, "template": _GAME_ARENA_TEMPLATE, "feedback": feedback},
        harness={"resample_cap": 4, "forfeit": True},
    )


PROTOCOLS = {
    "game-arena": _game_arena(FEEDBACK_WITH_ATTEMPT),
    "game-arena-explained": _game_arena(FEEDBACK_WITH_REASON),
}


def named_protocol(outside: Any) -> NamedProtocol:
    """Return the protocol that the unchecked `outside` settings name, or an empty one if they name none."""
    name = outside.get("protocol") if isinstance(outside, Mapping) else getattr(outside, "protocol", None)
    return PROTOCOLS.get(str(name), NamedProtocol({}, {}))


def with_protocol_name(protocol: dict[str, Any], name: str | None) -> dict[str, Any]:
    """Return a result's `protocol` with its name. A name is marked if any of its settings was overridden."""
    if name is None:
        return protocol
    promised = PROTOCOLS[name].outside | PROTOCOLS[name].harness
    # Only a result of whole games has the harness's settings, and it leaves `forfeit` out if false.
    implied = {"forfeit": False} if "resample_cap" in protocol else PROTOCOLS[name].harness
    applied = implied | protocol
    is_as_promised = all(applied.get(key) == value for key, value in promised.items())
    return {"name": name if is_as_promised else f"{name}, changed"} | protocol
