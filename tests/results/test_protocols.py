import pytest

from daydream.results.protocols import protocol_key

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
