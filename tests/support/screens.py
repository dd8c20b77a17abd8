"""The screens that the pages are tested on, and what a person does on them."""

import io
from functools import cache

import chess.pgn
import pytest
from PIL import Image
from playwright.sync_api import expect

import daydream
from daydream.evaluation.turns import Attempt, Turn
from daydream.model.sampling_options import SamplingOptions
from daydream.play.dreamer_session import DreamerReplyRequest, DreamerSession
from daydream.play.session import with_position

shipped = cache(daydream.load)


def screen(width, height, touch=False):
    return {"viewport": {"width": width, "height": height}, "has_touch": touch}


def on(*screens):
    ids = ["{width}x{height}".format(**each["viewport"]) for each in screens]
    return pytest.mark.parametrize("size", screens, ids=ids)


PHONE = screen(390, 720, touch=True)
SIDEWAYS = screen(844, 390, touch=True)
LAPTOP = screen(1366, 650)
on_phone_and_laptop = on(PHONE, LAPTOP)


def session_of(model, name=None, **options):
    return DreamerSession(shipped(model), name or model, SamplingOptions(1, **options))


class Scripted(DreamerSession):
    """Its turns are given by ply, each as its near-misses and then its move. A "!" marks a forced move."""

    def __init__(self, turns):
        super().__init__(shipped("regular"), "scripted", SamplingOptions(1))
        self.turns = turns

    def reply(self, body):
        moves = DreamerReplyRequest.model_validate_json(body).moves
        *misses, move = self.turns[len(moves)].split()
        attempts = [Attempt(miss, False, 0.1) for miss in misses]
        forced = move.endswith("!")
        if not forced:
            attempts.append(Attempt(move, True, 0.5))
        serializer = self._unfinished_game(moves)
        return with_position(
            serializer.play(Turn(len(moves), attempts, move.removesuffix("!"), forced)), serializer
        )


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def centre(page, square):
    return middle(page.locator(f"#real [data-square={square}]"))


def ghost_centre(page, move):
    return middle(page.locator(f"#real .ghost[data-move={move}] > g > circle"))


def press(page, at):
    """A tap or a click, as the screen has it, on a square or a point."""
    touch = page.evaluate("navigator.maxTouchPoints > 0")
    (page.touchscreen.tap if touch else page.mouse.click)(*(centre(page, at) if isinstance(at, str) else at))


def drag(page, move):
    page.mouse.move(*centre(page, move[:2]))
    page.mouse.down()
    page.mouse.move(*centre(page, move[2:]), steps=3)
    page.mouse.up()


def saved_games(page, button="#pgn"):
    """Press a button that downloads PGN, and read the games in the file."""
    with page.expect_download() as download:
        page.click(button)
    text = io.StringIO(download.value.path().read_text())
    return list(iter(lambda: chess.pgn.read_game(text), None))


def type_move(page, text):
    page.fill("#typed input", text)
    page.keyboard.press("Enter")


def hurry(page, until):
    """Run the page's clock fast, until its status has these words."""
    for _ in range(1000):
        if until in page.text_content("#status"):
            return
        page.clock.run_for(700)
    pytest.fail(f"the page is stuck at: {page.text_content('#status')}")


def play(page, *moves, until="Your move"):
    """Make each move by two presses, and wait for the reply to the last."""
    for move in moves:
        hurry(page, "move")
        plies = len(listed(page))
        press(page, move[:2])
        press(page, move[2:])
        expect(page.locator("#moves button").nth(plies)).to_be_attached()
    hurry(page, until)


def listed(page):
    return page.locator("#moves button").all_text_contents()


def attributes(page, selector, name):
    return page.eval_on_selector_all(selector, "(all, name) => all.map(one => one.dataset[name])", name)


def drawn(page, board="real"):
    return set(attributes(page, f"#{board} [data-piece]", "piece"))


def ghosts(page, board="real"):
    return attributes(page, f"#{board} .ghost", "move")


def pieces(page, board):
    return {
        symbol + name for symbol, name in zip(board, page.setup["squares"], strict=True) if symbol.isalpha()
    }


def in_view(page, *selectors):
    """Each is whole on the screen, and no panel cuts it off."""
    for selector in selectors:
        expect(page.locator(selector).first).to_be_in_viewport(ratio=0.99)


def height(page, selector):
    return page.locator(selector).bounding_box()["height"]


def picture_of(page):
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def colour_on(page, picture, square, right, down):
    """The colour in a picture of the page at an offset from a square's centre, in hundredths of a square."""
    box = page.locator(f"#real [data-square={square}]").bounding_box()
    scale = picture.width / page.viewport_size["width"]
    x = box["x"] + box["width"] * (0.5 + right / 100)
    y = box["y"] + box["height"] * (0.5 + down / 100)
    return picture.getpixel((x * scale, y * scale))
