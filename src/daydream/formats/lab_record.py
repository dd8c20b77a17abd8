"""The record.json that format 1 stored for AlphaZero's training and for a rating calibration."""

from typing import Any


def upgrade_lab_record(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 listed a run's files without their hashes, and marked a run as finished by listing any."""
    artifacts = content.get("artifacts")
    if not isinstance(artifacts, list):
        return content
    status = "FINISHED" if artifacts else "KILLED"
    return {"status": status} | content | {"artifacts": dict.fromkeys(artifacts)}
