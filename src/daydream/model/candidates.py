"""Reads the candidate moves that a caller asks the probabilities of."""

import re
from typing import Any

from daydream.game import san
from daydream.game.games import Game
from daydream.game.given_games import GivenGame, move_words
from daydream.game.movetext import legal_meanings_of, quote_word
from daydream.game.rules import Rules
from daydream.near_misses.answers import WrittenAnswer
from daydream.near_misses.written_reasons import find_written_fault
from daydream.util.errors import DaydreamError

# A model that writes text can write this, as a piece of a move in UCI: "e4", "e8q".
_FRAGMENT_OF_UCI = re.compile(r"[a-l\d]+[a-z]?")


def read_candidates(rules: Rules, game: GivenGame, candidates: Any, writes_text: bool) -> list[str]:
    """Return each candidate as a model would write it. One in SAN becomes UCI, and other text is kept.

    `writes_text` says that the model's attempts may be fragments of moves, as a GPT's may. Then "e4" is
    such a fragment if the other candidates are in UCI, and is otherwise a pawn's move.
    """
    words = move_words(candidates)
    in_san = {word for word in set(words) if not rules.grid.parse(word) and san.parse(rules, word)}
    are_fragments = writes_text and all(map(_FRAGMENT_OF_UCI.fullmatch, in_san))
    if not in_san or (are_fragments and any(map(rules.grid.parse, words))):
        return words
    position = game.final_position(rules)
    uci_by_word = {word: _to_uci(position, word, writes_text) for word in sorted(in_san)}
    return [uci_by_word.get(word, word) for word in words]


def _to_uci(position: Game, word: str, writes_text: bool) -> str:
    meanings = legal_meanings_of(position, word) or []
    if len(meanings) == 1:
        return meanings[0]
    fault, meant_move = find_written_fault(position, WrittenAnswer(word, in_san=True))
    if not meant_move and writes_text and _FRAGMENT_OF_UCI.fullmatch(word):
        return word
    if meanings or not meant_move:
        raise DaydreamError(
            f"The candidate {quote_word(word)} names no one move: {fault.sentence}. Give it in UCI."
        )
    return meant_move
