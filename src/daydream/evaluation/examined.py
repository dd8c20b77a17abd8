"""Reads the results in a folder that `daydream examine` wrote, or in a tier's folder."""

from pathlib import Path

from daydream.results.exam import Exam
from daydream.results.gate import Gate
from daydream.results.panel import ChangedRules, Panel, Retries
from daydream.util.errors import DaydreamError

ExaminedResult = Gate | Panel | Retries | ChangedRules | Exam

RESULT_TYPES: dict[str, type[ExaminedResult]] = {
    Gate.FILE_NAME: Gate,
    Panel.FILE_NAME: Panel,
    Retries.FILE_NAME: Retries,
    ChangedRules.FILE_NAME: ChangedRules,
    Exam.FILE_NAME: Exam,
}


def read_results(folder: Path, skip_damaged: bool = False) -> dict[str, ExaminedResult]:
    """Return the results that a folder has, by the names of their files."""
    results = {}
    for name, kind in RESULT_TYPES.items():
        try:
            if result := kind.read_if_there(folder / name):
                results[name] = result
        except DaydreamError:
            if not skip_damaged:
                raise
    return results
