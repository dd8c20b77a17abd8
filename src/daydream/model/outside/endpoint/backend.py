"""Gets answers from an OpenAI-compatible endpoint, by completion or by chat."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from daydream.model.outside.backend import SEED_LIMIT, Answer, Question
from daydream.model.outside.endpoint.client import EndpointClient, RequestBody
from daydream.model.outside.endpoint.response_cache import (
    ResponseCache,
    SavedAnswer,
    SavedFailure,
    holds_other_data,
)
from daydream.model.outside.prompts import Prompt, Prompter
from daydream.model.outside.service import (
    CUT_OFF,
    NOT_ASKED,
    EarlyStop,
    FailureMonitor,
    ServiceLog,
    TokenCount,
    TokenMeter,
)
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint

_MAX_TRIES = 3  # An answer is asked for this many times if its replies are cut off, filtered or empty.
_HOW_TO_RESUME = "The same command goes on from the answers that are saved."


class EndpointBackend:
    """The `OutsideBackend` for a model at an HTTP endpoint.

    It makes one request for each answer, since many servers ignore the field `n`. Every answer is saved in
    the response cache as it arrives, and is then read from there, whether it is new or from an earlier run.
    """

    has_probabilities = False

    def __init__(self, model_name: str, prompter: Prompter, cache_path: Path) -> None:
        self._model_name = model_name
        self._prompter = prompter
        self._settings = prompter.settings
        self._client = EndpointClient(self._settings)
        self.identity = self._client.address
        self.service_log = ServiceLog()
        self.early_stop = EarlyStop()
        if holds_other_data(cache_path):
            raise DaydreamError(
                f"{cache_path} exists, and is not an endpoint's saved answers. "
                "Move it, or write somewhere else."
            )
        # This key is stored with each answer, so a change to its ingredients would lose them all.
        ingredients: list[object] = [self.identity, model_name, prompter.template, self._settings.notation]
        if self._settings.request:
            ingredients.append(self._settings.request)
        self._cache = ResponseCache(cache_path, fingerprint(ingredients))
        self._spent = TokenMeter()  # All that this run and the earlier ones have taken.
        for tokens in self._cache.earlier_tokens:
            self._spent.add(tokens)
        # These two go by the fingerprint of the request, and cover only this run.
        self._handled_requests: set[str] = set()  # A request is fetched and counted only once.
        self._abandoned_requests: dict[str, str] = {}  # The last failure of each one whose tries all failed.
        self._has_uncounted_reply = False
        self._failure_monitor = FailureMonitor()
        self._lock = threading.Lock()

    def can_read(self, prompt: Prompt) -> bool:
        return True

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        requests_by_question = []
        for prompt, seeds in questions:
            requests_by_question.append(
                [self._build_request(prompt.text, temperature, seed) for seed in seeds]
            )
        self._ensure_answered([request for requests in requests_by_question for request in requests])
        answers = []
        for requests in requests_by_question:
            answers.append([self._read_answer(request) for request in requests])
        return answers

    def score(self, prompts: Sequence[Prompt], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        raise DaydreamError(
            f"openai:{self._model_name} gives no probabilities. Use the model's weights, with hf:."
        )

    def _build_request(self, prompt: str, temperature: float, seed: int) -> RequestBody:
        """Return a request without its limit on tokens. The hash of this is the answer's key in the cache."""
        request = {"model": self._model_name, "temperature": float(temperature), "seed": seed}
        if self._settings.chat:
            return request | {"messages": [{"role": "user", "content": prompt}]}
        return request | {"prompt": prompt or "\n"}  # Servers refuse an empty prompt.

    def _ensure_answered(self, requests: list[RequestBody]) -> None:
        """Fetch the answers that are not saved yet, and bring the service log up to date."""
        distinct = {fingerprint(request): request for request in requests}
        new_requests = [request for key, request in distinct.items() if key not in self._handled_requests]
        missing = [request for request in new_requests if not self._saved_answer(request)]
        reused_count = len(new_requests) - len(missing)
        # Saved answers count as successes. Otherwise a resumed run would see only its earlier failures.
        for _ in range(reused_count):
            self._failure_monitor.record(None)
        try:
            self._fetch_all([request for request in missing if not self._reuse_final_failure(request)])
        except DaydreamError as error:
            if len(self._cache):
                error.args = (f"{error} {_HOW_TO_RESUME}",)
            if not self.early_stop.is_allowed:
                raise
            self.early_stop.stop(str(error))
        self._handled_requests.update(distinct)
        self.service_log.reused += reused_count
        for request in new_requests:
            if saved := self._saved_answer(request):
                self.service_log.failures.update(saved.failures)
                for tokens in saved.tokens:
                    self.service_log.meter.add(tokens)

    def _reuse_final_failure(self, request: RequestBody) -> bool:
        """Count a request as failed if an earlier run showed that it must fail. Return whether it did."""
        saved = self._cache.get_final_failure(request, self._prompter.max_tokens)
        if saved:
            self._abandon(request, saved)
            self._failure_monitor.record(saved.failures[-1])
        return saved is not None

    def _abandon(self, request: RequestBody, failed: SavedFailure) -> None:
        self._abandoned_requests[fingerprint(request)] = failed.failures[-1]
        self.service_log.failures.update(failed.failures)
        for tokens in failed.tokens:
            self.service_log.meter.add(tokens)

    def _saved_answer(self, request: RequestBody) -> SavedAnswer | None:
        return self._cache.get(request, self._prompter.max_tokens)

    def _read_answer(self, request: RequestBody) -> Answer:
        """Return the answer to a request that has been fetched, or abandoned, or left by an early stop."""
        saved = self._saved_answer(request)
        if saved is None:
            return Answer("", failure=self._abandoned_requests.get(fingerprint(request), NOT_ASKED))
        self.service_log.changes |= saved.changes
        self.service_log.note_filters_off(saved.filters_off)
        return Answer(self._prompter.answer_in(saved.text), reply=saved.text)

    def _fetch_all(self, requests: list[RequestBody]) -> None:
        """Fetch answers on several threads, as far as the cap on requests allows.

        After an error or Ctrl-C nothing more is sent, but the replies that are in flight are still saved.
        """
        cap = self._settings.max_requests
        remaining = max(0, cap - len(self._cache) - len(self._abandoned_requests))
        stop = threading.Event()

        def fetch_or_stop_the_others(request: RequestBody) -> None:
            try:
                self._fetch(request, stop)
            except BaseException:
                stop.set()
                raise

        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            try:
                list(pool.map(fetch_or_stop_the_others, requests[:remaining]))
            finally:
                stop.set()
        if len(requests) > remaining:
            raise DaydreamError(
                f"openai:{self._model_name} has reached the cap of {cap:,} requests. "
                "Raise --max-requests, or the tier's outside.max_requests."
            )

    def _fetch(self, request: RequestBody, stop: threading.Event) -> None:
        """Fetch one answer and save it. A failed reply is asked for again, with another seed."""
        failures: list[str] = []
        tokens: list[TokenCount | None] = []
        is_final = False
        max_tokens = self._prompter.max_tokens
        try:
            while len(failures) < _MAX_TRIES and not (is_final or stop.is_set() or self.early_stop.reason):
                self._check_cost()
                seed = (request["seed"] + len(failures)) % SEED_LIMIT
                reply = self._client.ask(request | {"seed": seed}, max_tokens)
                is_cut_off = reply.hit_token_limit and self._prompter.is_cut_off(reply.text)
                failure = CUT_OFF if is_cut_off else reply.failure
                tokens.append(reply.tokens)
                if failure:
                    failures.append(failure)
                    # Another try of a greedy reply would cost as much, and be cut off in the same place.
                    is_final = is_cut_off and reply.changes.get("temperature", request["temperature"]) == 0
                else:
                    filters_off = dict(reply.filters_off)
                    saved = SavedAnswer(reply.text, max_tokens, reply.changes, failures, tokens, filters_off)
                    self._cache.add(request, saved)
                self._count_reply(reply.tokens, failure)
                if not failure:
                    return
        finally:
            every_reply_failed = len(failures) == len(tokens)  # `tokens` has an entry for each reply.
            if failures and every_reply_failed:
                failed = SavedFailure(max_tokens, failures, tokens, is_final)
                if is_final or any(tokens):  # Otherwise a later run has nothing to learn from it.
                    self._cache.add_failure(request, failed)
                with self._lock:
                    self._abandon(request, failed)

    def _count_reply(self, tokens: TokenCount | None, failure: str | None) -> None:
        with self._lock:
            self._spent.add(tokens)
            if failure is None:
                self.service_log.fetched += 1
                self._has_uncounted_reply |= tokens is None
            self._failure_monitor.record(failure)

    def _check_cost(self) -> None:
        """Raise DaydreamError if there is a cap on the cost, and it is met or cannot be watched."""
        cap = self._settings.max_cost
        if cap is None:
            return
        if self._has_uncounted_reply:
            raise DaydreamError(
                f"{self.identity} does not count its tokens, so --max-cost cannot hold. Use --max-requests."
            )
        if (self._spent.usage(self._settings.price).cost or 0) >= cap:
            raise DaydreamError(
                f"openai:{self._model_name} has reached the cap of {cap:g} on its cost. "
                "Raise --max-cost, or the tier's outside.max_cost."
            )
