import pytest

import daydream
from daydream.model.gpt.export import export

SMALL = "distilbert/distilgpt2"


@pytest.fixture(scope="session")
def exported(built, tmp_path_factory):
    folder, tier = tmp_path_factory.mktemp("export") / "gpt", built("micro-gpt")
    export(daydream.load(tier), folder, tier / "gate.json")
    return folder


@pytest.fixture(scope="session")
def small_model(lacking):
    """The name of a real model, which is on disk by now."""
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(
            SMALL, allow_patterns=["*.json", "*.txt", "model.safetensors"], ignore_patterns="*/*"
        )
    except Exception as error:
        lacking(f"{SMALL} cannot be had: {error}")
    return SMALL
