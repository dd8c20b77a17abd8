"""A Hugging Face causal model, by name or folder."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from daydream.model.devices import choose_device
from daydream.model.outside.backend import Answer, Question, optional
from daydream.model.outside.huggingface.kv_cache import Batch, KVCache, Tokens, shared_length
from daydream.model.outside.huggingface.tokenizing import Speller
from daydream.model.outside.huggingface.uncached import Uncached, UncachedBatch
from daydream.model.outside.identity import HUB_CONFIG_FILES
from daydream.model.outside.prompts import Prompter
from daydream.model.outside.service import CUT_OFF, FailureWatch, ServiceLog
from daydream.model.sampling import Sampling, pick
from daydream.results.provenance import content_hash
from daydream.settings import OutsideSettings
from daydream.util.errors import DaydreamError

_CONTEXT_NAMES = ("max_position_embeddings", "max_seq_len", "seq_length", "context_length")
_USUAL_REPLY = 1024  # tokens, for sizing a batch. Few replies come near a chat's limit


@dataclass
class _Reply:
    """One answer in the making."""

    prompt: Tokens
    random: np.random.Generator | None = None  # None where it follows `wanted`
    wanted: Tokens = ()
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    probability: float = 1
    ended: bool = False  # Whether the model ended it, and not the limit on tokens.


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
    if model.config.is_encoder_decoder:
        raise DaydreamError(
            f"hf:{name} is no plain decoder. Wrap it in a Python object, and give python:MODULE:OBJECT."
        )
    if settings.chat and not tokenizer.chat_template:
        raise DaydreamError(
            f"hf:{name} has no chat template. Leave out chat, so that it goes on with the game's text."
        )
    return model.to(device).eval(), tokenizer


def _identity(name: str) -> str:
    """A hash of a folder's files, or the commit of a model from the hub."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return content_hash(folder)
    hub = optional("huggingface_hub", "hf")
    for file in HUB_CONFIG_FILES:
        # The hub's cache keeps the files of each commit in a folder that is named after it.
        if isinstance(path := hub.try_to_load_from_cache(name, file), str):
            return Path(path).parent.name
    raise DaydreamError(f"The revision of hf:{name} cannot be told. Save it in a folder, and give that.")


def _runner(model: Any) -> KVCache | Uncached:
    """No public attribute says whether a model's state is keys and values alone, so the model is tried."""
    tokens = torch.zeros(1, 2, dtype=torch.long, device=model.device)
    cache_kind = optional("transformers", "hf").DynamicCache
    output = model(input_ids=tokens, use_cache=True)
    caches = [value for value in output.values() if type(value) is cache_kind]
    layers = caches[0].layers if caches else []
    is_plain = all(
        getattr(layer, "keys", None) is not None and not hasattr(layer, "conv_states") for layer in layers
    )
    takes_cache = "cache" in inspect.signature(model.forward).parameters
    return KVCache(model) if layers and is_plain and takes_cache else Uncached(model)


class HuggingFaceBackend:
    """It samples from the whole vocabulary, with no top-k or penalty, whatever the model's own defaults."""

    def __init__(self, name: str, prompter: Prompter) -> None:
        self._prompter = prompter
        self._threads = torch.get_num_threads()
        self._model, tokenizer = _load(name, prompter.settings)
        self._speller = Speller(name, tokenizer, prompter)
        self.identity = _identity(name)
        self.has_probabilities = not prompter.settings.chat  # a reply has many ways to come to one move
        self.service_log = ServiceLog()
        self._watch = FailureWatch()
        config = self._model.config.get_text_config()
        self._context = next(filter(None, (getattr(config, key, None) for key in _CONTEXT_NAMES)), None)
        ends = self._model.generation_config.eos_token_id
        self._stops = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        if not prompter.settings.chat:
            self._stops |= set(tokenizer.all_special_ids)
        with self._running():
            self._prefixes = _runner(self._model)

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        prompts = [self._speller.encode(self._prompter.prompt(question.moves)) for question in questions]
        replies = [
            [_Reply(prompt[self._cut(prompt) :], np.random.default_rng(seed)) for seed in question.seeds]
            for prompt, question in zip(prompts, questions, strict=True)
        ]
        self._run([reply for own in replies for reply in own], Sampling(temperature))
        return [[self._answer(reply) for reply in own] for own in replies]

    def _answer(self, reply: _Reply) -> Answer:
        failure = CUT_OFF if not reply.ended and self._prompter.is_cut_off(reply.text) else None
        self._watch.note(failure)
        if failure:
            self.service_log.failures[failure] += 1
            return Answer("", failure=failure)
        probability = reply.probability if self.has_probabilities else None
        return Answer(self._prompter.answer_in(reply.text), probability)

    def score(self, games: Sequence[tuple[str, ...]], words: Sequence[Sequence[str]]) -> list[list[float]]:
        """A word's probability is that of its usual tokens, and then of any token that ends it."""
        replies = []
        for moves, own in zip(games, words, strict=True):
            prompt = self._speller.encode(self._prompter.prompt(moves))
            replies.append([self._following(prompt, self._prompter.continued(moves, word)) for word in own])
        self._run([reply for own in replies for reply in own if reply.probability], Sampling(1))
        return [[reply.probability for reply in own] for own in replies]

    def _following(self, prompt: Tokens, text: str) -> _Reply:
        try:
            whole = self._speller.encode(text)
        except DaydreamError:  # its vocabulary cannot spell the word
            return _Reply(prompt, probability=0)
        shared = max(1, shared_length(prompt, whole))
        if not self._speller.can_spell(whole[shared:]):
            return _Reply(prompt, probability=0)
        return _Reply(whole[self._cut(prompt) : shared], wanted=whole[shared:])

    def _cut(self, prompt: Tokens) -> int:
        """Tokens to drop from the front of a prompt that leaves no room for an answer."""
        context = self._context
        room = context and context - min(self._prompter.max_tokens, context // 2)
        return max(0, len(prompt) - room) if room else 0

    @cached_property
    def _enders(self) -> np.ndarray:
        """The tokens that end a move, among them those that end the text."""
        return np.union1d(self._speller.word_enders, np.array(sorted(self._stops), np.int64))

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
                longest = len(waiting[-1].prompt) + min(self._prompter.max_tokens, _USUAL_REPLY)
                rows = self._prefixes.rows_at_once(longest)
                going, waiting = waiting[-rows:], waiting[:-rows]
                prompts = list(dict.fromkeys(reply.prompt for reply in going))
                self._grow(
                    self._prefixes.read(prompts),
                    going,
                    [prompts.index(reply.prompt) for reply in going],
                    sampling,
                )

    def _grow(
        self, batch: Batch | UncachedBatch, going: list[_Reply], rows: list[int], sampling: Sampling
    ) -> None:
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
                reply.text = self._speller.continuation(reply.prompt, [*reply.tokens, token])
            ended = token in self._stops or self._prompter.has_ended(reply.text)
        ends_word = ended and self.has_probabilities
        reply.probability *= min(
            1.0, float(probabilities[self._enders].sum() if ends_word else probabilities[token])
        )
        reply.tokens.append(token)
        reply.ended = ended
        has_room = len(reply.prompt) + len(reply.tokens) <= (self._context or np.inf)
        return (
            not ended and has_room and (reply.random is None or len(reply.tokens) < self._prompter.max_tokens)
        )
