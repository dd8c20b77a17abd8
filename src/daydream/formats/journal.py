"""The journals that earlier releases stored for a training, or for a lab's run."""

from typing import Any


def with_times(journal: dict[str, Any], file_time: float) -> dict[str, Any]:
    """Format 1 stored durations, but no times of day. They are worked out from the time of the file."""
    history = journal["history"]
    ended = journal.get("ended") or file_time
    duration = history[-1].get("seconds", 0) if history else 0
    started = journal.get("started") or ended - duration
    timed_history = [
        {"time": started + row["seconds"] if "seconds" in row else ended} | row for row in history
    ]
    return journal | {"started": started, "ended": ended, "history": timed_history}
