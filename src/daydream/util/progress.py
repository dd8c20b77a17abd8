"""Progress with the time left: a bar on a terminal, a line now and then in a log, or reports to a build."""

import sys
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

_LINE = "{desc}: {n_fmt}/{total_fmt} {unit}, {elapsed} gone, {remaining} left{postfix}\n"
listeners: list[Callable[[int, int | None, str], None]] = []  # each is told: done, total and a few words


class _Reported(tqdm):
    def display(self, *_: Any, **__: Any) -> bool:
        count = f"{self.n:,}/{self.total:,}" if self.total else f"{self.n:,}"
        for listener in listeners:
            listener(self.n, self.total, ", ".join(filter(None, [f"{count} {self.unit}", self.postfix])))
        return False


def progress(label: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    about: dict[str, Any] = {"desc": label, "total": total, "initial": done, "unit": unit, "leave": False}
    if listeners:
        return _Reported(**about, mininterval=1, miniters=1)
    if sys.stderr.isatty():
        return tqdm(**about, dynamic_ncols=True)
    return tqdm(**about, bar_format=_LINE, mininterval=30, maxinterval=60, delay=5)
