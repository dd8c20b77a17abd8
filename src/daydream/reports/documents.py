"""Renders the pages that are read like a paper: they have a light theme too, and are made to be printed."""

import math
from typing import Any

from daydream.reports.drawing.palette import ALL_REASON_COLOURS, COLOURS, PRINT_COLOURS
from daydream.reports.templates import render

# The reasons' colours are made for a dark page, so a light one mixes this much black into them.
_REASON_DARKENING = "50%"
_LIGHT_COLOURS = (
    {
        reason: f"color-mix(in srgb, {colour}, black {_REASON_DARKENING})"
        for reason, colour in ALL_REASON_COLOURS.items()
    }
    | PRINT_COLOURS
    | {"rule": "#d9d9e2", "lucid": "#8a5d00", "forced": "#b3261a"}
)
NINES_AXIS = (0, 0.9, 0.99, 0.999, 0.9999)  # Each step along this axis is ten times fewer errors.


def along_nines_axis(rate: float) -> float:
    """Return where a rate lies on NINES_AXIS, from 0 to 1."""
    place = math.log(1 - min(rate, NINES_AXIS[-1])) / math.log(1 - NINES_AXIS[-1])
    return abs(place)  # A rate of 0 would otherwise be written as "-0.0%".


def render_document(template: str, **content: Any) -> str:
    """Render a template that extends shared/document.html."""
    return render(
        template,
        dark_colours=COLOURS | ALL_REASON_COLOURS,
        light_colours=_LIGHT_COLOURS,
        nines_axis=NINES_AXIS,
        along_nines_axis=along_nines_axis,
        **content,
    )
