"""The records in .provenance/ that format 1 stored."""

from typing import Any


def upgrade_provenance(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 stored each input as an object that held its hash. Today the hash stands alone."""
    inputs = {
        name: [each if isinstance(each, str) else each["sha256"] for each in listed]
        for name, listed in content["inputs"].items()
    }
    return content | {"inputs": inputs}
