"""The engine that the user has configured, for code that is handed no settings."""

import os
from functools import lru_cache
from pathlib import Path

from daydream.settings import EngineSettings
from daydream.settings.loading import OWN_FILE, load_config, read_yaml

ENGINE = "DAYDREAM_ENGINE"  # a build's settings, as JSON: its jobs cannot see its --config


def configured_engine() -> EngineSettings:
    """That of the build which we are a job of, or else of the current folder's config."""
    if ENGINE in os.environ:
        return EngineSettings.model_validate_json(os.environ[ENGINE])
    return (
        _in_file(OWN_FILE.absolute(), OWN_FILE.stat().st_mtime_ns) if OWN_FILE.is_file() else EngineSettings()
    )


@lru_cache(maxsize=1)
def _in_file(path: Path, _changed: int) -> EngineSettings:
    # A command that needs no tier should not stop for a mistake in one.
    return load_config().engine if read_yaml(path).get("engine") else EngineSettings()
