"""The colours that pages, plots and animations share."""

# "night" is the background, and "rule" is for grid lines and borders.
COLOURS = {
    "night": "#0a0b16",
    "rule": "#262941",
    "text": "#e9e4d8",
    "muted": "#9a9bb8",
    "light-square": "#414774",
    "dark-square": "#2b2f54",
    "wall": "#7b7e98",
    "white-fill": "#f1e9d6",
    "white-line": "#39364d",
    "black-fill": "#0b0c17",
    "black-line": "#c3c7ea",
    "lucid": "#f2c46d",
    "forced": "#ff6b5e",
}

# A figure for print has these in place of the same names above.
PRINT_COLOURS = {
    "night": "#ffffff",
    "text": "#1c1c28",
    "muted": "#5c5e70",
    "light-square": "#f3f1ec",
    "dark-square": "#d3d5df",
    "white-fill": "#ffffff",
    "white-line": "#22222e",
    "black-fill": "#2b2b38",
    "black-line": "#8d8fa3",
    "lucid": "#b98100",
    "forced": "#d12f20",
}

# Gold and red are kept for moves that were played, so no near-miss has them.
REASON_COLOURS = {
    "malformed": "#8f93a8",
    "empty_origin": "#6fd3ff",
    "opponent_piece": "#6f8dff",
    "own_target": "#5ff0c8",
    "wrong_shape": "#b995ff",
    "blocked": "#ff8fd0",
    "promotion": "#c5ec7a",
    "castling": "#e6ecff",
    "king_in_check": "#ffb199",
    "must_capture": "#7fe08a",
    "explosion": "#f07bff",
    "gives_check": "#ffd0e0",
    "other": "#6b9c9c",
}
# Only a written answer has these reasons.
WRITTEN_COLOURS = {
    "no_such_piece": "#9be7ff",
    "ambiguous": "#fff3a8",
    "result": "#c9b8a0",
    "resignation": "#b08f8f",
    "prose": "#8fa88f",
    "no_move": "#7f8fa8",
    "several_moves": "#d8c8e8",
}
ALL_REASON_COLOURS = REASON_COLOURS | WRITTEN_COLOURS


def reason_label(reason: str) -> str:
    """Return a reason's code as words, for a legend."""
    return reason.replace("_", " ").replace("opponent", "opponent’s")
