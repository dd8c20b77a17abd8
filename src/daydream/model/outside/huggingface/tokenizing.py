"""Converts between text and tokens, and copes with the unusual tokenizers that chess models have."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from daydream.model.outside.prompts import Prompter
from daydream.util.errors import DaydreamError

Tokens = tuple[int, ...]

# A tokenizer is tried on this move, to see how it treats moves.
_TEST_MOVE = "a2a3"
_SPACED_TEST_MOVE = "a2 a3"
# A decoder drops a space at the start of a text, so a reply is decoded after this many tokens of its prompt.
_DECODED_PROMPT_TOKENS = 4

# The origin, target and promotion of a UCI move: "e7e8q".
_UCI_MOVE = re.compile(r"\b([a-l]\d+)([a-l]\d+)([a-z]?)\b")
# The same three parts with spaces between them: "e7 e8 q".
_SPACED_UCI_MOVE = re.compile(r"\b([a-l]\d+) ([a-l]\d+)(?: ?([a-z])\b)?")
# The start of a token that ends a move: " Nf6" or ";". In SAN a sign of check ends a move too: "+" or "#".
_UCI_MOVE_END = r"[\s;]"
_SAN_MOVE_END = r"[\s;+#]"
# This follows one of the two above, to rule out a space before a lone letter: " q".
_NOT_A_PROMOTION = r"(?![a-z]$)"


class TokenizerAdapter:
    """A Hugging Face tokenizer, wrapped so that UCI moves survive the way to tokens and back.

    Some tokenizers have a token for each square and none for a space, so they decode "e2e4" as "e2 e4". Some
    of those can also encode a move only if it is written so. This class adds and removes such spaces.
    """

    def __init__(self, model_name: str, tokenizer: Any, prompter: Prompter) -> None:
        self._model_name = model_name
        self._tokenizer = tokenizer
        self._prompter = prompter
        self._needs_spaced_input = False
        self._gives_spaced_output = False
        if prompter.settings.notation == "uci" and not prompter.settings.chat:
            self._detect_spacing()

    def encode(self, text: str) -> Tokens:
        """Return a prompt's tokens. They are never empty, and have no end-of-text token appended."""
        is_chat = self._prompter.settings.chat
        if self._needs_spaced_input:
            text = _UCI_MOVE.sub(lambda move: " ".join(filter(None, move.groups())), text)
        try:
            if is_chat:
                messages = [{"role": "user", "content": text}]
                text = self._tokenizer.apply_chat_template(
                    messages, add_generation_prompt=True, tokenize=False
                )
            encoded = self._tokenizer(text, add_special_tokens=not is_chat, return_special_tokens_mask=True)
        except Exception as error:  # The `tokenizers` package raises no narrower kind.
            raise self._unreadable_error(text, str(error)) from None
        text_positions = [i for i, is_added in enumerate(encoded.special_tokens_mask) if not is_added]
        if not text_positions:
            return self._encode_empty_text(encoded.input_ids)
        # An exported GPT has the start token for its unknown one, and would take the text for a new game.
        start_token = self._tokenizer.bos_token
        has_unknown = self.has_unknown_token(tuple(encoded.input_ids[i] for i in text_positions))
        if has_unknown and start_token == self._tokenizer.unk_token and start_token not in text:
            raise self._unreadable_error(text, "a word is not in its vocabulary")
        return tuple(encoded.input_ids[: text_positions[-1] + 1])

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
        move_end = _UCI_MOVE_END if self._prompter.settings.notation == "uci" else _SAN_MOVE_END
        if self._gives_spaced_output:
            move_end += _NOT_A_PROMOTION
        pattern = re.compile(move_end)

        # Each token is decoded after the last token of a move, so that any space before it is kept.
        last_move_token = self.encode(self._prompter.continued([], _TEST_MOVE))[-1]
        start = len(self._tokenizer.decode([last_move_token]))
        pairs = [[last_move_token, token] for token in range(len(self._tokenizer))]
        texts = self._tokenizer.batch_decode(pairs)
        return np.array([token for token, text in enumerate(texts) if pattern.match(text[start:])], np.int64)

    def _unreadable_error(self, text: str, cause: str) -> DaydreamError:
        return DaydreamError(
            f'hf:{self._model_name} cannot read "{text[-30:]}": {cause}. '
            "Give the notation and the rules that it was trained on."
        )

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
        elif decoded.replace(" ", "") == _TEST_MOVE:
            raise DaydreamError(
                f'The tokenizer of hf:{self._model_name} turns "{_TEST_MOVE}" into "{decoded}", so its moves '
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
        return self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
