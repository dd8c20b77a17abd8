"""Saves a dreamer's game against itself as an animated GIF."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from daydream.model.dreamer import Dreamer
from daydream.model.sampling_options import SamplingOptions
from daydream.reports.drawing.canvas import SUPERSAMPLING, Canvas, rgba
from daydream.reports.drawing.palette import REASON_COLOURS
from daydream.reports.serializer import GameSerializer, PageData
from daydream.reports.solo_games import play_alone
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic
from daydream.util.progress import Progress

Frame = tuple[Image.Image, int]  # A picture, and its time on screen in milliseconds.

_GHOST_PROGRESS_BY_FRAME = (0.3, 0.6, 0.82, 0.95, 1)
_STEP_MS = 80
_GHOSTS_MS = 1500
_MOVE_MS = 550
_END_MS = 2500


def write_animation(
    dreamer: Dreamer, moves: Sequence[str], options: SamplingOptions, plies: int, width: int, out: Path
) -> None:
    """Animate up to `plies` plies that follow `moves`."""
    serializer = GameSerializer(dreamer.rules, moves)
    if serializer.game.outcome():
        raise DaydreamError("The game is over after those moves, so there is nothing to animate. Give fewer.")
    canvas = Canvas(dreamer.rules, width)
    palette = _palette()
    backdrop = canvas.empty_board()
    board_before = serializer.game.board
    previous_ply = None
    pictures = []
    durations = []
    with Progress("Drawing", plies, "plies") as progress:
        for ply in play_alone(dreamer, serializer, options, plies):
            board_after = serializer.game.board
            for picture, duration in _frames(canvas, backdrop, board_before, board_after, ply, previous_ply):
                reduced = picture.reduce(SUPERSAMPLING)
                pictures.append(reduced.quantize(palette=palette, dither=Image.Dither.NONE))
                durations.append(duration)
            board_before = board_after
            previous_ply = ply
            progress.update()
    durations[-1] = _END_MS
    with atomic(out) as scratch:
        pictures[0].save(
            scratch, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0
        )


def _frames(
    canvas: Canvas,
    backdrop: Image.Image,
    before: str,
    after: str,
    ply: PageData,
    previous_ply: PageData | None,
) -> Iterator[Frame]:
    """Yield the frames of one ply. Its ghosts drift in, and then its move is made."""
    if ply["misses"] or previous_ply is None:
        still = _position(canvas, backdrop, before, previous_ply)
        yield still.copy(), _STEP_MS if previous_ply else _MOVE_MS
        if ply["misses"]:
            yield from _ghost_frames(canvas, backdrop, still, ply["misses"])

    origin = ply["origin"]
    target = ply["target"]
    in_flight = _position(canvas, backdrop, f"{before[:origin]}.{before[origin + 1 :]}", None)
    canvas.piece(in_flight, before[origin], 0.3 * canvas.centre(origin) + 0.7 * canvas.centre(target))
    yield in_flight, _STEP_MS // 2

    landed = _position(canvas, backdrop, after, ply)
    canvas.caption(landed, ply["move"] + (", forced by chance" if ply["forced"] else ""), _colour(ply))
    yield landed, _MOVE_MS


def _ghost_frames(
    canvas: Canvas, backdrop: Image.Image, still: Image.Image, misses: list[PageData]
) -> Iterator[Frame]:
    """Yield the frames in which a turn's ghosts drift in. Their threads are then painted on `backdrop`."""
    likeliest = max(misses, key=lambda miss: miss["probability"])
    canvas.caption(still, likeliest["sentence"], likeliest["reason"])
    ghosts = [miss for miss in misses if miss["origin"] is not None]
    false_memories = {memory["square"]: memory["symbol"] for miss in ghosts for memory in miss["memories"]}
    for square, symbol in false_memories.items():
        canvas.false_memory(still, square, symbol)
    for progress in _GHOST_PROGRESS_BY_FRAME:
        picture = still.copy()
        for miss in ghosts:
            canvas.ghost(picture, miss, progress)
        yield picture, _STEP_MS if progress < 1 else _GHOSTS_MS
    for miss in ghosts:
        canvas.thread(backdrop, miss)


def _colour(ply: PageData) -> str:
    return "forced" if ply["forced"] else "lucid"


def _position(canvas: Canvas, backdrop: Image.Image, board: str, last_ply: PageData | None) -> Image.Image:
    picture = backdrop.copy()
    if last_ply:
        colour = _colour(last_ply)
        canvas.tile(picture, last_ply["origin"], rgba(colour, 1 / 6))
        canvas.tile(picture, last_ply["target"], rgba(colour, 1 / 6), colour)
    for square, symbol in enumerate(board):
        if symbol.isalpha():
            canvas.piece(picture, symbol, canvas.centre(square))
        elif symbol == "*":
            canvas.wall(picture, square)
    return picture


def _palette() -> Image.Image:
    """Return one palette for all frames, so that a frame need store only what changed.

    It has each colour at several opacities, over each background that the colour is painted on.
    """
    lights = [*REASON_COLOURS, "lucid", "forced"]
    colours = {rgba("wall")[:3]}
    for name in [*lights, "white-fill", "black-fill", "black-line"]:
        colours |= _blends(name, "light-square", 6) | _blends(name, "dark-square", 6)
    for name in [*lights, "muted"]:
        colours |= _blends(name, "night", 3)
    for name in lights:
        colours |= _blends(name, "white-fill", 2)
    palette = Image.new("P", (1, 1))
    palette.putpalette([channel for colour in sorted(colours) for channel in colour])
    return palette


def _blends(name: str, background: str, steps: int) -> set[tuple[int, ...]]:
    channels = list(zip(rgba(name)[:3], rgba(background)[:3], strict=True))
    return {
        tuple(round(under + (over - under) * step / steps) for over, under in channels)
        for step in range(steps + 1)
    }
