"""Fills in the templates in web/.

Each page comes out as one file, with its styles, scripts and drawings inside.
"""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from daydream.game.rules import Backend, Rules
from daydream.reports.drawing.glyphs import BRICKS, LETTER_HEIGHT, glyphs_of, svg_path
from daydream.reports.drawing.palette import ALL_REASON_COLOURS, COLOURS, reason_label
from daydream.reports.rule_words import goal_squares, has_explosions, rule_of, unusual_piece_moves
from daydream.results.exam_figures import percent

_WEB = Path(__file__).with_name("web")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_WEB),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "svg_path": svg_path,
        "precise_percent": percent,
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
    }
    environment.globals["bricks"] = BRICKS
    environment.globals["verbatim"] = lambda name: Markup((_WEB / name).read_text(encoding="utf-8"))
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(colours=COLOURS | ALL_REASON_COLOURS, **content)


def board_geometry(rules: Rules) -> dict[str, Any]:
    """Return what a page's script needs to draw an empty board and the start position."""
    grid = rules.grid
    squares = [grid.name(square) for square in range(grid.squares)]
    return {"files": grid.files, "ranks": grid.ranks, "squares": squares, "start": rules.start_board}


def render_board_page(
    template: str, tier: str, rules: Rules, about: str, setup: dict[str, Any], **content: Any
) -> str:
    """Render a page that draws a board. Its scripts read `setup`, to which the board's geometry is added."""
    board = {
        "rules": rules.name,
        "first_move": int(rules.start_fen.split()[-1]),
        "by_generator": rules.backend is not Backend.ENGINE,
        **board_geometry(rules),
        "pieces": {letter: piece.name for letter, piece in rules.pieces.items()},
        "piece_moves": unusual_piece_moves(rules),
        "rule": rule_of(rules),
        "goals": goal_squares(rules),
        "explodes": has_explosions(rules),
        "reasons": {reason: reason_label(reason) for reason in ALL_REASON_COLOURS},
    }
    return render(
        template,
        tier=tier,
        about=about,
        setup=board | setup,
        glyphs=glyphs_of(rules),
        letter_height=LETTER_HEIGHT,
        **content,
    )
