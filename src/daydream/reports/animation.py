"""A dreamer's game against itself, as an animated GIF."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from daydream.model.dreamer import Dreamer
from daydream.model.sampling_options import SamplingOptions
from daydream.reports.drawing.canvas import ENLARGED, Canvas, ink
from daydream.reports.drawing.palette import REASON_COLOURS
from daydream.reports.scenes import GameSerializer, Scene
from daydream.reports.solo_games import play_alone
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic
from daydream.util.progress import Progress

Frame = tuple[Image.Image, int]  # with its time on screen, in milliseconds
_DRIFT = (0.3, 0.6, 0.82, 0.95, 1)
_STEP_MS, _GHOSTS_MS, _MOVE_MS, _END_MS = 80, 1500, 550, 2500


def write_animation(
    dreamer: Dreamer, moves: Sequence[str], knobs: SamplingOptions, plies: int, width: int, out: Path
) -> None:
    """Animate up to `plies` plies that follow `moves`."""
    narrator, palette = GameSerializer(dreamer.rules, moves), _palette()
    if narrator.game.outcome():
        raise DaydreamError("The game is over after those moves, so there is nothing to animate. Give fewer.")
    canvas = Canvas(dreamer.rules, width)
    backdrop, before = canvas.empty_board(), narrator.game.board
    pictures, times, last = [], [], None
    with Progress("Drawing", plies, "plies") as bar:
        for ply in play_alone(dreamer, narrator, knobs, plies):
            for picture, time in _frames(canvas, backdrop, before, narrator.game.board, ply, last):
                pictures.append(picture.reduce(ENLARGED).quantize(palette=palette, dither=Image.Dither.NONE))
                times.append(time)
            before, last = narrator.game.board, ply
            bar.update()
    with atomic(out) as scratch:
        times[-1] = _END_MS
        pictures[0].save(scratch, "GIF", save_all=True, append_images=pictures[1:], duration=times, loop=0)


def _frames(
    canvas: Canvas, backdrop: Image.Image, before: str, after: str, ply: Scene, last: Scene | None
) -> Iterator[Frame]:
    """The ghosts drift in, then the move is made. Their threads stay on `backdrop`."""
    if ply["misses"] or last is None:
        still = _position(canvas, backdrop, before, last)
        yield still.copy(), _STEP_MS if last else _MOVE_MS
    if ply["misses"]:
        likeliest = max(ply["misses"], key=lambda miss: miss["probability"])
        canvas.caption(still, likeliest["sentence"], likeliest["reason"])
        ghosts = [miss for miss in ply["misses"] if miss["origin"] is not None]
        for square, symbol in {
            each["square"]: each["symbol"] for miss in ghosts for each in miss["memories"]
        }.items():
            canvas.false_memory(still, square, symbol)
        for part in _DRIFT:
            picture = still.copy()
            for miss in ghosts:
                canvas.ghost(picture, miss, part)
            yield picture, _STEP_MS if part < 1 else _GHOSTS_MS
        for miss in ghosts:
            canvas.thread(backdrop, miss)
    origin, target = ply["origin"], ply["target"]
    lifted = _position(canvas, backdrop, f"{before[:origin]}.{before[origin + 1 :]}", None)
    canvas.piece(lifted, before[origin], 0.3 * canvas.centre(origin) + 0.7 * canvas.centre(target))
    yield lifted, _STEP_MS // 2
    landed = _position(canvas, backdrop, after, ply)
    canvas.caption(landed, ply["move"] + (", forced by chance" if ply["forced"] else ""), _colour(ply))
    yield landed, _MOVE_MS


def _colour(ply: Scene) -> str:
    return "forced" if ply["forced"] else "lucid"


def _position(canvas: Canvas, backdrop: Image.Image, board: str, last: Scene | None) -> Image.Image:
    picture = backdrop.copy()
    if last:
        canvas.tile(picture, last["origin"], ink(_colour(last), 1 / 6))
        canvas.tile(picture, last["target"], ink(_colour(last), 1 / 6), _colour(last))
    for square, symbol in enumerate(board):
        if symbol.isalpha():
            canvas.piece(picture, symbol, canvas.centre(square))
        elif symbol == "*":
            canvas.wall(picture, square)
    return picture


def _palette() -> Image.Image:
    """Each ink at several strengths over each ground. With one palette, a frame stores only what changed."""
    lights = [*REASON_COLOURS, "lucid", "forced"]
    solids = ["white-fill", "black-fill", "black-line"]
    blends = [(name, ground, 6) for name in lights + solids for ground in ("light-square", "dark-square")]
    blends += [(name, "night", 3) for name in [*lights, "muted"]] + [
        (name, "white-fill", 2) for name in lights
    ]
    colours = {
        tuple(
            round(under + (over - under) * step / steps)
            for over, under in zip(ink(name)[:3], ink(ground)[:3], strict=True)
        )
        for name, ground, steps in blends
        for step in range(steps + 1)
    }
    colours.add(ink("wall")[:3])
    palette = Image.new("P", (1, 1))
    palette.putpalette([channel for colour in sorted(colours) for channel in colour])
    return palette
