"""Samples and scores moves with a Hugging Face causal language model, many games in a batch."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from daydream.model.outside.backend import Answer, Question
from daydream.model.outside.huggingface.kv_cache import KVCacheRunner, common_prefix_length
from daydream.model.outside.huggingface.loading import (
    find_context_length,
    has_plain_kv_cache,
    load_local_model,
)
from daydream.model.outside.huggingface.tokenizing import TokenizerAdapter, Tokens
from daydream.model.outside.huggingface.uncached import UncachedRunner
from daydream.model.outside.prompts import Prompt, Prompter
from daydream.model.outside.service import (
    CUT_OFF,
    NOT_ASKED,
    EarlyStop,
    FailureMonitor,
    ServiceLog,
    TokenCount,
)
from daydream.model.sampling import Sampling, sample_indices
from daydream.util.errors import DaydreamError

# A batch is sized for replies of at most this many tokens, since few come near a chat's much higher limit.
_TYPICAL_REPLY_TOKENS = 1024


@dataclass
class _Continuation:
    """The tokens that follow one prompt, which are added one at a time.

    With a `random` generator they are sampled, to get an answer. Without one they are the `forced_tokens`,
    to get the probability of a given move.
    """

    prompt: Tokens
    random: np.random.Generator | None = None
    forced_tokens: Tokens = ()
    tokens: list[int] = field(default_factory=list)
    text: str = ""  # The sampled tokens as text, without any token that ends the whole text.
    probability: float = 1
    is_complete: bool = False  # This stays false if a limit on tokens stops the continuation.
    is_abandoned: bool = False  # Whether the run stopped early, before this continuation had ended.


class HuggingFaceBackend:
    """The `OutsideBackend` for a model that `transformers` loads.

    It samples from the whole vocabulary, with no top-k or penalty, whatever the model's own defaults are.
    """

    def __init__(self, prompter: Prompter) -> None:
        """Load the model that the prompter's settings name."""
        self._prompter = prompter
        self._thread_count = torch.get_num_threads()
        local = load_local_model(prompter.settings)
        self.model = local.model
        self._tokenizer = TokenizerAdapter(local.name, local.tokenizer, prompter)
        self.identity = local.identity
        # In a chat, too many different replies lead to the same move for its probability to be summed.
        self.has_probabilities = not prompter.settings.chat
        self.service_log = ServiceLog()
        self.early_stop = EarlyStop()
        self._failure_monitor = FailureMonitor()
        self._context_length = find_context_length(self.model)
        self._stop_tokens = _find_stop_tokens(self.model, local.tokenizer, prompter.settings.chat)
        self._runner: KVCacheRunner | UncachedRunner
        with self._inference():
            if has_plain_kv_cache(self.model):
                self._runner = KVCacheRunner(self.model)
            else:
                self._runner = UncachedRunner(self.model)

    def can_read(self, prompt: Prompt) -> bool:
        return self._tokenizer.can_read(prompt.text)

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        by_question = []
        for prompt, seeds in questions:
            tokens = self.prompt_tokens(prompt)
            by_question.append([_Continuation(tokens, np.random.default_rng(seed)) for seed in seeds])
        self._generate([each for group in by_question for each in group], Sampling(temperature))
        answers = []
        for continuations in by_question:
            answers.append([self._to_answer(continuation) for continuation in continuations])
        return answers

    def score(self, prompts: Sequence[Prompt], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        """Score each move as its usual tokens, followed by any token that ends a move."""
        by_game = []
        for prompt, game_candidates in zip(prompts, candidates, strict=True):
            tokens = self._tokenizer.encode(prompt.text)
            texts = [self._prompter.continued(prompt, candidate) for candidate in game_candidates]
            by_game.append([self._forced_continuations(tokens, text) for text in texts])
        self._generate([each for moves in by_game for ways in moves for each in ways], Sampling(1))
        return [[sum(each.probability for each in ways) for ways in moves] for moves in by_game]

    def prompt_tokens(self, prompt: Prompt) -> Tokens:
        """Return the tokens that the model reads before its answer."""
        tokens = self._tokenizer.encode(prompt.text)
        return tokens[self._excess_tokens(tokens) :]

    @contextmanager
    def separate_cache(self) -> Iterator[None]:
        """Keep the keys and values of the block apart from all others, for a model that is being steered."""
        runner = self._runner
        self._runner = type(runner)(self.model)
        try:
            yield
        finally:
            self._runner = runner

    def untrained(self, seed: int) -> "HuggingFaceBackend":
        """Return a backend whose model has the same architecture, and random weights."""
        twin = copy.copy(self)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            twin.model = type(self.model)(self.model.config).to(self.model.device, self.model.dtype).eval()
        twin._runner = type(self._runner)(twin.model)
        return twin

    def _to_answer(self, continuation: _Continuation) -> Answer:
        if continuation.is_abandoned:
            return Answer("", failure=NOT_ASKED)
        self.service_log.meter.add(TokenCount(len(continuation.prompt), len(continuation.tokens)))
        if not continuation.is_complete and self._prompter.is_cut_off(continuation.text):
            self._failure_monitor.record(CUT_OFF)
            self.service_log.failures[CUT_OFF] += 1
            return Answer("", failure=CUT_OFF)
        self._failure_monitor.record(None)
        probability = continuation.probability if self.has_probabilities else None
        return Answer(self._prompter.answer_in(continuation.text), probability, reply=continuation.text)

    def _forced_continuations(self, prompt: Tokens, prompt_and_move: str) -> list[_Continuation]:
        """Return a continuation for each way in which the vocabulary can write a given move."""
        try:
            ways = self._tokenizer.encode_with_move(prompt_and_move)
        except DaydreamError:
            return []
        continuations = []
        for tokens in ways:
            # The move may merge with the prompt's last tokens, so it starts where the two encodings differ.
            move_start = max(1, common_prefix_length(prompt, tokens))
            if not self._tokenizer.has_unknown_token(tokens[move_start:]):
                kept = tokens[self._excess_tokens(prompt) : move_start]
                continuations.append(_Continuation(kept, forced_tokens=tokens[move_start:]))
        return continuations

    def _excess_tokens(self, prompt: Tokens) -> int:
        """Return how many tokens to drop from the start of a prompt, so that a reply fits in the context."""
        if self._context_length is None:
            return 0
        room_for_reply = min(self._prompter.max_tokens, self._context_length // 2)
        return max(0, len(prompt) + room_for_reply - self._context_length)

    @cached_property
    def _move_ending_tokens(self) -> np.ndarray:
        """The tokens that end a move, including those that end the whole text."""
        stop_tokens = np.array(sorted(self._stop_tokens), np.int64)
        return np.union1d(self._tokenizer.find_move_ending_tokens(), stop_tokens)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        """Run without gradients, on as many threads as torch had when the model was loaded.

        The harness limits torch to one thread, which suits only tiny networks.
        """
        callers_thread_count = torch.get_num_threads()
        torch.set_num_threads(self._thread_count)
        try:
            with torch.inference_mode():
                yield
        finally:
            torch.set_num_threads(callers_thread_count)

    def _generate(self, continuations: list[_Continuation], sampling: Sampling) -> None:
        """Run every continuation to its end, in batches of prompts of similar length, the longest first."""
        waiting = sorted(continuations, key=lambda each: (len(each.prompt), each.prompt))
        reply_length = min(self._prompter.max_tokens, _TYPICAL_REPLY_TOKENS)
        with self._inference():
            while waiting:
                batch_size = self._runner.max_rows(len(waiting[-1].prompt) + reply_length)
                self._generate_batch(waiting[-batch_size:], sampling)
                del waiting[-batch_size:]

    def _generate_batch(self, continuations: list[_Continuation], sampling: Sampling) -> None:
        """Run one batch to its end. Continuations share a row of the batch while their tokens agree."""
        if self._abandon_if_stopped(continuations):
            return
        prompts = list(dict.fromkeys(continuation.prompt for continuation in continuations))
        batch = self._runner.start_batch(prompts)
        active = [(continuation, prompts.index(continuation.prompt)) for continuation in continuations]
        while True:
            probabilities = sampling.probabilities(batch.logits)  # [rows, vocabulary]
            # Each distinct pair of a row and its next token becomes a row of the next step.
            next_rows: dict[tuple[int, int], int] = {}
            still_active = []
            for continuation, row in active:
                self._add_token(continuation, probabilities[row])
                if self._needs_another_token(continuation):
                    next_row = next_rows.setdefault((row, continuation.tokens[-1]), len(next_rows))
                    still_active.append((continuation, next_row))
            if not still_active or self._abandon_if_stopped([each for each, _ in still_active]):
                return
            active = still_active
            batch.select_rows([row for row, _ in next_rows])
            batch.feed(torch.tensor([[token] for _, token in next_rows]))  # [rows, 1]

    def _abandon_if_stopped(self, continuations: list[_Continuation]) -> bool:
        """Give up sampling these if the run has stopped early. Scoring is short, and goes on."""
        if not self.early_stop.reason or continuations[0].random is None:
            return False
        for continuation in continuations:
            continuation.is_abandoned = True
        return True

    def _add_token(self, continuation: _Continuation, probabilities: np.ndarray) -> None:
        """Give a continuation its next token. `probabilities` is [vocabulary]."""
        if continuation.random is None:
            # After the forced tokens comes one more step, for the probability that the move ends there.
            position = len(continuation.tokens)
            is_complete = position == len(continuation.forced_tokens)
            token = 0 if is_complete else continuation.forced_tokens[position]  # The 0 is never read.
        else:
            token = int(sample_indices(probabilities, continuation.random.random(1))[0])
            if token in self._stop_tokens:
                is_complete = True
            else:
                tokens = [*continuation.tokens, token]
                continuation.text = self._tokenizer.decode_continuation(continuation.prompt, tokens)
                is_complete = self._prompter.has_ended(continuation.text)

        if is_complete and self.has_probabilities:
            # The move is the same whichever token ends it.
            probability = probabilities[self._move_ending_tokens].sum()
        else:
            probability = probabilities[token]
        continuation.probability *= min(1.0, float(probability))
        continuation.tokens.append(token)
        continuation.is_complete = is_complete

    def _needs_another_token(self, continuation: _Continuation) -> bool:
        if continuation.is_complete:
            return False
        length = len(continuation.prompt) + len(continuation.tokens)
        if self._context_length is not None and length > self._context_length:
            return False
        is_forced = continuation.random is None
        return is_forced or len(continuation.tokens) < self._prompter.max_tokens


def _find_stop_tokens(model: Any, tokenizer: Any, is_chat: bool) -> set[int]:
    """Return the tokens that end a reply. Any special token ends a completion, but not a chat's reply."""
    configured = model.generation_config.eos_token_id
    end_tokens = configured if isinstance(configured, list) else [configured]
    stop_tokens = {token for token in [*end_tokens, tokenizer.eos_token_id] if token is not None}
    if not is_chat:
        stop_tokens.update(tokenizer.all_special_ids)
    return stop_tokens
