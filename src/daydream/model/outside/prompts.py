"""Writes a game as a prompt for a language model, and decides where the answer in its reply ends.

A model is asked in one of two ways. In a *completion* it continues the text of the game, so its answer is
usually the first word that it writes. In a *chat* it is sent a message, and its whole reply is the answer.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from daydream.game import san
from daydream.game.games import Game
from daydream.game.movetext import MOVE_NUMBER
from daydream.game.rules import Rules
from daydream.game.variants.wording import rule_in_words
from daydream.near_misses.answers import MOVE_SHAPE
from daydream.near_misses.replies import find_marked_answer, strip_thoughts
from daydream.settings import OutsideSettings
from daydream.settings.outside import TOKEN_LIMIT_FIELDS
from daydream.util.errors import DaydreamError

_DEFAULT_CHAT_TEMPLATE = (
    "We are playing {game}. You play {side}. The moves so far:\n\n{moves}\n\n"
    'Choose your next move. End with the line "Final answer: MOVE", with the move in {notation}.'
)

# The default limits on the tokens of a reply. A reasoning model's thoughts count towards the limit in a chat,
# and the leading models spend up to 8,000 tokens on a move.
_MAX_COMPLETION_TOKENS = 16
_MAX_ENDPOINT_CHAT_TOKENS = 32_768
_MAX_LOCAL_CHAT_TOKENS = 8192

_MAX_PARTIAL_MOVE_CHARS = 7  # A longer word cannot be the start of a move.

# A name in braces, which is filled in if it is one of the template's placeholders: "{moves}".
_PLACEHOLDER = re.compile(r"\{\w+}")
# The first word of a completion: "Nc6" in " 2... Nc6 3.". Chess-GPT starts its next game with ";", so ";"
# ends a word as a space does. If ";" comes first, it is itself the word, and needs nothing to end it.
_FIRST_WORD = re.compile(rf"\s*(?:{MOVE_NUMBER}|\.\.\.\s*)?+(?P<word>;|[^\s;]*)(?P<ending>\s|;|(?<=;))?")
# The start of a completion whose move comes later than its first word: "Final answer", "<think", '{"', "```".
_WRAPPER_START = re.compile(
    r"""\s*[*_]*(?:final\s*$|final answer|make_move|move:|answer:"""
    r"""|<(?:think|move|answer)|\{\s*"|```|\\boxed)""",
    re.I,
)
# A reply that is one whole move and nothing else, in UCI (" e2e4") or in any notation ("12. Nf3+").
_ONLY_A_UCI_MOVE = re.compile(rf"\s*(?:{MOVE_NUMBER})?(?:[a-l]\d+){{2}}[a-z]?[+#]?\s*")
_ONLY_A_MOVE = re.compile(rf"\s*(?:{MOVE_NUMBER})?(?:{MOVE_SHAPE})[+#]?\s*")


class Prompt(NamedTuple):
    """What a model is given when it is asked for a move."""

    moves: tuple[str, ...]  # The game so far, in the model's notation. A Python object gets only this.
    text: str


class Rejection(NamedTuple):
    """An earlier attempt of the same turn, which a retry may be told about."""

    attempt: str
    sentence: str  # Why the attempt is illegal.


@dataclass(frozen=True)
class Prompter:
    """Writes the prompts of one model, and finds the answers in its replies.

    All moves that are passed to it must already be in the model's notation.
    """

    settings: OutsideSettings
    rules: Rules

    def __post_init__(self) -> None:
        if "{rules}" in self.template and not self.rule_text:
            raise DaydreamError(
                f"The prompt states the rules, and Daydream has no wording for {self.rules.name}. "
                "Say how it differs from chess with --rule-text, or the tier's outside.rule_text."
            )

    @property
    def in_san(self) -> bool:
        return self.settings.notation != "uci"

    @cached_property
    def rule_text(self) -> str | None:
        return self.settings.rule_text or rule_in_words(self.rules)

    @cached_property
    def template(self) -> str:
        """The user's template, or else the default one. Rules that the user put in words are always in it."""
        template = self.settings.template or self.default_template
        return with_rules(template) if self.settings.rule_text else template

    @property
    def default_template(self) -> str:
        if not self.settings.chat:
            return "{moves}"
        notation = "SAN, like Nf3" if self.in_san else "UCI, like e2e4"
        return _DEFAULT_CHAT_TEMPLATE.replace("{game}", self.rules.name).replace("{notation}", notation)

    @property
    def max_tokens(self) -> int:
        """The limit on the tokens of a reply."""
        for field in TOKEN_LIMIT_FIELDS:
            if limit := self.settings.request.get(field):
                return int(limit)
        if self.settings.max_tokens:
            return self.settings.max_tokens
        if not self.settings.chat:
            return _MAX_COMPLETION_TOKENS
        is_local = self.settings.source == "hf"
        return _MAX_LOCAL_CHAT_TOKENS if is_local else _MAX_ENDPOINT_CHAT_TOKENS

    def prompt(self, game: Game, moves: tuple[str, ...], rejections: Sequence[Rejection] = ()) -> Prompt:
        """Return the prompt that asks for the next move of `game`, whose moves are written as in `moves`."""
        text = _fill_in(
            self.template,
            {
                "{moves}": lambda: self._write_game(moves),
                "{side}": lambda: "White" if game.white_to_move else "Black",
                "{fen}": lambda: game.fen,
                "{board}": lambda: _draw_board(game),
                "{legal_moves}": lambda: self._write_legal_moves(game),
                "{rules}": lambda: self.rule_text or "",
            },
        )
        if rejections and self.settings.feedback:
            feedback = "\n".join(self._write_feedback(rejection) for rejection in rejections)
            # A completion's prompt must end where the move begins.
            text = f"{text}\n\n{feedback}" if self.settings.chat else f"{feedback}\n\n{text}"
        return Prompt(moves, text)

    def continued(self, prompt: Prompt, next_move: str) -> str:
        """Return the prompt's text, followed by `next_move` as the model would write it."""
        text = prompt.text
        is_whites_move = len(prompt.moves) % 2 == 0
        follows_number = self.settings.notation == "pgn-compact" and is_whites_move and text.endswith(".")
        needs_space = text and not text[-1].isspace() and not follows_number
        return f"{text} {next_move}" if needs_space else text + next_move

    def has_ended(self, reply: str) -> bool:
        """Return whether a reply so far settles the answer, so that no more tokens need to be generated."""
        if self.settings.chat:
            return False
        if _WRAPPER_START.match(reply):
            return _has_complete_marked_answer(reply)
        word, is_word_complete = _first_word(reply)
        return bool(word) and is_word_complete

    def answer_in(self, reply: str) -> str:
        """Return the answer in a reply: the first word of a plain completion, or else the whole reply."""
        if self.settings.chat or _WRAPPER_START.match(reply):
            return reply
        word, _ = _first_word(reply)
        return word

    def is_cut_off(self, reply: str) -> bool:
        """Return whether a reply that reached the limit on tokens did so before its answer was complete."""
        only_a_move = _ONLY_A_UCI_MOVE if self.settings.notation == "uci" else _ONLY_A_MOVE
        if only_a_move.fullmatch(reply):
            return False
        if self.settings.chat or _WRAPPER_START.match(reply):
            return not _has_complete_marked_answer(reply)
        if not reply:
            return True
        word, is_word_complete = _first_word(reply)
        # Blank lines or a long run of garbage are the model's own answer, which more tokens would not mend.
        return not is_word_complete and 0 < len(word) <= _MAX_PARTIAL_MOVE_CHARS

    def _write_feedback(self, rejection: Rejection) -> str:
        values = {"{attempt}": lambda: rejection.attempt, "{sentence}": lambda: rejection.sentence}
        return _fill_in(self.settings.feedback or "", values)

    def _write_legal_moves(self, game: Game) -> str:
        return ", ".join(san.san_of(game, move) if self.in_san else move for move in game.legal)

    def _write_game(self, moves: Sequence[str]) -> str:
        """Write the moves as "e4 e5", "1. e4 e5 2." or ";1.e4 e5 2.", according to the notation.

        The text has no space at its end, since most tokenizers attach a space to the word that follows it.
        """
        if self.settings.notation in ("uci", "san"):
            return " ".join(moves)
        is_compact = self.settings.notation == "pgn-compact"
        after_number = "." if is_compact else ". "
        words = []
        # The empty last move makes the text end with the next move's number if White is to move.
        for ply, move in enumerate([*moves, ""]):
            is_whites_move = ply % 2 == 0
            words.append(f"{ply // 2 + 1}{after_number}{move}" if is_whites_move else move)
        text = " ".join(words).rstrip()
        return f";{text}" if is_compact else text


def with_rules(template: str) -> str:
    """Return a template that states the rules, in a first paragraph if it has no place for them yet."""
    return template if "{rules}" in template else "{rules}\n\n" + template


def _fill_in(template: str, values: Mapping[str, Callable[[], str]]) -> str:
    """Replace each placeholder. `str.format` would trip over the braces of any JSON or LaTeX."""
    return _PLACEHOLDER.sub(lambda name: values[name[0]]() if name[0] in values else name[0], template)


def _draw_board(game: Game) -> str:
    """Draw the position from White's side, with the FEN's letters, and with its ranks and files named."""
    grid = game.rules.grid
    margin = len(str(grid.ranks))
    lines = []
    for rank in range(grid.ranks, 0, -1):
        symbols = game.board[(rank - 1) * grid.files : rank * grid.files]
        lines.append(f"{rank:>{margin}} {' '.join(symbols)}")
    file_letters = " ".join(grid.name(square)[0] for square in range(grid.files))
    return "\n".join([*lines, f"{'':>{margin}} {file_letters}"])


def _first_word(reply: str) -> tuple[str, bool]:
    """Return the first word after any move number, and whether something has ended that word."""
    match = _FIRST_WORD.match(reply)
    assert match
    return match["word"], match["ending"] is not None


def _has_complete_marked_answer(reply: str) -> bool:
    """Return whether a reply marks an answer on a line that has ended, or in a wrapper that has closed."""
    text = strip_thoughts(reply)
    complete_lines = text.rpartition("\n")[0]
    if find_marked_answer(complete_lines):
        return True
    has_closed_wrapper = text.rstrip().endswith((">", "}"))
    return has_closed_wrapper and bool(find_marked_answer(text))
