"""A Hugging Face causal model, by name or folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from daydream._errors import DaydreamError
from daydream._provenance import content_hash
from daydream.model.devices import choose_device
from daydream.model.outside.backend import Answer, Question, optional
from daydream.model.outside.prefixes import Batch, Prefixes, Tokens, shared_length
from daydream.model.outside.prompts import Prompter
from daydream.model.sampling import Sampling, pick
from daydream.settings import OutsideSettings

_OVERLAP = 4  # tokens of the prompt that are decoded with an answer, since a decoder drops a leading space


@dataclass
class _Reply:
    """One answer in the making."""

    prompt: Tokens
    random: np.random.Generator | None = None  # None where it follows `wanted`
    wanted: Tokens = ()
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    probability: float = 1


def _load(name: str, settings: OutsideSettings) -> tuple[Any, Any]:
    transformers = optional("transformers", "hf")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device = choose_device(settings.device, "outside.device")
    if name.startswith((".", "/", "~")) and not Path(name).expanduser().is_dir():
        raise DaydreamError(f"hf:{name} is no folder. Paths start from {Path.cwd()}.")
    place = str(Path(name).expanduser())
    trust = {"trust_remote_code": settings.trust_remote_code}
    try:
        dtype = torch.float32 if device.type == "cpu" else "auto"  # a CPU may only emulate half precision
        model = transformers.AutoModelForCausalLM.from_pretrained(place, dtype=dtype, **trust)
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, **trust)
    except Exception as error:  # the hub, the config and the weights each have their own
        if "trust_remote_code" in str(error):
            raise DaydreamError(
                f"hf:{name} runs code of its own. If you trust its authors, "
                "give --trust-remote-code, or set the tier's outside.trust_remote_code."
            ) from None
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise DaydreamError(
            f"hf:{name} could not be loaded: {cause}. "
            "Give a causal language model's name on the hub, or its folder."
        ) from None
    if getattr(model, "_is_stateful", False) or model.config.is_encoder_decoder:
        raise DaydreamError(
            f"hf:{name} is no plain decoder with a key-value cache. "
            "Wrap it in a Python object, and give python:MODULE:OBJECT."
        )
    if settings.chat and not tokenizer.chat_template:
        raise DaydreamError(
            f"hf:{name} has no chat template. Leave out chat, so that it goes on with the game's text."
        )
    return model.to(device).eval(), tokenizer


class HuggingFaceBackend:
    """It samples from the whole vocabulary, with no top-k or penalty, whatever the model's own defaults."""

    def __init__(self, name: str, prompter: Prompter) -> None:
        self._name = name
        self._prompter = prompter
        self._threads = torch.get_num_threads()
        self._model, self._tokenizer = _load(name, prompter.settings)
        folder = Path(name).expanduser()
        self.identity = (
            content_hash(folder) if folder.is_dir() else getattr(self._model.config, "_commit_hash", "") or ""
        )
        self.has_probabilities = not prompter.settings.chat  # a reply has many ways to come to one move
        ends = self._model.generation_config.eos_token_id
        special = {*self._tokenizer.all_special_ids, *(ends if isinstance(ends, list) else [ends])}
        self._stops = (
            {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id}
            if prompter.settings.chat
            else special
        )
        with self._running():
            self._prefixes = Prefixes(self._model)

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        prompts = [self._encode(self._prompter.prompt(question.moves)) for question in questions]
        replies = [
            [_Reply(prompt[self._cut(prompt) :], np.random.default_rng(seed)) for seed in question.seeds]
            for prompt, question in zip(prompts, questions, strict=True)
        ]
        self._run([reply for own in replies for reply in own], Sampling(temperature))
        read = self._prompter.answer_in
        return [
            [Answer(read(reply.text), reply.probability if self.has_probabilities else None) for reply in own]
            for own in replies
        ]

    def score(self, games: Sequence[tuple[str, ...]], words: Sequence[Sequence[str]]) -> list[list[float]]:
        """A word's probability is that of its usual tokens, and then of any token that ends it."""
        replies = []
        for moves, own in zip(games, words, strict=True):
            prompt = self._encode(self._prompter.prompt(moves))
            replies.append([self._following(prompt, self._prompter.continued(moves, word)) for word in own])
        self._run([reply for own in replies for reply in own if reply.probability], Sampling(1))
        return [[reply.probability for reply in own] for own in replies]

    def _following(self, prompt: Tokens, text: str) -> _Reply:
        try:
            whole = self._encode(text)
        except DaydreamError:  # its vocabulary cannot spell the word
            return _Reply(prompt, probability=0)
        shared = max(1, shared_length(prompt, whole))
        return _Reply(whole[self._cut(prompt) : shared], wanted=whole[shared:])

    def _encode(self, text: str) -> Tokens:
        tokenizer, chat = self._tokenizer, self._prompter.settings.chat
        try:
            if chat:
                message = [{"role": "user", "content": text}]
                text = tokenizer.apply_chat_template(message, add_generation_prompt=True, tokenize=False)
            tokens = tokenizer(text, add_special_tokens=not chat).input_ids
        except Exception as error:  # tokenizers raises no narrower kind
            raise DaydreamError(
                f'hf:{self._name} cannot read "{text[-30:]}": {error}. '
                "Give the notation and the rules that it was trained on."
            ) from None
        starts = [token for token in (tokenizer.bos_token_id, tokenizer.eos_token_id) if token is not None]
        return tuple(tokens or starts[:1] or tokenizer("\n").input_ids)

    def _cut(self, prompt: Tokens) -> int:
        """Tokens to drop from the front of a prompt that leaves no room for an answer."""
        context = getattr(self._model.config, "max_position_embeddings", None)
        room = context and context - min(self._prompter.max_tokens, context // 2)
        return max(0, len(prompt) - room) if room else 0

    @cached_property
    def _enders(self) -> np.ndarray:
        """The tokens that end a move: a stop, or any that starts with a space or a sign of check."""
        tokenizer = self._tokenizer
        before = self._encode(self._prompter.continued([], "a2a3"))[-1]
        start = len(tokenizer.decode([before]))
        texts = tokenizer.batch_decode([[before, token] for token in range(len(tokenizer))])
        signs = "" if self._prompter.settings.notation == "uci" else "+#"
        ends = (
            token
            for token, text in enumerate(texts)
            if text[start:] and (text[start].isspace() or text[start] in signs)
        )
        return np.array(sorted({*ends, *self._stops} - {None}))

    @contextmanager
    def _running(self) -> Iterator[None]:
        """The harness keeps torch to one thread, which suits only tiny networks."""
        threads = torch.get_num_threads()
        torch.set_num_threads(self._threads)
        try:
            with torch.inference_mode():
                yield
        finally:
            torch.set_num_threads(threads)

    def _run(self, replies: list[_Reply], sampling: Sampling) -> None:
        waiting = sorted(replies, key=lambda reply: (len(reply.prompt), reply.prompt))
        with self._running():
            while waiting:
                rows = self._prefixes.rows_at_once(len(waiting[-1].prompt) + self._prompter.max_tokens)
                going, waiting = waiting[-rows:], waiting[:-rows]
                prompts = list(dict.fromkeys(reply.prompt for reply in going))
                self._grow(
                    self._prefixes.read(prompts),
                    going,
                    [prompts.index(reply.prompt) for reply in going],
                    sampling,
                )

    def _grow(self, batch: Batch, going: list[_Reply], rows: list[int], sampling: Sampling) -> None:
        """Replies that agree so far share a row."""
        while True:
            probabilities = sampling.probabilities(batch.logits)
            on = [
                (reply, row)
                for reply, row in zip(going, rows, strict=True)
                if self._step(reply, probabilities[row])
            ]
            if not on:
                return
            branches = list(dict.fromkeys((row, reply.tokens[-1]) for reply, row in on))
            going = [reply for reply, _ in on]
            rows = [branches.index((row, reply.tokens[-1])) for reply, row in on]
            batch.select([row for row, _ in branches])
            batch.feed(torch.tensor([[token] for _, token in branches]))

    def _step(self, reply: _Reply, probabilities: np.ndarray) -> bool:
        """Give it its next token. Returns whether it needs another."""
        if reply.random is None:
            ended = len(reply.tokens) == len(reply.wanted)
            token = 0 if ended else reply.wanted[len(reply.tokens)]
        else:
            token = int(pick(probabilities, reply.random.random(1))[0])
            if token not in self._stops:
                lead = list(reply.prompt[-_OVERLAP:])
                reply.text = self._decode([*lead, *reply.tokens, token])[len(self._decode(lead)) :]
            ended = token in self._stops or self._prompter.has_ended(reply.text)
        ends_word = ended and self.has_probabilities
        reply.probability *= min(
            1.0, float(probabilities[self._enders].sum() if ends_word else probabilities[token])
        )
        reply.tokens.append(token)
        context = getattr(self._model.config, "max_position_embeddings", None) or np.inf
        has_room = len(reply.prompt) + len(reply.tokens) <= context
        return (
            not ended and has_room and (reply.random is None or len(reply.tokens) < self._prompter.max_tokens)
        )

    def _decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
