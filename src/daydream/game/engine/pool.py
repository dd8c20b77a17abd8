"""Sharing engines, which are slow to start.

`EnginePool` spreads tasks over several engines at once. `shared_engine` and `shared_xboard_client` give all
the games of a process one engine for each rule set. They can also give an engine that plays with some options
overridden, which is how Daydream asks what would happen without a rule.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

from daydream.game.engine.uci import Engine
from daydream.game.engine.xboard import XBoardClient, require_recent_engine
from daydream.game.rules import Rules
from daydream.game.variants.definitions import Definition
from daydream.settings import EngineSettings

Worker = TypeVar("Worker")
Task = TypeVar("Task")
Result = TypeVar("Result")
Client = TypeVar("Client", bound=Engine)

# Pairs of an option and its value, to lay over a rule set's own. They are tuples so that a cache can hash
# them.
OptionOverrides = tuple[tuple[str, str], ...]

# These switch off the endings that chess lacks. Only checkmate and stalemate then leave a side without moves.
NO_VARIANT_ENDINGS: OptionOverrides = (
    ("extinctionValue", "none"),
    ("flagRegionWhite", "-"),
    ("flagRegionBlack", "-"),
    ("checkCounting", "false"),
    ("castlingWins", "-"),
    ("connectN", "0"),
    ("connectNxN", "0"),
    ("connectRegion1White", "-"),
    ("connectRegion1Black", "-"),
    ("collinearN", "0"),
    ("adjudicateFullBoard", "false"),
    ("checkmateValue", "loss"),
    ("stalemateValue", "draw"),
    ("stalematePieceCount", "false"),
    ("shatarMateRule", "false"),
    ("materialCounting", "none"),
)
# These switch off the endings that a player claims while there are still legal moves.
NO_CLAIMED_ENDINGS: OptionOverrides = (("nMoveRule", "0"), ("nFoldRule", "0"), ("countingRule", "none"))


class EnginePool(Generic[Worker]):
    """Threads that work through tasks, each thread with a worker of its own.

    A worker is an engine, or a player or an analyst that holds one. `open_worker` starts one. All of them are
    closed when the `with` block ends.
    """

    def __init__(self, open_worker: Callable[[], AbstractContextManager[Worker]], size: int) -> None:
        with ExitStack() as stack:
            self.workers = [stack.enter_context(open_worker()) for _ in range(size)]
            self._threads = ThreadPoolExecutor(size)
            stack.callback(self._threads.shutdown, cancel_futures=True)
            self._stack = stack.pop_all()
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self.workers:
            self._idle.put(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def map(self, work: Callable[[Worker, Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Give each task to a worker that is free, and yield the results in the order of the tasks."""

        def on_free_worker(task: Task) -> Result:
            worker = self._idle.get()
            try:
                return work(worker, task)
            finally:
                self._idle.put(worker)

        return self._threads.map(on_free_worker, tasks)

    def on_each(self, work: Callable[[Worker], None]) -> None:
        """Call `work` once with every worker, all at the same time, and wait for them."""
        list(self._threads.map(work, self.workers))


def shared_engine(rules: Rules, overrides: OptionOverrides = ()) -> Engine:
    """Return this process's engine for the rule set, with `overrides` laid over the rule set's options."""
    return _shared_client(Engine, json.dumps(rules.definition), overrides, rules.engine, os.getpid())


def shared_xboard_client(rules: Rules, overrides: OptionOverrides = ()) -> XBoardClient:
    """Return this process's XBoard client for the rule set, with `overrides` laid over its options."""
    require_recent_engine(rules.engine)
    return _shared_client(XBoardClient, json.dumps(rules.definition), overrides, rules.engine, os.getpid())


@lru_cache(maxsize=16)
def _shared_client(
    client_type: type[Client],
    definition_json: str,
    overrides: OptionOverrides,
    settings: EngineSettings,
    _pid: int,
) -> Client:
    """Start a client on first use. The process id is in the cache's key, so that a fork starts its own."""
    definition = with_overrides(json.loads(definition_json), overrides)
    # The rule set has been checked as it is written. With a rule switched off it need not be consistent.
    return client_type(definition, settings, checked=False)


def with_overrides(definition: Definition, overrides: OptionOverrides) -> Definition:
    """Return a copy of the definition with `overrides` laid over its options."""
    options = definition["options"] | dict(overrides)
    return Definition(name=definition["name"], base=definition["base"], options=options)


def without_check_counts(fen: str) -> str:
    """Return the FEN without a field such as "3+3", which an engine that counts no checks would misread."""
    return re.sub(r" \d+\+\d+", "", fen)
