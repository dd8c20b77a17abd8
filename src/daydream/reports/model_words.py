"""The sentences with which the pages say what a model is, and how well it does."""

from collections import Counter
from collections.abc import Iterable

from daydream.model.description import BOARD_MODEL, GPT, NEXT_MOVE_MODEL, OUTSIDE_MODEL, description_sentence
from daydream.results.base import DreamerDescription, LegalRate
from daydream.results.exam_figures import percent
from daydream.results.gate import Gate, LegalInBand

_FEWEST_TURNS_IN_BAND = 200  # The rate of a smaller band is too noisy to be called a weakness.

_DEFINITION_BY_KIND = {
    BOARD_MODEL: "A board model keeps a memory of each square, which it works out from the moves.",
    NEXT_MOVE_MODEL: "A next-move model keeps a memory of each square, but is never shown a true board.",
    GPT: "A GPT reads a game as text, and has nothing about chess built in.",
}
_EFFECT_BY_MODE = {
    "forgetting": "which blurs its memory",
    "dreaminess": "which adds randomness",
    "temperature": "which sets its randomness",
}
_MISTAKE_BY_REASON = {
    "malformed": "wrote no move at all",
    "empty_origin": "moved from an empty square",
    "opponent_piece": "moved the opponent’s piece",
    "own_target": "landed on its own piece",
    "wrong_shape": "moved a piece in the wrong way",
    "blocked": "made a move that was blocked",
    "promotion": "promoted wrongly",
    "castling": "castled when it could not",
    "king_in_check": "left its king in check",
    "must_capture": "passed over a compulsory capture",
    "explosion": "blew up its own king",
    "gives_check": "gave a forbidden check",
    "other": "broke a rule of the variant",
    "no_such_piece": "named a piece that it lacked",
    "ambiguous": "wrote an ambiguous move",
}


def what_it_is(description: DreamerDescription) -> str:
    if description.kind == OUTSIDE_MODEL:
        return f"This model is given {description.given}."
    return "This neural network is told only the moves, and never sees the board."


def how_it_was_made(description: DreamerDescription) -> str:
    """Return a model's description, with its terms defined."""
    sentences = [_DEFINITION_BY_KIND.get(description.kind), description_sentence(description)]
    if "corpus" in description.read:
        sentences.append("The corpus is its collection of training games.")
    return " ".join(filter(None, sentences))


def gate_in_words(gate: Gate | None) -> str:
    """Say how often a model's first attempt was legal in its gate, and at which stage of the game least."""
    if gate is None:
        return "No test results were found beside it."
    overall = f"In test games, {percent(gate.legal_move_rate.rate)} of its first attempts were legal"
    weakest = weakest_band(gate)
    if weakest is None:
        return f"{overall}."
    moves = f"{weakest.first_ply // 2 + 1}–{weakest.last_ply // 2 + 1}"
    return f"{overall}; it was weakest at moves {moves} ({percent(weakest.legal / weakest.moves)})."


def weakest_band(gate: Gate) -> LegalInBand | None:
    """Return the stage of the game with the lowest legal rate, or None if no stage can be called weak."""
    bands = [band for band in gate.by_ply if band.moves >= _FEWEST_TURNS_IN_BAND]
    if len(bands) < 2 or all(band.legal == band.moves for band in bands):
        return None
    return min(bands, key=lambda band: band.legal / band.moves)


def best_level_in_words(rates: Iterable[LegalRate]) -> str:
    """Say how a model did at the best of the dream page's levels."""
    best = max(rates, key=lambda legal: (legal.rate, legal.count))
    return f"At its best here, {best.right:,} of {best.count:,} first attempts were legal."


def level_in_words(mode: str, amount: float, legal: LegalRate, reasons: Iterable[str]) -> str:
    """Say how a model did at one level, where its near-misses had these reasons.

    The sentence is made to follow that of `best_level_in_words`.
    """
    rate = f"At {mode} {amount:g}, {_EFFECT_BY_MODE[mode]}, {percent(legal.rate)} were"
    mistakes = Counter(_MISTAKE_BY_REASON.get(reason, "answered with no single move") for reason in reasons)
    if not mistakes:
        return f"{rate}."
    [(mistake, _)] = mistakes.most_common(1)
    return f"{rate}; when wrong, it most often {mistake}."
