"""A game as a prompt, and where the answer to it ends."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from daydream.near_misses.answers import MOVE_NUMBER, MOVE_SHAPE
from daydream.near_misses.replies import marked_answer, without_thoughts
from daydream.settings import OutsideSettings

CHAT = (
    "We are playing {game}. You play {side}. The moves so far:\n\n{moves}\n\n"
    'Choose your next move. End with the line "Final answer: MOVE", with the move in {spelling}.'
)
COMPLETION_TOKENS = 16
# A reasoning model's thoughts count towards the limit, and the leading ones spend up to 8,000 tokens a move.
ENDPOINT_CHAT_TOKENS = 32_768
LOCAL_CHAT_TOKENS = 8192

# Chess-GPT's ";" ends a word, since it starts the next game.
_FIRST_WORD = re.compile(rf"\s*(?:{MOVE_NUMBER}|\.\.\.\s*)?+(;|[^\s;]*)(\s|;|(?<=;))?")
# A completion that starts so has its move further on than its first word.
_WRAPPER = re.compile(
    r"""\s*[*_]*(?:final\s*$|final answer|make_move|move:|answer:"""
    r"""|<(?:think|move|answer)|\{\s*"|```|\\boxed)""",
    re.I,
)
_SHORTEST_GARBAGE = 8  # characters in a word, from which it cannot be the start of a move


@dataclass(frozen=True)
class Prompter:
    settings: OutsideSettings
    game: str  # the rule set's name

    @property
    def template(self) -> str:
        if self.settings.template or not self.settings.chat:
            return self.settings.template or "{moves}"
        spelling = "UCI, like e2e4" if self.settings.notation == "uci" else "SAN, like Nf3"
        return CHAT.replace("{game}", self.game).replace("{spelling}", spelling)

    @property
    def max_tokens(self) -> int:
        if self.settings.max_tokens:
            return self.settings.max_tokens
        if not self.settings.chat:
            return COMPLETION_TOKENS
        return LOCAL_CHAT_TOKENS if (self.settings.model or "").startswith("hf:") else ENDPOINT_CHAT_TOKENS

    def prompt(self, moves: Sequence[str]) -> str:
        """It ends with no space, since most tokenizers give the space to the word that follows."""
        parts = {"{moves}": self._transcript(moves), "{side}": "Black" if len(moves) % 2 else "White"}
        return re.sub(r"\{moves}|\{side}", lambda name: parts[name[0]], self.template)

    def continued(self, moves: Sequence[str], word: str) -> str:
        """The prompt, with `word` as the next move."""
        prompt = self.prompt(moves)
        glued = self.settings.notation == "pgn-compact" and len(moves) % 2 == 0 and prompt.endswith(".")
        return prompt + ("" if glued or not prompt[-1:].strip() else " ") + word

    def has_ended(self, text: str) -> bool:
        """Whether more text could not change the answer."""
        if self.settings.chat:
            return False
        if _WRAPPER.match(text):
            return _has_whole_answer(text)
        word, is_ended = _first_word(text)
        return bool(word) and is_ended

    def answer_in(self, text: str) -> str:
        """A completion goes on with the game, so its first word is the answer. A chat's reply is whole."""
        if self.settings.chat or _WRAPPER.match(text):
            return text
        return _first_word(text)[0]

    def is_cut_off(self, text: str) -> bool:
        """For a reply that stopped at the limit on tokens: whether that came before its answer was whole."""
        whole_move = r"(?:[a-l]\d+){2}[a-z]?" if self.settings.notation == "uci" else MOVE_SHAPE
        if re.fullmatch(rf"\s*(?:{MOVE_NUMBER})?(?:{whole_move})[+#]?\s*", text):
            return False
        if self.settings.chat or _WRAPPER.match(text):
            return not _has_whole_answer(text)
        word, is_ended = _first_word(text)
        # Blank lines or a long run of garbage are the model's own answer, however long it is allowed to be.
        return not text or (not is_ended and 0 < len(word) < _SHORTEST_GARBAGE)

    def _transcript(self, moves: Sequence[str]) -> str:
        notation = self.settings.notation
        if notation in ("uci", "san"):
            return " ".join(moves)
        gap = " " if notation == "pgn" else ""
        slots = [*moves, ""]
        words = [word if ply % 2 else f"{ply // 2 + 1}.{gap}{word}" for ply, word in enumerate(slots)]
        return ("" if gap else ";") + " ".join(words).rstrip()


def _first_word(text: str) -> tuple[str, bool]:
    """The word after any move number, and whether something has ended it."""
    match = _FIRST_WORD.match(text)
    assert match
    return match[1], match[2] is not None


def _has_whole_answer(text: str) -> bool:
    """Whether a line that has ended, or a wrapper that has closed, holds a marked answer."""
    reply = without_thoughts(text)
    if marked_answer(reply.rpartition("\n")[0]):
        return True
    return reply.rstrip().endswith((">", "}")) and bool(marked_answer(reply))
