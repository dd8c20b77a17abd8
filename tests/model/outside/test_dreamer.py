"""The folder that stands for an outside model."""

import json

import pytest

from daydream import DaydreamError
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.settings import EngineSettings, OutsideSettings

# The second release wrote this for an endpoint. Opening it makes no request.
FORMAT_2_RECORD = {
    "format": 1,
    "dreamer": {
        "kind": "outside model",
        "given": "only moves, as a UCI list",
        "taught": "unknown",
        "read": "unknown",
    },
    "settings": {
        "model": "openai:m",
        "notation": "uci",
        "template": None,
        "chat": False,
        "max_tokens": None,
        "trust_remote_code": False,
        "device": "cpu",
        "url": "http://127.0.0.1:8000/v1",
        "concurrency": 4,
        "retries": 5,
        "max_requests": 25_000,
    },
    "sha256": "abf1ad4560b6fb97a4b4ab304cdad52ce02b4edac3eaee9f421ab04ab260d068",
    "identity": "http://127.0.0.1:8000/v1",
}


@pytest.fixture
def open_record(rules_of, tmp_path):
    def write_and_open(record):
        folder = tmp_path / "model"
        rules_of("chess").write(folder / "rules.json")
        (folder / "outside.json").write_text(json.dumps(record))
        return OutsideDreamer.open(folder, EngineSettings())

    return write_and_open


def test_a_folder_of_format_2_opens_and_is_written_again_with_the_same_content(open_record, tmp_path):
    open_record(FORMAT_2_RECORD).write(tmp_path / "again")
    settings = OutsideSettings(**FORMAT_2_RECORD["settings"]).model_dump()
    written = json.loads((tmp_path / "again" / "outside.json").read_text())
    assert written == FORMAT_2_RECORD | {"settings": settings}


def test_a_model_that_has_changed_is_refused(open_record):
    with pytest.raises(DaydreamError, match="has changed since"):
        open_record(FORMAT_2_RECORD | {"sha256": "0" * 64})


def test_a_damaged_record_is_named(open_record):
    with pytest.raises(DaydreamError, match=r"outside\.json is damaged"):
        open_record({"format": 1})
