from typing import get_args

import pytest

from daydream.cli.ingest import SPEEDS
from daydream.corpus.pgn.time_controls import speed_of_time_control
from daydream.settings.corpus import Speed


def test_speeds_are_named_as_on_lichess():
    expected = {
        "15+0": "ultrabullet",
        "30+0": "bullet",
        "120+1": "bullet",
        "180": "blitz",
        "300+4": "blitz",
        "300+5": "rapid",
        "900+10": "rapid",
        "1500+0": "classical",
        "40/7200:3600": "classical",
        "-": "correspondence",
        "1/259200": "correspondence",
        "90 min": "classical",
        "": None,
    }
    assert {time_control: speed_of_time_control(time_control) for time_control in expected} == expected
    assert get_args(Speed) == SPEEDS


@pytest.mark.parametrize(
    ("tag", "clock", "stored"),
    [
        ("90+30", "1:29:50", "5400+30"),
        ("3+2", "0:03:01", "180+2"),
        ("25", "0:24:58", "1500"),
        ("90+30", "0:01:30", "90+30"),
        ("15+180", "0:03:15", "15+180"),
        ("5400+30", "1:30:20", "5400+30"),
    ],
)
def test_clock_comments_show_a_time_control_to_be_in_minutes(import_content, tag, clock, stored):
    game = '[TimeControl "{}"]\n\n1. e4 c6 {} 2. d4 1-0\n\n'
    rows, _ = import_content(game.format("60+0", "") + game.format(tag, f"{{ [%clk {clock}] }}"))
    assert [row["time_control"] for row in rows] == ["60+0", stored]
