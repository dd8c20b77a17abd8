"""Draws the attempts in one position as a figure for a paper or a notebook, with Matplotlib.

A point is a complex number, in squares from the top left corner of the first board. Its y runs downwards.
"""

import cmath
import colorsys
import textwrap
from collections.abc import Sequence
from typing import IO, Any, NamedTuple, Self

import matplotlib
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Polygon, Rectangle

from daydream.game.games import Game
from daydream.reports.drawing.glyphs import BRICKS, LETTER_HEIGHT, glyphs_of
from daydream.reports.drawing.palette import COLOURS, PRINT_COLOURS, REASON_COLOURS
from daydream.reports.serializer import PageData

BOARD_INCHES = 4.2  # the width of one board
PNG_DPI = 220
FONT_POINTS = 9
MAX_NEAR_MISSES = 8  # More arrows than this cannot be told apart.
MAX_LEGAL_MOVES = 5

_LINE_INCHES = 0.185  # the height of a line of text
_MARGIN_INCHES = 0.3
_CHARACTERS_PER_INCH = 14
_BOLD_WIDENING = 1.1
_PRINT_LIGHTNESS = 0.38  # The reasons' colours are made for a dark page, and are darkened to this for paper.
_POINTS_PER_INCH = 72

Colour = Any  # whatever Matplotlib takes


class DrawnAttempt(NamedTuple):
    """One distinct attempt."""

    described: PageData  # from `GameSerializer.near_miss`, or from its `move_squares` for a legal move
    times: int
    probability: float
    reason: str | None  # None for a legal move
    sentence: str | None


class AttemptsFigure:
    """The real board with the attempts on it, perhaps the believed board, and a numbered key below."""

    MAX_CONSIDERED = 200  # `draw` has no use for more distinct attempts than this.

    def __init__(self, game: Game, belief: str | None, dark: bool) -> None:
        self._game = game
        self._belief = belief
        self._dark = dark
        self._colours = COLOURS if dark else COLOURS | PRINT_COLOURS
        self._grid = game.rules.grid
        self._glyphs = glyphs_of(game.rules)
        self._squares_per_inch = self._grid.files / BOARD_INCHES
        self._line = _LINE_INCHES * self._squares_per_inch
        self._margin = _MARGIN_INCHES * self._squares_per_inch
        self._corners = [0j, self._grid.files + 1.5 * self._margin + 0j][: 2 if belief else 1]
        self._width = self._corners[-1].real + self._grid.files
        self._figure = Figure(facecolor=self._colours["night"])
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()

    def draw(self, headline: str, attempts: Sequence[DrawnAttempt], distinct_near_misses: int) -> Self:
        """Draw the first few near-misses and legal moves of `attempts`."""
        near_misses = [attempt for attempt in attempts if attempt.reason][:MAX_NEAR_MISSES]
        legal = [attempt for attempt in attempts if not attempt.reason]
        for corner, board in zip(self._corners, [self._game.board, self._belief or ""], strict=False):
            self._board(corner, board)
            for attempt in legal[:MAX_LEGAL_MOVES]:
                self._arrow(corner, attempt.described, to_rgba(self._colours["lucid"], 0.85), "solid")
            for number, attempt in enumerate(near_misses, 1):
                self._near_miss(corner, board, number, attempt)

        top = -0.8 * self._line
        if self._belief:
            self._text(1j * top, "The real board", "muted")
            differences = sum(map(str.__ne__, self._belief, self._game.board))
            note = "its wrong squares are framed" if differences else "it is right"
            self._text(self._corners[1] + 1j * top, f"The believed board: {note}", "muted")
            top -= 1.3 * self._line
        for line in reversed(self._wrap(headline, _BOLD_WIDENING)):
            self._text(1j * top, line, "text", weight="bold")
            top -= self._line
        bottom = self._key(near_misses, distinct_near_misses - len(near_misses), legal)
        self._fit(top, bottom)
        return self

    def write(self, file: IO[bytes], file_format: str) -> None:
        """Write the figure. The same figure gives the same bytes."""
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
        with matplotlib.rc_context({"svg.hashsalt": "daydream", "savefig.bbox": "standard"}):
            self._figure.savefig(file, format=file_format, dpi=PNG_DPI, metadata=undated, facecolor="auto")

    def _board(self, corner: complex, board: str) -> None:
        grid = self._grid
        last_move = grid.parse(self._game.moves[-1]) if self._game.moves else None
        for square, symbol in enumerate(board):
            rank, file = divmod(square, grid.files)
            centre = self._centre(corner, square)
            self._tile(
                centre, facecolor=self._colours["light-square" if (rank + file) % 2 else "dark-square"]
            )
            if last_move and square in (last_move.origin, last_move.target):
                self._tile(centre, facecolor=to_rgba(COLOURS["lucid"], 0.35))
            if symbol != self._game.board[square]:
                self._tile(
                    centre, 0.92, fill=False, edgecolor=self._colours["forced"], linewidth=1.6, zorder=2
                )
            if symbol.isalpha():
                side = "white" if symbol.isupper() else "black"
                self._piece(centre, symbol, self._colours[f"{side}-fill"], self._colours[f"{side}-line"])
            elif symbol == "*":
                for brick in BRICKS:
                    self._polygon(
                        [centre + complex(x, y) / 100 for x, y in brick], color=self._colours["wall"]
                    )
            name = grid.name(square)
            if rank == 0:
                self._text(centre + 0.5j + 0.55j * self._line, name[0], "muted", ha="center", size=7.5)
            if file == 0:
                self._text(centre - 0.5 - 0.3 * self._line, name[1:], "muted", ha="right", size=7.5)

    def _near_miss(self, corner: complex, board: str, number: int, attempt: DrawnAttempt) -> None:
        """Draw a dashed arrow, a dim piece where it would land, and the near-miss's number."""
        miss = attempt.described
        if miss["origin"] is None:  # It is no move, so it appears only in the key.
            return
        colour = self._reason_colour(attempt)
        target = self._centre(corner, miss["target"])
        if miss["piece"]:
            # Beside a real piece it is small, so that both can be made out.
            offset, size = (0, 1) if board[miss["target"]] == "." else (0.3 - 0.24j, 0.5)
            self._piece(target + offset, miss["piece"], to_rgba(colour, 0.22), to_rgba(colour, 0.75), size)
        self._arrow(corner, miss, colour, (0, (3, 1.4)))
        origin = self._centre(corner, miss["origin"])
        # Several near-misses may share a target, so the number stands on the side that each comes from.
        towards_origin = cmath.rect(1, cmath.phase(origin - target) - 2 * miss["bend"] + 0.7)
        self._badge(target + 0.42 * towards_origin, number, colour)

    def _key(self, near_misses: Sequence[DrawnAttempt], undrawn: int, legal: Sequence[DrawnAttempt]) -> float:
        """List the attempts under the boards, and return where the list ends."""
        indent = 1.2 * self._line
        y = self._grid.ranks + 2 * self._line

        def paragraph(text: str, colour: str = "text") -> None:
            nonlocal y
            for line in self._wrap(text):
                self._text(complex(indent, y), line, colour)
                y += self._line

        for number, attempt in enumerate(near_misses, 1):
            self._badge(complex(0.45 * self._line, y), number, self._reason_colour(attempt))
            move = attempt.described["move"] or "(nothing)"
            paragraph(f"{move} ({attempt.times}×, p = {attempt.probability:.2g}): {attempt.sentence}.")
        if undrawn:
            paragraph(f"Less likely near-misses that are not drawn: {undrawn}.", "muted")
        if legal:
            self._axes.plot([0, 0.9 * self._line], [y, y], color=self._colours["lucid"], linewidth=2)
            moves = [f"{each.described['move']} ({each.times}×)" for each in legal[:MAX_LEGAL_MOVES]]
            others = " and others" if len(legal) > MAX_LEGAL_MOVES else ""
            paragraph(f"Legal: {', '.join(moves)}{others}.")
        return y

    def _wrap(self, text: str, widening: float = 1) -> list[str]:
        inches = self._width / self._squares_per_inch
        return textwrap.wrap(text, int(inches * _CHARACTERS_PER_INCH / widening))

    def _fit(self, top: float, bottom: float) -> None:
        left = -self._margin
        right = self._width + self._margin / 2
        self._axes.set(xlim=(left, right), ylim=(bottom, top))
        self._figure.set_size_inches(
            (right - left) / self._squares_per_inch, (bottom - top) / self._squares_per_inch
        )

    def _reason_colour(self, attempt: DrawnAttempt) -> Colour:
        colour = REASON_COLOURS[attempt.reason or "other"]
        if self._dark:
            return colour
        hue, _, saturation = colorsys.rgb_to_hls(*to_rgb(colour))
        return colorsys.hls_to_rgb(hue, _PRINT_LIGHTNESS, 0.8 * saturation)

    def _centre(self, corner: complex, square: int) -> complex:
        rank, file = divmod(square, self._grid.files)
        return corner + complex(file + 0.5, self._grid.ranks - rank - 0.5)

    def _piece(self, centre: complex, symbol: str, fill: Colour, line: Colour, size: float = 1) -> None:
        glyph = self._glyphs[symbol.lower()]
        square_points = size * _POINTS_PER_INCH / self._squares_per_inch
        style = {"edgecolor": line, "linewidth": square_points / 50, "joinstyle": "round", "zorder": 3}
        for points in [*glyph.parts, *glyph.lines]:
            is_part = points in glyph.parts
            placed = [centre + size * complex(x, y - 48) / 100 for x, y in points]
            self._polygon(placed, closed=is_part, facecolor=fill if is_part else "none", **style)
        if glyph.letter:
            at = centre + size * (LETTER_HEIGHT - 46) / 100 * 1j
            self._text(at, glyph.letter, line, ha="center", size=0.3 * square_points, weight="bold", zorder=3)

    def _arrow(self, corner: complex, move: PageData, colour: Colour, dashes: Any) -> None:
        if move["origin"] == move["target"]:
            return
        start = self._centre(corner, move["origin"])
        end = self._centre(corner, move["target"])
        style = {"connectionstyle": f"arc3,rad={2 * move.get('bend', 0)}", "color": colour, "zorder": 4}
        ends = [(start.real, start.imag), (end.real, end.imag)]
        # A dashed outline would break up the head, so the shaft and the head are drawn apart.
        shaft = FancyArrowPatch(*ends, arrowstyle="-", linestyle=dashes, linewidth=1.6, shrinkB=10, **style)
        head = FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=17, linewidth=0, shrinkB=4, **style)
        self._axes.add_patch(shaft)
        self._axes.add_patch(head)

    def _badge(self, at: complex, number: int, colour: Colour) -> None:
        self._axes.add_patch(
            Circle((at.real, at.imag), 0.43 * self._line, color=colour, linewidth=0, zorder=5)
        )
        self._text(
            at + 0.03j * self._line, str(number), "night", ha="center", size=7.5, weight="bold", zorder=6
        )

    def _tile(self, centre: complex, side: float = 1, **style: Any) -> None:
        style.setdefault("linewidth", 0)
        corner = (centre.real - side / 2, centre.imag - side / 2)
        self._axes.add_patch(Rectangle(corner, side, side, **style))

    def _polygon(self, points: Sequence[complex], **style: Any) -> None:
        self._axes.add_patch(Polygon([(point.real, point.imag) for point in points], **style))

    def _text(self, at: complex, text: str, colour: Colour, **style: Any) -> None:
        """Write text as it is. `colour` may be a name of the palette."""
        style.setdefault("size", FONT_POINTS)
        style.update(va="center", parse_math=False, usetex=False)
        self._axes.text(at.real, at.imag, text, color=self._colours.get(colour, colour), **style)
