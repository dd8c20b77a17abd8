"""The look that all plots share. It matches the pages."""

from typing import Any

from daydream.reports.drawing.palette import COLOURS, REASON_COLOURS

GOLD = COLOURS["lucid"]
GREY = COLOURS["muted"]
BLUE = REASON_COLOURS["empty_origin"]
PINK = REASON_COLOURS["blocked"]

# These are for `matplotlib.rc_context`.
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": COLOURS["text"],
    "figure.facecolor": COLOURS["night"],
    "figure.constrained_layout.w_pad": 0.15,
    "figure.constrained_layout.h_pad": 0.15,
    "axes.facecolor": COLOURS["night"],
    "axes.edgecolor": COLOURS["rule"],
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "axes.titlepad": 10,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "grid.color": COLOURS["rule"],
    "legend.frameon": False,
}
