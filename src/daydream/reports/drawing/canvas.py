"""The pages' board, painted with Pillow. Points are complex numbers, in pixels of the enlarged picture."""

import cmath
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageColor, ImageDraw, ImageFont

from daydream.game.rules import Rules
from daydream.reports.drawing.glyphs import BRICKS, LETTER_HEIGHT, army
from daydream.reports.drawing.palette import COLOURS, REASON_COLOURS
from daydream.reports.scenes import Scene

ENLARGED = 3  # Pillow draws hard edges, so everything is drawn large and then reduced
_INKS = COLOURS | REASON_COLOURS


def ink(name: str, opacity: float = 1) -> tuple[int, ...]:
    return (*ImageColor.getrgb(_INKS[name]), round(255 * opacity))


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
    def __init__(self, rules: Rules, width: int) -> None:
        self._grid, self._glyphs = rules.grid, army(rules)
        self._margin = ENLARGED * (width // 22)
        self._side = ENLARGED * ((width - 2 * (width // 22)) // rules.grid.files)
        self._size = ENLARGED * width, self._side * rules.grid.ranks + 4 * self._margin
        self._corner = complex(
            (self._size[0] - self._side * rules.grid.files) // ENLARGED // 2 * ENLARGED, self._margin
        )
        self._sprite = cache(self._draw_sprite)

    def centre(self, square: int) -> complex:
        rank, file = divmod(square, self._grid.files)
        return self._corner + self._side * complex(file + 0.5, self._grid.ranks - rank - 0.5)

    def bow(self, miss: Scene, part: float) -> complex:
        """The point that far along a ghost's path."""
        start, end = self.centre(miss["origin"]), self.centre(miss["target"])
        return start + (end - start) * complex(part, 4 * part * (1 - part) * miss["bend"])

    def empty_board(self) -> Image.Image:
        picture = Image.new("RGB", self._size, _INKS["night"])
        draw, font = ImageDraw.Draw(picture), _font("", self._margin * 11 // 20)
        beyond = (self._side + self._margin) / 2
        for square in range(self._grid.squares):
            (rank, file), name = divmod(square, self._grid.files), self._grid.name(square)
            self.tile(picture, square, ink("light-square" if (rank + file) % 2 else "dark-square"))
            for wanted, text, away in ((rank == 0, name[0], 1j * beyond), (file == 0, name[1:], -beyond)):
                if wanted:
                    draw.text(_pairs([self.centre(square) + away])[0], text, _INKS["muted"], font, "mm")
        return picture

    def tile(self, picture: Image.Image, square: int, fill: tuple[int, ...], rim: str | None = None) -> None:
        corner = self.centre(square) - self._side * (0.5 + 0.5j)
        box = _pairs([corner, corner + (self._side - 1) * (1 + 1j)])
        ImageDraw.Draw(picture, "RGBA").rectangle(box, fill, ink(rim) if rim else None, ENLARGED)

    def thread(self, picture: Image.Image, miss: Scene) -> None:
        """What a ghost leaves behind."""
        points = _pairs([self.bow(miss, step / 20) for step in range(21)])
        ImageDraw.Draw(picture, "RGBA").line(points, ink(miss["reason"], 0.3 * miss["glow"]), ENLARGED)

    def piece(self, picture: Image.Image, symbol: str, at: complex) -> None:
        colour = "white" if symbol.isupper() else "black"
        self._paste(picture, self._sprite(symbol.lower(), ink(f"{colour}-fill"), ink(f"{colour}-line")), at)

    def wall(self, picture: Image.Image, square: int) -> None:
        self.tile(picture, square, ink("night"))
        for brick in BRICKS:
            corners = [self.centre(square) + self._side * complex(x, y) / 100 for x, y in brick]
            ImageDraw.Draw(picture).polygon(_pairs(corners), _INKS["wall"])

    def ghost(self, picture: Image.Image, miss: Scene, progress: float) -> None:
        reason, glow = miss["reason"], round(miss["glow"] * (1 + progress) / 2, 1)
        length = abs(self.centre(miss["target"]) - self.centre(miss["origin"]))
        if length and (reach := progress - 0.45 * self._side / length) > 0:
            shaft = [self.bow(miss, reach * step / 16) for step in range(17)]
            ahead = cmath.rect(self._side * 0.032, cmath.phase(shaft[-1] - shaft[-2]))
            left, right = ([p + side * ahead * i / 16 for i, p in enumerate(shaft)] for side in (1j, -1j))
            head = [shaft[-1] + ahead * corner for corner in (-1 + 2.6j, 5, -1 - 2.6j)]
            ImageDraw.Draw(picture, "RGBA").polygon(
                _pairs([*left, *head, *right[::-1]]), ink(reason, 0.8 * glow)
            )
        at = self.bow(miss, progress) + self._side * (0.08 - 0.06j)
        if progress == 1:  # a halo on the move would cost most of the file's size
            self._paste(picture, _halo(self._side * 7 // 4, ink(reason, 0.6 * glow)), at)
        letter = (miss["piece"] or "").lower()
        self._paste(picture, self._sprite(letter, ink(reason, 0.45 * glow), ink(reason, glow**0.5)), at)

    def false_memory(self, picture: Image.Image, square: int, symbol: str) -> None:
        """What is really there fades, and what the dreamer remembers stands in a frame."""
        light = sum(divmod(square, self._grid.files)) % 2
        self.tile(picture, square, ink("light-square" if light else "dark-square", 2 / 3), "empty_origin")
        if symbol.isalpha():
            fill = ink("white-fill" if symbol.isupper() else "black-fill", 0.5)
            self._paste(picture, self._sprite(symbol.lower(), fill, ink("empty_origin")), self.centre(square))

    def caption(self, picture: Image.Image, text: str, colour: str) -> None:
        """A false memory gets a line of its own."""
        lines = text.replace("; ", ";\n").splitlines()
        size = self._margin * 4 // 5
        length = max(map(_font("Italic", size).getlength, lines))
        if length > (room := self._size[0] - self._margin):
            size = int(size * room / length)
        at = self._size[0] / 2, self._size[1] - 1.15 * self._margin
        ImageDraw.Draw(picture).text(
            at, "\n".join(lines), _INKS[colour], _font("Italic", size), "mm", align="center"
        )

    def _paste(self, picture: Image.Image, sprite: Image.Image, at: complex) -> None:
        picture.paste(sprite, (round(at.real - sprite.width / 2), round(at.imag - sprite.height / 2)), sprite)

    def _draw_sprite(self, letter: str, fill: tuple[int, ...], line: tuple[int, ...]) -> Image.Image:
        sprite, scale = Image.new("RGBA", (self._side, self._side)), self._side / 100
        draw, width = ImageDraw.Draw(sprite), max(ENLARGED - 1, round(1.8 * scale))
        if not letter:  # a ghost from a square where nothing ever stood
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
