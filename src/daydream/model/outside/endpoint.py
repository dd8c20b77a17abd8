"""An OpenAI-compatible endpoint, by completion or by chat."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from daydream._errors import DaydreamError
from daydream._files import fingerprint
from daydream.model.outside.backend import Answer, Question, optional
from daydream.model.outside.ledger import Ledger
from daydream.model.outside.prompts import Prompter

KEY = "OPENAI_API_KEY"
URL = "OPENAI_BASE_URL"
_RESUME = "The same command goes on from the answers that are saved."


class EndpointBackend:
    """One request an answer, as many servers ignore `n`. The client waits and retries as a server asks."""

    has_probabilities = False

    def __init__(self, name: str, prompter: Prompter, answers: Path) -> None:
        self._openai = optional("openai", "openai")
        self._name = name
        self._prompter = prompter
        self._settings = settings = prompter.settings
        self._key = os.environ.get(KEY, "").strip()
        url = settings.url or os.environ.get(URL) or None
        if not self._key and not url:
            raise DaydreamError(
                f"openai:{name} needs a key. Set {KEY}, or give the URL of a server of your own."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise DaydreamError(f"{KEY} holds a character that no key has. Set it again.")
        self._client = self._openai.OpenAI(
            api_key=self._key or "none", base_url=url, max_retries=settings.retries
        )
        base = self._client.base_url
        self._where = f"{base.scheme}://{base.netloc.decode()}{base.path.rstrip('/')}"
        self.identity = self._where
        self._ledger = Ledger(answers, fingerprint([self._where, name, prompter.template, settings.notation]))

    def answer(self, questions: Sequence[Question], temperature: float) -> list[list[Answer]]:
        bodies = [[self._body(moves, temperature, seed) for seed in seeds] for moves, seeds in questions]
        texts = self._ledger.texts
        self._fetch({key: body for own in bodies for body in own if (key := fingerprint(body)) not in texts})
        return [
            [Answer(self._prompter.answer_in(texts[fingerprint(body)])) for body in own] for own in bodies
        ]

    def score(self, games: Sequence[tuple[str, ...]], words: Sequence[Sequence[str]]) -> list[list[float]]:
        raise DaydreamError(f"openai:{self._name} gives no probabilities. Use the model's weights, with hf:.")

    def _body(self, moves: Sequence[str], temperature: float, seed: int) -> dict[str, Any]:
        prompt, most = self._prompter.prompt(moves), self._prompter.max_tokens
        body = {"model": self._name, "temperature": float(temperature), "seed": seed}
        if self._settings.chat:
            return body | {"messages": [{"role": "user", "content": prompt}], "max_completion_tokens": most}
        return body | {"prompt": prompt or "\n", "max_tokens": most}  # servers refuse an empty prompt

    def _fetch(self, bodies: dict[str, dict[str, Any]]) -> None:
        """After a failure or Ctrl-C nothing more is sent, and what is in flight is still saved."""
        cap = self._settings.max_requests
        allowed = list(bodies.items())[: max(0, cap - len(self._ledger.texts))]
        stop = threading.Event()

        def fetch(item: tuple[str, dict[str, Any]]) -> None:
            try:
                if not stop.is_set():
                    self._ledger.add(item[0], self._request(item[1]))
            except BaseException:
                stop.set()
                raise

        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            try:
                list(pool.map(fetch, allowed))
            finally:
                stop.set()
        if len(allowed) < len(bodies):
            raise DaydreamError(
                f"openai:{self._name} has reached the cap of {cap:,} requests. "
                f"Raise --max-requests, or the tier's outside.max_requests. {_RESUME}"
            )

    def _request(self, body: dict[str, Any]) -> str:
        try:
            if self._settings.chat:
                message = self._client.chat.completions.create(**body).choices[0].message
                text = message.content or message.refusal
            else:
                text = self._client.completions.create(**body).choices[0].text
            return self._without_key(text or "")
        except self._openai.APIStatusError as error:
            said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
            said = " ".join(self._without_key(str(said or error.message)).split())[:300].rstrip(".")
            problem = f"answered {error.status_code}: {said}. {self._way_out(error.status_code)}"
        except self._openai.APIConnectionError:
            problem = "does not answer. Check the URL, and that the server runs."
        except (self._openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError):
            problem = (
                "gave a reply that holds no completion. "
                "Check that the URL is the API's, which often ends in /v1."
            )
        raise DaydreamError(f"{self._where} {problem}" + f" {_RESUME}" * bool(self._ledger.texts))

    def _way_out(self, status: int) -> str:
        if status in (401, 403):
            return f"Check {KEY}."
        if status == 429:
            return "Check the quota, or lower the concurrency."
        if status >= 500:
            return "Try again later."
        other = "completion" if self._settings.chat else "chat"
        return f"Check the URL, the model's name, and whether it is a {other} model."

    def _without_key(self, text: str) -> str:
        """A server may quote it back. A short one is a local server's dummy, and may well spell a move."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text
