"""A rule set drawn in plain text, which is what `daydream rules` prints."""

from collections.abc import Mapping
from itertools import zip_longest

from daydream.balance.piece_moves import MoveSurvey, describe_squares, find_asymmetries
from daydream.balance.review import StartReview
from daydream.game.notation import FILE_LETTERS, Grid
from daydream.game.rules import BLACK, WHITE, Backend, Rules
from daydream.game.variants.definitions import OWN_OPTIONS

_MAX_LINE_WIDTH = 80
_GAP_BETWEEN_DIAGRAMS = 3
_SIDE_NAMES = {WHITE: "White", BLACK: "Black"}

Diagram = list[str]  # the lines of a small board, with its title and its coordinates


def draw_rules(survey: MoveSurvey, review: StartReview) -> str:
    """Draw the start position, the pawns' zones and each piece's moves, and then list the flaws found."""
    rules = survey.rules
    grid = survey.grid
    heading = f"{rules.name}: {grid.files} files × {grid.ranks} ranks, built on {rules.definition['base']}."
    start = _draw_board(grid, "Start", dict(enumerate(survey.start_board)))
    paragraphs = [
        f"{heading}\n{_describe_backend(rules)}",
        _side_by_side([start, _draw_pawn_zones(survey, WHITE), _draw_pawn_zones(survey, BLACK)]),
        f"{_describe_pawn_zones(survey, WHITE)}\n{_describe_pawn_zones(survey, BLACK)}",
        "White's pieces on an empty board: * moves or captures, o only moves, x only captures.",
        _side_by_side([_draw_piece_moves(survey, letter) for letter in survey.letters]),
        _describe_findings(find_asymmetries(survey), review),
    ]
    return "\n\n".join(paragraphs)


def _describe_backend(rules: Rules) -> str:
    """Say which program lists the legal moves, and which decides how the games end."""
    if rules.backend is Backend.ENGINE:
        return "Served by the engine, for moves and endings alike."
    if rules.backend is Backend.GENERATOR_ONLY:
        own_options = [f"{name} = {value}" for name, value in rules.options.items() if name in OWN_OPTIONS]
        return f"Served by the move generator alone: the engine lacks {', '.join(own_options)}."
    if rules.backend is Backend.GENERATOR:
        return "Served by the move generator, which agreed with the engine on moves and endings."
    return "The move generator agreed with the engine on moves, and serves those. The engine ends the games."


def _describe_pawn_zones(survey: MoveSurvey, colour: int) -> str:
    promotion = describe_squares(survey.grid, survey.promotion_zone(colour))
    if letters := survey.promotion_letters(colour):
        promotion += f", to {' '.join(letters).upper()}"
    double_step = describe_squares(survey.grid, survey.double_step_zone(colour))
    return f"{_SIDE_NAMES[colour]}: promotion zone (^) {promotion}; double-step zone (2) {double_step}."


def _describe_findings(asymmetries: list[str], review: StartReview) -> str:
    lines = []
    if not asymmetries:
        lines.append("Both sides have the same rules.")
    if not review.warnings:
        lines.append("Found no quick forced win, losing first move, exposed piece or stuck piece.")
    lines += [f"Warning: {sentence}" for sentence in asymmetries + review.warnings]
    lines += review.notes
    return "\n".join(lines)


def _draw_pawn_zones(survey: MoveSurvey, colour: int) -> Diagram:
    promotion_zone = survey.promotion_zone(colour)
    double_step_zone = survey.double_step_zone(colour)
    marks = dict.fromkeys(double_step_zone, "2")
    marks |= dict.fromkeys(promotion_zone, "^")
    marks |= dict.fromkeys(double_step_zone & promotion_zone, "#")
    return _draw_board(survey.grid, f"{_SIDE_NAMES[colour]}'s pawns", marks)


def _draw_piece_moves(survey: MoveSurvey, letter: str) -> Diagram:
    """Draw where a white piece moves and captures, from the most central square on which it has a move."""
    symbol = letter.upper()
    moves = survey.moves_by_symbol[symbol]
    origin = _most_central(survey.grid, {move.origin for move in moves})
    quiet_targets = {move.target for move in moves if move.origin == origin}
    capture_targets = survey.capture_targets(symbol, origin)

    marks = survey.kings_beside(symbol)
    marks |= dict.fromkeys(quiet_targets, "o")
    marks |= dict.fromkeys(capture_targets, "x")
    marks |= dict.fromkeys(quiet_targets & capture_targets, "*")
    marks[origin] = symbol

    name = survey.rules.pieces[letter].name
    title = name if name.endswith(symbol) else f"{name} {symbol}"  # A name such as "piece X" has the symbol.
    return _draw_board(survey.grid, title, marks)


def _most_central(grid: Grid, squares: set[int]) -> int:
    """Return the square that is closest to the centre, or the centre itself if `squares` is empty."""
    centre_rank = (grid.ranks - 1) // 2
    centre_file = (grid.files - 1) // 2
    centre = centre_rank * grid.files + centre_file

    def squared_distance(square: int) -> int:
        right, up = grid.offset(centre, square)
        return right**2 + up**2

    return min(sorted(squares), key=squared_distance, default=centre)


def _draw_board(grid: Grid, title: str, marks: Mapping[int, str]) -> Diagram:
    """Draw a board from White's side. `marks` gives the character of each square that is not empty."""
    lines = [f"   {title}"]
    for rank in reversed(range(grid.ranks)):
        cells = [marks.get(rank * grid.files + file, ".") for file in range(grid.files)]
        lines.append(f"{rank + 1:>2} {' '.join(cells)}")
    lines.append(f"   {' '.join(FILE_LETTERS[: grid.files])}")
    return lines


def _side_by_side(diagrams: list[Diagram]) -> str:
    """Lay diagrams out in rows, with as many in a row as fit on a line."""
    column_width = max(len(line) for diagram in diagrams for line in diagram) + _GAP_BETWEEN_DIAGRAMS
    # The last diagram of a row needs no gap after it.
    per_row = max(1, (_MAX_LINE_WIDTH + _GAP_BETWEEN_DIAGRAMS) // column_width)
    rows = []
    for start in range(0, len(diagrams), per_row):
        lines = []
        for parts in zip_longest(*diagrams[start : start + per_row], fillvalue=""):
            line = "".join(part.ljust(column_width) for part in parts)
            lines.append(line.rstrip())
        rows.append("\n".join(lines))
    return "\n\n".join(rows)
