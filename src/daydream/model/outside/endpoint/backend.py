"""An OpenAI-compatible endpoint as a source of answers, by completion or by chat."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from daydream.model.outside.backend import Answer, Question
from daydream.model.outside.endpoint.client import Client
from daydream.model.outside.endpoint.response_cache import ResponseCache, SavedAnswer, holds_other_data
from daydream.model.outside.prompts import Prompter
from daydream.model.outside.service import CUT_OFF, FailureWatch, ServiceLog
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint

Request = dict[str, Any]
TRIES = 3  # for one answer, while its replies are cut off, filtered or empty
_SEEDS = 2**31
_RESUME = "The same command goes on from the answers that are saved."


class EndpointBackend:
    """It makes one request for each answer, since many servers ignore `n`."""

    has_probabilities = False

    def __init__(self, name: str, prompter: Prompter, answers: Path) -> None:
        self._name = name
        self._prompter = prompter
        self._settings = prompter.settings
        self._client = Client(self._settings)
        self.identity = self._client.address
        self.service_log = ServiceLog()
        if holds_other_data(answers):
            raise DaydreamError(
                f"{answers} exists, and is not an endpoint's saved answers. Move it, or write somewhere else."
            )
        asked = fingerprint([self.identity, name, prompter.template, self._settings.notation])
        self._cache = ResponseCache(answers, asked)
        self._used: set[str] = set()  # The requests that this run has already counted.
        self._failed: dict[str, str] = {}  # The cause, for each request that this run has given up on.
        self._watch = FailureWatch()
        self._lock = threading.Lock()

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        requests = [[self._request(moves, temperature, seed) for seed in seeds] for moves, seeds in questions]
        distinct = {fingerprint(request): request for own in requests for request in own}
        new = {key: request for key, request in distinct.items() if key not in self._used}
        missing = [request for request in new.values() if not self._saved(request)]
        # Saved answers count as successes. Otherwise a resumed run would see only its earlier failures.
        for _ in range(len(new) - len(missing)):
            self._watch.note(None)
        try:
            self._fetch_all(missing)
        except DaydreamError as error:
            if len(self._cache):
                error.args = (f"{error} {_RESUME}",)
            raise
        self._used |= new.keys()
        self.service_log.reused += len(new) - len(missing)
        for saved in filter(None, map(self._saved, new.values())):
            self.service_log.failures.update(saved.failures)
        return [[self._answer_to(request) for request in own] for own in requests]

    def score(self, games: Sequence[tuple[str, ...]], words: Sequence[Sequence[str]]) -> list[list[float]]:
        raise DaydreamError(f"openai:{self._name} gives no probabilities. Use the model's weights, with hf:.")

    def _request(self, moves: Sequence[str], temperature: float, seed: int) -> Request:
        prompt = self._prompter.prompt(moves)
        request = {"model": self._name, "temperature": float(temperature), "seed": seed}
        if self._settings.chat:
            return request | {"messages": [{"role": "user", "content": prompt}]}
        return request | {"prompt": prompt or "\n"}  # Servers refuse an empty prompt.

    def _saved(self, request: Request) -> SavedAnswer | None:
        return self._cache.get(request, self._prompter.max_tokens)

    def _answer_to(self, request: Request) -> Answer:
        if not (saved := self._saved(request)):
            return Answer("", failure=self._failed[fingerprint(request)])
        self.service_log.changes |= saved.changes
        return Answer(self._prompter.answer_in(saved.text))

    def _fetch_all(self, requests: list[Request]) -> None:
        """After an error or Ctrl-C nothing more is sent, and what is in flight is still saved."""
        cap = self._settings.max_requests
        allowed = requests[: max(0, cap - len(self._cache) - len(self._failed))]
        stop = threading.Event()

        def fetch(request: Request) -> None:
            try:
                self._fetch(request, stop)
            except BaseException:
                stop.set()
                raise

        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            try:
                list(pool.map(fetch, allowed))
            finally:
                stop.set()
        if len(allowed) < len(requests):
            raise DaydreamError(
                f"openai:{self._name} has reached the cap of {cap:,} requests. "
                "Raise --max-requests, or the tier's outside.max_requests."
            )

    def _fetch(self, request: Request, stop: threading.Event) -> None:
        """A reply that fails is asked for again under another seed, and is never saved."""
        failures: list[str] = []
        max_tokens = self._prompter.max_tokens
        while len(failures) < TRIES:
            if stop.is_set():
                return
            seed = (request["seed"] + len(failures)) % _SEEDS
            reply = self._client.ask(request | {"seed": seed}, max_tokens)
            failure = CUT_OFF if reply.hit_limit and self._prompter.is_cut_off(reply.text) else reply.failure
            with self._lock:
                self._watch.note(failure)
                if failure is None:
                    self._cache.add(request, SavedAnswer(reply.text, max_tokens, reply.changes, failures))
                    self.service_log.fetched += 1
                    return
            failures.append(failure)
        with self._lock:
            self._failed[fingerprint(request)] = failures[-1]
            self.service_log.failures.update(failures)
