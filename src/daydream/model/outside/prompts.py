"""A game as a prompt, and the move in what comes back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from daydream.game.answers import MOVE_NUMBER
from daydream.settings import OutsideSettings

CHAT = (
    "We are playing {game}. You play {side}. The moves so far:\n\n{moves}\n\n"
    'Choose your next move. End with the line "Final answer: MOVE", with the move in {spelling}.'
)
LONGEST = 200  # characters of an answer that are kept

_FIRST_WORD = re.compile(rf"\s*(?:{MOVE_NUMBER})?+(\S*)(\s?)")
_FINAL = re.compile(r"(?:final answer|\\boxed)(?: is)?[\s:*_`{$]*(?:\\(?:boxed|text)\{)*([^\n}$]+)", re.I)
_THOUGHTS = re.compile(r"<think>.*?</think>", re.S)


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
        return self.settings.max_tokens or (1024 if self.settings.chat else 16)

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
        return not self.settings.chat and all(_first_word(text))

    def answer_in(self, text: str) -> str:
        if not self.settings.chat:
            return _first_word(text)[0][:LONGEST]
        reply = _THOUGHTS.sub("", text).strip()
        finals = _FINAL.findall(reply)
        line = finals[-1] if finals else reply.rpartition("\n")[2]
        # A remark in brackets may follow the move.
        line = re.sub(r"(?<=\S)\s+\(.*\)\W*$", "", line)
        return (line.strip(" *_`\"'“”.") or line.strip())[:LONGEST]

    def _transcript(self, moves: Sequence[str]) -> str:
        notation = self.settings.notation
        if notation in ("uci", "san"):
            return " ".join(moves)
        gap = " " if notation == "pgn" else ""
        slots = [*moves, ""]
        words = [word if ply % 2 else f"{ply // 2 + 1}.{gap}{word}" for ply, word in enumerate(slots)]
        return ("" if gap else ";") + " ".join(words).rstrip()


def _first_word(text: str) -> tuple[str, str]:
    """Past any move number. With it comes the space that ends it, if there is one."""
    match = _FIRST_WORD.match(text)
    assert match
    return match[1], match[2]
