"""The probe.json that format 1 stored."""

from typing import Any


def upgrade_probe_report(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not say what its probe read, because every probe read a hidden state."""
    return {"reads": "hidden state"} | content
