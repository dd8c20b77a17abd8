"""Progress with the time left: a bar on a terminal, a line now and then in a log."""

import sys

from tqdm import tqdm


def progress(label: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    if sys.stderr.isatty():
        return tqdm(desc=label, total=total, initial=done, unit=unit, leave=False, dynamic_ncols=True)
    line = "{desc}: {n_fmt}/{total_fmt} {unit}, {elapsed} gone, {remaining} left{postfix}\n"
    return tqdm(
        desc=label, total=total, initial=done, unit=unit, bar_format=line, leave=False,
        mininterval=30, maxinterval=60, delay=5,
    )  # fmt: skip
