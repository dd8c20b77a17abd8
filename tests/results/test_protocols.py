from pathlib import Path

import pytest

from daydream.results.gate import Gate
from daydream.results.protocols import protocol_in_words, protocol_key

STORED = Path(__file__).parents[1] / "stored"
OURS = {"games": 200, "temperature": 1, "resample_cap": 20, "soft_cap": None}


def test_the_model_and_the_size_of_the_sample_are_no_part_of_the_protocol():
    theirs = {"model": "hf:m", "notation": "uci", "template": "{moves}", "chat": False, "max_tokens": 16}
    assert protocol_key(OURS) == protocol_key(theirs | {"games": 2, "temperature": 1.0, "resample_cap": 20})


@pytest.mark.parametrize(
    "change",
    [{"notation": "san"}, {"template": "{fen}"}, {"feedback": "No."}, {"forfeit": True}, {"temperature": 0}],
)
def test_any_other_way_of_asking_is_another_protocol(change):
    assert protocol_key(OURS | change) != protocol_key(OURS)


def test_the_servers_own_temperature_is_not_greedy():
    assert protocol_key({"temperature": None}) != protocol_key({"temperature": 0})


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("format-*/*/gate.json")), ids=lambda path: "/".join(path.parts[-3:-1])
)
def test_the_protocol_of_every_stored_gate_can_be_put_in_words(path):
    protocol = Gate.read(path).protocol
    assert f"After {protocol['resample_cap']} illegal attempts" in protocol_in_words(protocol)
