"""Engines that are started on first use and shared, among them those that play with a rule switched off."""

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
Kind = TypeVar("Kind", bound=Engine)
Changes = tuple[tuple[str, str], ...]

# With these, only checkmate and stalemate leave a side without moves.
ENDLESS: Changes = (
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
UNCLAIMED: Changes = (("nMoveRule", "0"), ("nFoldRule", "0"), ("countingRule", "none"))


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


def shared_engine(rules: Rules, changes: Changes = ()) -> Engine:
    """Return this process's engine for the rule set. `changes` are options laid over the rule set's own."""
    return _shared(Engine, json.dumps(rules.definition), changes, rules.engine, os.getpid())


def shared_xboard_client(rules: Rules, changes: Changes = ()) -> XBoardClient:
    require_recent_engine(rules.engine)
    return _shared(XBoardClient, json.dumps(rules.definition), changes, rules.engine, os.getpid())


def uncounted(fen: str) -> str:
    """Without the checks that remain, which an `ENDLESS` engine would misread."""
    return re.sub(r" \d+\+\d+", "", fen)


def changed(definition: Definition, changes: Changes) -> Definition:
    options = definition["options"] | dict(changes)
    return Definition(name=definition["name"], base=definition["base"], options=options)


@lru_cache(maxsize=16)
def _shared(kind: type[Kind], definition: str, changes: Changes, settings: EngineSettings, _pid: int) -> Kind:
    # The rule set has been checked as it is written. With a rule switched off it need not be consistent.
    return kind(changed(json.loads(definition), changes), settings, checked=False)
