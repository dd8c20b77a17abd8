"""Converts between text and tokens, and copes with the unusual tokenizers that chess models have."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from daydream.model.outside.prompts import Prompter
from daydream.util.errors import DaydreamError

Tokens = tuple[int, ...]

# A tokenizer that was made with this option set to True gets a space after the last move of a prompt.
SPACE_ENDS_PROMPT = "space_ends_prompt"

# A tokenizer is tried on this move, to see how it treats moves.
_TEST_MOVE = "a2a3"
_SPACED_TEST_MOVE = "a2 a3"
_SAN_TEST_MOVE = "Nf3"
# A vocabulary of whole moves may lack any one move, but hardly all of these.
_COMMON_MOVES = (_TEST_MOVE, "e2e4", "b2b3", "a3", "e4", "b3")
_CHECK_SIGNS = ("+", "#")
# A decoder drops a space at the start of a text, so a reply is decoded after this many tokens of its prompt.
_DECODED_PROMPT_TOKENS = 4

# The origin, target and promotion of a UCI move: "e7e8q".
_UCI_MOVE = re.compile(r"\b([a-l]\d+)([a-l]\d+)([a-z]?)\b")
# The same three parts with spaces between them: "e7 e8 q".
_SPACED_UCI_MOVE = re.compile(r"\b([a-l]\d+) ([a-l]\d+)(?: ?([a-z])\b)?")
# The last character of a move in SAN, and a sign of check after it: "5+" in "Bb5+", or "Q#" in "e8=Q#".
_END_OF_CHECKING_MOVE = re.compile(r"[0-9A-Z][+#]$")
# The start of a token that ends a move: " Nf6" or ";". In SAN a sign of check ends a move too: "+" or "#".
_UCI_MOVE_END = r"[\s;]"
_SAN_MOVE_END = r"[\s;+#]"
# This follows one of the two above, to rule out a space before a lone letter: " q".
_NOT_A_PROMOTION = r"(?![a-z]$)"


class TokenizerAdapter:
    """A Hugging Face tokenizer, wrapped so that UCI moves survive the way to tokens and back.

    Some tokenizers have a token for each square and none for a space, so they decode "e2e4" as "e2 e4". Some
    of those can also encode a move only if it is written so. Others lose every space, and decode two moves as
    "e2e4e7e5". This class adds and removes spaces to make up for that.
    """

    def __init__(self, model_name: str, tokenizer: Any, prompter: Prompter) -> None:
        """`model_name` is for messages, and has its prefix: "hf:distilbert/distilgpt2"."""
        self._model_name = model_name
        self._tokenizer = tokenizer
        self._settings = prompter.settings
        self._needs_spaced_input = False
        self._gives_spaced_output = False
        self._drops_spaces = False
        if not self._settings.chat:
            self._drops_spaces = self._runs_moves_together()
            if self._settings.notation == "uci":
                self._detect_spacing()
            else:
                self._refuse_if_broken_up(_SAN_TEST_MOVE)

    def encode(self, text: str) -> Tokens:
        """Return a prompt's tokens. They are never empty, and have no end-of-text token appended."""
        if self._tokenizer.init_kwargs.get(SPACE_ENDS_PROMPT) and text and not text[-1].isspace():
            text += " "
        return self._encode(text)

    def encode_with_move(self, prompt_and_move: str) -> list[Tokens]:
        """Return each way to write a prompt and the move after it. Raise DaydreamError if there is none.

        The move has no sign of check. In a vocabulary of whole moves "Bb5+" is another token than "Bb5", so
        it is another way. If "+" is a token of its own, it is not: that token merely ends the move.
        """
        signs = _CHECK_SIGNS if self._settings.notation != "uci" and self._has_moves_with_check else ()
        ways: list[Tokens] = []
        for sign in ("", *signs):
            with suppress(DaydreamError):
                tokens = self._encode(prompt_and_move + sign)
                if not any(tokens[: len(way)] == way for way in ways):
                    ways.append(tokens)
        return ways or [self._encode(prompt_and_move)]  # With no way, this raises the error that says why.

    def can_read(self, text: str) -> bool:
        """Return whether a text can be encoded with no character unknown or dropped, other than spaces."""
        decoded = self._round_trip(self._with_spaces_needed(text))
        return "".join(decoded.split()) == "".join(text.split())

    def decode_continuation(self, prompt: Tokens, tokens: list[int]) -> str:
        """Return the text that `tokens` add to a prompt."""
        prompt_end = list(prompt[-_DECODED_PROMPT_TOKENS:])
        prompt_end_length = len(self._decode(prompt_end))
        text = self._decode(prompt_end + tokens)[prompt_end_length:]
        return _SPACED_UCI_MOVE.sub(r"\1\2\3", text) if self._gives_spaced_output else text

    def has_unknown_token(self, tokens: Tokens) -> bool:
        return self._tokenizer.unk_token_id in tokens

    def find_move_ending_tokens(self) -> np.ndarray:
        """Return the tokens that end a move if they follow one. This decodes the whole vocabulary."""
        move_end = _UCI_MOVE_END if self._settings.notation == "uci" else _SAN_MOVE_END
        if self._gives_spaced_output:
            move_end += _NOT_A_PROMOTION
        pattern = re.compile(move_end)

        # Each token is decoded after the last token of a move, so that any space before it is kept.
        last_move_token = self._find_last_token_of_a_move()
        start = len(self._decode([last_move_token]))
        pairs = [[last_move_token, token] for token in range(len(self._tokenizer))]
        texts = [self._decode(pair) for pair in pairs]
        return np.array([token for token, text in enumerate(texts) if pattern.match(text[start:])], np.int64)

    def _find_common_move(self) -> str | None:
        """Return a move that the vocabulary can write, or None if it can write none of the usual ones."""
        return next((move for move in _COMMON_MOVES if self.can_read(move)), None)

    def _encode(self, text: str) -> Tokens:
        is_chat = self._settings.chat
        text = self._with_spaces_needed(text)
        try:
            if is_chat:
                messages = [{"role": "user", "content": text}]
                text = self._tokenizer.apply_chat_template(
                    messages, add_generation_prompt=True, tokenize=False
                )
            encoded = self._tokenizer(text, add_special_tokens=not is_chat, return_special_tokens_mask=True)
        except Exception as error:  # The `tokenizers` package raises no narrower kind.
            cause = self._name_unknown_word(text) if "Missing [UNK]" in str(error) else str(error)
            raise self._unreadable_error(text, cause) from None
        text_positions = [i for i, is_added in enumerate(encoded.special_tokens_mask) if not is_added]
        if not text_positions:
            return self._encode_empty_text(encoded.input_ids)
        # An exported GPT has the start token for its unknown one, and would take the text for a new game.
        start_token = self._tokenizer.bos_token
        has_unknown = self.has_unknown_token(tuple(encoded.input_ids[i] for i in text_positions))
        if has_unknown and start_token == self._tokenizer.unk_token and start_token not in text:
            raise self._unreadable_error(text, self._name_unknown_word(text))
        return tuple(encoded.input_ids[: text_positions[-1] + 1])

    @cached_property
    def _has_moves_with_check(self) -> bool:
        """Whether some token joins a sign of check to the end of a move, as "Bb5+" does."""
        return any(_END_OF_CHECKING_MOVE.search(word) for word in self._tokenizer.get_vocab())

    def _find_last_token_of_a_move(self) -> int:
        """Return a token that a move ends with. For a vocabulary of unusual moves, any plain one will do."""
        if move := self._find_common_move():
            return self._encode(move)[-1]
        return min(set(range(len(self._tokenizer))) - set(self._tokenizer.all_special_ids))

    def _with_spaces_needed(self, text: str) -> str:
        if not self._needs_spaced_input:
            return text
        return _UCI_MOVE.sub(lambda move: " ".join(filter(None, move.groups())), text)

    def _name_unknown_word(self, text: str) -> str:
        word = next((word for word in text.split() if not self.can_read(word)), None)
        return f'its vocabulary cannot write "{word}"' if word else "its vocabulary lacks a character of that"

    def _unreadable_error(self, text: str, cause: str) -> DaydreamError:
        return DaydreamError(
            f'{self._model_name} cannot read "{text[-30:]}": {cause}. '
            "Give the notation and the rules that it was trained on."
        )

    def _runs_moves_together(self) -> bool:
        """Return whether the space between two moves is lost on the way to tokens and back."""
        move = self._find_common_move()
        return move is not None and self._round_trip(f"{move} {move}") == move * 2

    def _detect_spacing(self) -> None:
        """Find out whether the tokenizer puts a space between a move's squares, and whether it needs one."""
        decoded = self._round_trip(_TEST_MOVE)
        if decoded == _TEST_MOVE:
            return
        if decoded == _SPACED_TEST_MOVE:
            self._gives_spaced_output = True
        elif self._round_trip(_SPACED_TEST_MOVE) == _SPACED_TEST_MOVE:
            self._needs_spaced_input = True
            self._gives_spaced_output = True
        else:
            self._refuse_if_broken_up(_TEST_MOVE)

    def _refuse_if_broken_up(self, move: str) -> None:
        """Raise DaydreamError if a move comes back from its tokens with spaces in it."""
        decoded = self._round_trip(move)
        if decoded != move and decoded.replace(" ", "") == move:
            raise DaydreamError(
                f'The tokenizer of {self._model_name} turns "{move}" into "{decoded}", so its moves '
                "cannot be told apart. Give it a decoder, or wrap the model in a Python object."
            )

    def _encode_empty_text(self, added_tokens: list[int]) -> Tokens:
        """Choose what the model starts from. `added_tokens` are those that the tokenizer adds to any text."""
        # Of several added tokens, the first opens a text. A single one might be the end-of-text token.
        if len(added_tokens) > 1:
            return (added_tokens[0],)
        for token in (self._tokenizer.bos_token_id, *added_tokens, self._tokenizer.eos_token_id):
            if token is not None:
                return (token,)
        return tuple(self._tokenizer("\n").input_ids)

    def _round_trip(self, text: str) -> str:
        """Encode a text and decode it again. Return "" if it cannot be encoded."""
        with suppress(Exception):  # A tokenizer that has no unknown token raises on a word that it lacks.
            return self._decode(self._tokenizer(text, add_special_tokens=False).input_ids).strip()
        return ""

    def _decode(self, tokens: list[int]) -> str:
        pieces = [[token] for token in tokens] if self._drops_spaces else [tokens]
        return " ".join(self._tokenizer.decode(piece, clean_up_tokenization_spaces=False) for piece in pieces)
