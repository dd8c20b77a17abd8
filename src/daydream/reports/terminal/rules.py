"""A rule set drawn in plain text, for `daydream rules`."""

from collections.abc import Mapping
from itertools import zip_longest

from daydream.balance.piece_moves import Survey
from daydream.balance.review import Review
from daydream.game.notation import FILE_LETTERS, Grid
from daydream.game.rules import BLACK, WHITE, Backend, Rules
from daydream.game.variants.definitions import OWN_OPTIONS

WIDTH = 80
Panel = list[str]


def draw_rules(survey: Survey, review: Review) -> str:
    rules, grid = survey.rules, survey.grid
    boards = [_panel(grid, "Start", dict(enumerate(survey.start)))]
    zones = []
    for colour, side in ((WHITE, "White"), (BLACK, "Black")):
        promotes, leaps = survey.promotion_zone(colour), survey.double_step_zone(colour)
        marks = (
            dict.fromkeys(leaps, "2") | dict.fromkeys(promotes, "^") | dict.fromkeys(leaps & promotes, "#")
        )
        boards.append(_panel(grid, f"{side}'s pawns", marks))
        choices = f", to {' '.join(survey.promotions(colour)).upper()}" if promotes else ""
        zones.append(
            f"{side}: promotion zone (^) {survey.describe(promotes)}{choices}; "
            f"double-step zone (2) {survey.describe(leaps)}."
        )
    parts = [
        f"{rules.name}: {grid.files} files × {grid.ranks} ranks, built on {rules.definition['base']}.\n"
        + _who_serves(rules),
        _side_by_side(boards),
        "\n".join(zones),
        "White's pieces on an empty board: * moves or captures, o only moves, x only captures.",
        _side_by_side([_piece(survey, letter) for letter in survey.letters]),
        _findings(survey.asymmetries(), review),
    ]
    return "\n\n".join(parts)


def _who_serves(rules: Rules) -> str:
    if rules.backend is Backend.ENGINE:
        return "Served by the engine, for moves and endings alike."
    if rules.backend is Backend.GENERATOR_ONLY:
        own = ", ".join(f"{key} = {value}" for key, value in rules.options.items() if key in OWN_OPTIONS)
        return f"Served by the move generator alone: the engine lacks {own}."
    if rules.backend.is_compiled:
        return "Served by the move generator, which agreed with the engine on moves and endings."
    return "The move generator agreed with the engine on moves, and serves those. The engine ends the games."


def _findings(asymmetries: list[str], review: Review) -> str:
    lines = [] if asymmetries else ["Both sides have the same rules."]
    if not review.warnings:
        lines.append("Found no quick forced win, losing first move, exposed piece or stuck piece.")
    lines += [f"Warning: {text}" for text in (*asymmetries, *review.warnings)]
    return "\n".join(lines + review.notes)


def _piece(survey: Survey, letter: str) -> Panel:
    """The piece on the most central square from which it can move."""
    grid, symbol, name = survey.grid, letter.upper(), survey.rules.pieces[letter].name
    middle = (grid.ranks - 1) // 2 * grid.files + (grid.files - 1) // 2
    origins = sorted({move.origin for move in survey.moves[symbol]}) or [middle]
    origin = min(origins, key=lambda square: sum(step**2 for step in grid.offset(middle, square)))
    quiet = {move.target for move in survey.moves[symbol] if move.origin == origin}
    kings = {square: king for square, king in survey.bystanders.items() if king != symbol}
    taken = survey.captures(symbol, origin)
    marks = dict.fromkeys(quiet, "o") | dict.fromkeys(taken, "x") | dict.fromkeys(quiet & taken, "*")
    return _panel(
        grid, name if name.endswith(symbol) else f"{name} {symbol}", kings | marks | {origin: symbol}
    )


def _panel(grid: Grid, title: str, marks: Mapping[int, str]) -> Panel:
    rows = [
        f"{rank + 1:>2} " + " ".join(marks.get(rank * grid.files + file, ".") for file in range(grid.files))
        for rank in reversed(range(grid.ranks))
    ]
    return [f"   {title}", *rows, "   " + " ".join(FILE_LETTERS[: grid.files])]


def _side_by_side(panels: list[Panel]) -> str:
    width = max(len(line) for panel in panels for line in panel) + 3
    across = max(1, (WIDTH + 3) // width)
    return "\n\n".join(
        "\n".join(
            "".join(line.ljust(width) for line in lines).rstrip()
            for lines in zip_longest(*panels[start : start + across], fillvalue="")
        )
        for start in range(0, len(panels), across)
    )
