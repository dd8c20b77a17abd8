"""Paints the pages' board with Pillow. A point is a complex number, in pixels of the supersampled picture."""

import cmath
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageColor, ImageDraw, ImageFont

from daydream.game.rules import Rules
from daydream.reports.drawing.glyphs import BRICKS, LETTER_HEIGHT, glyphs_of
from daydream.reports.drawing.palette import COLOURS, REASON_COLOURS
from daydream.reports.serializer import PageData

SUPERSAMPLING = 3  # Pillow draws hard edges, so everything is drawn this much larger and then reduced.
_COLOUR_BY_NAME = COLOURS | REASON_COLOURS


def rgba(name: str, opacity: float = 1) -> tuple[int, ...]:
    """Return a colour of the palette by its name."""
    return (*ImageColor.getrgb(_COLOUR_BY_NAME[name]), round(255 * opacity))


@cache
def _font(face: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(
        Path(matplotlib.get_data_path(), "fonts", "ttf", f"STIXGeneral{face}.ttf"), size
    )


@cache
def _halo(size: int, colour: tuple[int, ...]) -> Image.Image:
    halo = Image.new("RGBA", (size, size), colour)
    # Pillow's gradient runs from 0 in the middle to 181 at the sides.
    fading = Image.radial_gradient("L").point(lambda far: round(colour[3] * max(0, 1 - far / 181) ** 1.5))
    halo.putalpha(fading.resize((size, size)))
    return halo


def _pairs(points: Sequence[complex]) -> list[tuple[float, float]]:
    return [(point.real, point.imag) for point in points]


class Canvas:
    """Paints one rule set's board, pieces and ghosts on pictures that will be `width` pixels wide."""

    def __init__(self, rules: Rules, width: int) -> None:
        self._grid = rules.grid
        self._glyphs = glyphs_of(rules)
        margin = width // 22
        self._margin = SUPERSAMPLING * margin
        self._square_size = SUPERSAMPLING * ((width - 2 * margin) // rules.grid.files)
        self._size = (SUPERSAMPLING * width, self._square_size * rules.grid.ranks + 4 * self._margin)
        spare_width = (self._size[0] - self._square_size * rules.grid.files) // SUPERSAMPLING
        self._corner = complex(spare_width // 2 * SUPERSAMPLING, self._margin)
        self._sprite = cache(self._draw_sprite)

    def centre(self, square: int) -> complex:
        rank, file = divmod(square, self._grid.files)
        return self._corner + self._square_size * complex(file + 0.5, self._grid.ranks - rank - 0.5)

    def along_path(self, miss: PageData, part: float) -> complex:
        """Return the point at this share of a ghost's curved path."""
        start = self.centre(miss["origin"])
        end = self.centre(miss["target"])
        return start + (end - start) * complex(part, 4 * part * (1 - part) * miss["bend"])

    def empty_board(self) -> Image.Image:
        picture = Image.new("RGB", self._size, _COLOUR_BY_NAME["night"])
        draw = ImageDraw.Draw(picture)
        font = _font("", self._margin * 11 // 20)
        to_margin = (self._square_size + self._margin) / 2

        def label(text: str, at: complex) -> None:
            draw.text((at.real, at.imag), text, _COLOUR_BY_NAME["muted"], font, "mm")

        for square in range(self._grid.squares):
            rank, file = divmod(square, self._grid.files)
            name = self._grid.name(square)
            self.tile(picture, square, rgba("light-square" if (rank + file) % 2 else "dark-square"))
            if rank == 0:
                label(name[0], self.centre(square) + 1j * to_margin)
            if file == 0:
                label(name[1:], self.centre(square) - to_margin)
        return picture

    def tile(self, picture: Image.Image, square: int, fill: tuple[int, ...], rim: str | None = None) -> None:
        corner = self.centre(square) - self._square_size * (0.5 + 0.5j)
        box = _pairs([corner, corner + (self._square_size - 1) * (1 + 1j)])
        ImageDraw.Draw(picture, "RGBA").rectangle(box, fill, rgba(rim) if rim else None, SUPERSAMPLING)

    def thread(self, picture: Image.Image, miss: PageData) -> None:
        """Paint the faint line that a ghost leaves behind."""
        points = _pairs([self.along_path(miss, step / 20) for step in range(21)])
        ImageDraw.Draw(picture, "RGBA").line(points, rgba(miss["reason"], 0.3 * miss["glow"]), SUPERSAMPLING)

    def piece(self, picture: Image.Image, symbol: str, at: complex) -> None:
        colour = "white" if symbol.isupper() else "black"
        self._paste(picture, self._sprite(symbol.lower(), rgba(f"{colour}-fill"), rgba(f"{colour}-line")), at)

    def wall(self, picture: Image.Image, square: int) -> None:
        self.tile(picture, square, rgba("night"))
        for brick in BRICKS:
            corners = [self.centre(square) + self._square_size * complex(x, y) / 100 for x, y in brick]
            ImageDraw.Draw(picture).polygon(_pairs(corners), _COLOUR_BY_NAME["wall"])

    def ghost(self, picture: Image.Image, miss: PageData, progress: float) -> None:
        """Paint a ghost and its arrow, when it has come `progress` of its way."""
        reason = miss["reason"]
        glow = round(miss["glow"] * (1 + progress) / 2, 1)
        length = abs(self.centre(miss["target"]) - self.centre(miss["origin"]))
        if length and (reach := progress - 0.45 * self._square_size / length) > 0:
            shaft = [self.along_path(miss, reach * step / 16) for step in range(17)]
            ahead = cmath.rect(self._square_size * 0.032, cmath.phase(shaft[-1] - shaft[-2]))
            left, right = ([p + side * ahead * i / 16 for i, p in enumerate(shaft)] for side in (1j, -1j))
            head = [shaft[-1] + ahead * corner for corner in (-1 + 2.6j, 5, -1 - 2.6j)]
            ImageDraw.Draw(picture, "RGBA").polygon(
                _pairs([*left, *head, *right[::-1]]), rgba(reason, 0.8 * glow)
            )
        at = self.along_path(miss, progress) + self._square_size * (0.08 - 0.06j)
        if progress == 1:  # A moving halo would take most of the file's size.
            self._paste(picture, _halo(self._square_size * 7 // 4, rgba(reason, 0.6 * glow)), at)
        letter = (miss["piece"] or "").lower()
        self._paste(picture, self._sprite(letter, rgba(reason, 0.45 * glow), rgba(reason, glow**0.5)), at)

    def false_memory(self, picture: Image.Image, square: int, symbol: str) -> None:
        """Fade what is really on a square, and paint what the dreamer remembers there in a frame."""
        light = sum(divmod(square, self._grid.files)) % 2
        self.tile(picture, square, rgba("light-square" if light else "dark-square", 2 / 3), "empty_origin")
        if symbol.isalpha():
            fill = rgba("white-fill" if symbol.isupper() else "black-fill", 0.5)
            self._paste(
                picture, self._sprite(symbol.lower(), fill, rgba("empty_origin")), self.centre(square)
            )

    def caption(self, picture: Image.Image, text: str, colour: str) -> None:
        """Write a sentence under the board. Its clause about a false memory gets a line of its own."""
        lines = text.replace("; ", ";\n").splitlines()
        size = self._margin * 4 // 5
        length = max(map(_font("Italic", size).getlength, lines))
        if length > (room := self._size[0] - self._margin):
            size = int(size * room / length)
        at = self._size[0] / 2, self._size[1] - 1.15 * self._margin
        ImageDraw.Draw(picture).text(
            at, "\n".join(lines), _COLOUR_BY_NAME[colour], _font("Italic", size), "mm", align="center"
        )

    def _paste(self, picture: Image.Image, sprite: Image.Image, at: complex) -> None:
        picture.paste(sprite, (round(at.real - sprite.width / 2), round(at.imag - sprite.height / 2)), sprite)

    def _draw_sprite(self, letter: str, fill: tuple[int, ...], line: tuple[int, ...]) -> Image.Image:
        sprite = Image.new("RGBA", (self._square_size, self._square_size))
        scale = self._square_size / 100
        draw = ImageDraw.Draw(sprite)
        width = max(SUPERSAMPLING - 1, round(1.8 * scale))
        if not letter:  # The ghost comes from a square where nothing ever stood.
            draw.circle((50 * scale, 50 * scale), 15 * scale, fill, line, width)
            return sprite
        glyph = self._glyphs[letter]
        for points in [*glyph.parts, *glyph.lines]:
            placed = [((x + 50) * scale, (y + 2) * scale) for x, y in points]
            if points in glyph.parts:
                draw.polygon(placed, fill)
                placed += placed[:2]
            draw.line(placed, line, width, "curve")
        draw.text(
            (50 * scale, (LETTER_HEIGHT + 2) * scale), glyph.letter, line, _font("Bol", int(34 * scale)), "mm"
        )
        return sprite
