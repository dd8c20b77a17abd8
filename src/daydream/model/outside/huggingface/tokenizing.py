"""Text to tokens and back, for a Hugging Face tokenizer, with the habits of those that chess models have."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from daydream.model.outside.huggingface.kv_cache import Tokens
from daydream.model.outside.prompts import Prompter
from daydream.util.errors import DaydreamError

_SAMPLE_MOVE = "a2a3"
_UCI_MOVE = re.compile(r"\b([a-l]\d+)([a-l]\d+)([a-z]?)\b")
_SPACED_MOVE = re.compile(r"\b([a-l]\d+) ([a-l]\d+)(?: ?([a-z])\b)?")
_OVERLAP = 4  # tokens of the prompt that are decoded with an answer, since a decoder drops a leading space


class Speller:
    """Some tokenizers have a token for each square and none for a space, and so decode e2e4 as "e2 e4"."""

    def __init__(self, name: str, tokenizer: Any, prompter: Prompter) -> None:
        self._name = name
        self._tokenizer = tokenizer
        self._prompter = prompter
        self._reads_squares_apart = False
        self._writes_squares_apart = False
        if prompter.settings.notation != "uci" or prompter.settings.chat:
            return
        whole = self._round_trip(_SAMPLE_MOVE)
        if whole != _SAMPLE_MOVE:
            self._reads_squares_apart = whole != "a2 a3" and self._round_trip("a2 a3") == "a2 a3"
            self._writes_squares_apart = whole == "a2 a3" or self._reads_squares_apart
        if " " in whole and whole.replace(" ", "") == _SAMPLE_MOVE and not self._writes_squares_apart:
            raise DaydreamError(
                f'The tokenizer of hf:{name} turns "{_SAMPLE_MOVE}" into "{whole}", so its moves cannot be '
                "told apart. Give it a decoder, or wrap the model in a Python object."
            )

    def encode(self, text: str) -> Tokens:
        """A prompt's tokens. An end-of-text token that the tokenizer appends is taken off again."""
        tokenizer = self._tokenizer
        chat = self._prompter.settings.chat
        if self._reads_squares_apart:
            text = _UCI_MOVE.sub(lambda move: " ".join(filter(None, move.groups())), text)
        try:
            if chat:
                message = [{"role": "user", "content": text}]
                text = tokenizer.apply_chat_template(message, add_generation_prompt=True, tokenize=False)
            encoded = tokenizer(text, add_special_tokens=not chat, return_special_tokens_mask=True)
        except Exception as error:  # tokenizers raises no narrower kind
            raise DaydreamError(
                f'hf:{self._name} cannot read "{text[-30:]}": {error}. '
                "Give the notation and the rules that it was trained on."
            ) from None
        own = [at for at, is_added in enumerate(encoded.special_tokens_mask) if not is_added]
        if own:
            return tuple(encoded.input_ids[: own[-1] + 1])
        # An empty text needs one token to start from.
        opening = encoded.input_ids[:1] if len(encoded.input_ids) > 1 else []
        starts = [*opening, tokenizer.bos_token_id, *encoded.input_ids, tokenizer.eos_token_id]
        start = next((token for token in starts if token is not None), None)
        return tuple(tokenizer("\n").input_ids) if start is None else (start,)

    def can_spell(self, tokens: Tokens) -> bool:
        return self._tokenizer.unk_token_id not in tokens

    def continuation(self, prompt: Tokens, tokens: list[int]) -> str:
        """The text that `tokens` add to the prompt."""
        lead = list(prompt[-_OVERLAP:])
        text = self._decode([*lead, *tokens])[len(self._decode(lead)) :]
        return _SPACED_MOVE.sub(r"\1\2\3", text) if self._writes_squares_apart else text

    @cached_property
    def word_enders(self) -> np.ndarray:
        """The tokens that end a move: those that start with a space, a ";" or a sign of check."""
        tokenizer = self._tokenizer
        before = self.encode(self._prompter.continued([], _SAMPLE_MOVE))[-1]
        start = len(tokenizer.decode([before]))
        texts = tokenizer.batch_decode([[before, token] for token in range(len(tokenizer))])
        ender = r"[\s;]" if self._prompter.settings.notation == "uci" else r"[\s;+#]"
        if self._writes_squares_apart:
            ender += r"(?![a-z]$)"  # A lone letter is a promotion, which belongs to the move.
        return np.array(
            [token for token, text in enumerate(texts) if re.match(ender, text[start:])], np.int64
        )

    def _round_trip(self, text: str) -> str:
        with suppress(Exception):  # A tokenizer with no unknown token raises on a word that it lacks.
            return self._decode(self._tokenizer(text, add_special_tokens=False).input_ids).strip()
        return ""

    def _decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
