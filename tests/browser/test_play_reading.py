"""The play page can be read: what it says first, its colours by measure, and its rules."""

import math
from pathlib import Path

import pytest
from playwright.sync_api import expect

from daydream.cli.play import _gate_beside
from daydream.model.sampling_options import SamplingOptions
from daydream.play.dreamer_session import DreamerSession
from daydream.play.engine_session import EngineSession
from daydream.reports.rule_words import rule_of, unusual_piece_moves
from daydream.settings import EngineSettings

from support.screens import (
    LAPTOP,
    Scripted,
    colour_on,
    hurry,
    in_view,
    on_phone_and_laptop,
    picture_of,
    play,
    press,
    session_of,
    shipped,
)

LICHESS_SQUARES = {"light": (0xF0, 0xD9, 0xB5), "dark": (0xB5, 0x88, 0x63)}
LICHESS_LAST_MOVE = (155, 199, 0)
LICHESS_LAST_MOVE_OPACITY = 0.41
# What a square gains against black it loses against white, so only an exact copy could match both.
TOLERANCE = 0.98
BLACK = (0, 0, 0)
WHITE = (255, 255, 255)
SHARP = LAPTOP | {"device_scale_factor": 2}
BESIDE_THE_PIECE = (-38, -25)  # in hundredths of a square, from its centre
FOOT = (0, 36)
OUTLINE_UNDER_THE_FOOT = (0, 40)


def linear(colour):
    return [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (c / 255 for c in colour)]


def luminance(colour):
    red, green, blue = linear(colour)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(first, second):
    """The contrast ratio of WCAG 2, from 1 to 21."""
    darker, lighter = sorted([luminance(first), luminance(second)])
    return (lighter + 0.05) / (darker + 0.05)


def lab(colour):
    """The colour in CIELAB, where the distance between two colours is how different they look."""
    red, green, blue = linear(colour)
    x = math.cbrt((0.4124 * red + 0.3576 * green + 0.1805 * blue) / 0.9505)
    y = math.cbrt(luminance(colour))
    z = math.cbrt((0.0193 * red + 0.1192 * green + 0.9505 * blue) / 1.089)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def test_the_pieces_stand_out_as_much_as_on_lichess(serve, visit):
    page = visit(serve(Scripted({})).url, **SHARP)
    picture = picture_of(page)
    squares = {}
    for shade, black_square, white_square in [("light", "a8", "h1"), ("dark", "h8", "a1")]:
        ours = squares[shade] = colour_on(page, picture, black_square, *BESIDE_THE_PIECE)
        for square, part, on_lichess in [
            (black_square, FOOT, BLACK),
            (white_square, FOOT, WHITE),
            (white_square, OUTLINE_UNDER_THE_FOOT, BLACK),
        ]:
            measured = contrast(colour_on(page, picture, square, *part), ours)
            assert measured >= TOLERANCE * contrast(on_lichess, LICHESS_SQUARES[shade]), (square, part)
    assert contrast(*squares.values()) >= contrast(*LICHESS_SQUARES.values())


@pytest.mark.parametrize("mover", ["person", "model", "forced"])
def test_the_last_move_stands_out_as_much_as_on_lichess(serve, visit, mover):
    page = visit(serve(Scripted({1: "a8a5 e7e6!" if mover == "forced" else "e7e6"})).url, **SHARP)
    before = picture_of(page)
    play(page, "e2e3")
    marked = {"dark": "e7", "light": "e6"}
    if mover == "person":
        page.click("#back")
        marked = {"light": "e2", "dark": "e3"}
    after = picture_of(page)
    for shade, square in marked.items():
        plain, ours = (colour_on(page, picture, square, *BESIDE_THE_PIECE) for picture in (before, after))
        theirs = [
            under + LICHESS_LAST_MOVE_OPACITY * (over - under)
            for under, over in zip(LICHESS_SQUARES[shade], LICHESS_LAST_MOVE, strict=True)
        ]
        assert math.dist(lab(plain), lab(ours)) >= math.dist(lab(LICHESS_SQUARES[shade]), lab(theirs))


@on_phone_and_laptop
def test_it_opens_with_what_the_model_is_how_good_and_where_it_is_weakest(serve, visit, size):
    gate = _gate_beside(Path("regular"))
    page = visit(serve(DreamerSession(shipped("regular"), "regular", SamplingOptions(1), gate)).url, **size)
    weakest = min((band for band in gate.by_ply if band.moves >= 200), key=lambda b: b.legal / b.moves)
    lead = page.inner_text(".lead")
    assert "never sees the board" in lead
    assert f"{gate.legal_move_rate.rate:.2%} of its first attempts were legal" in lead
    assert f"weakest at moves {weakest.first_ply // 2 + 1}–" in lead
    assert "illegal attempt, or near-miss, is drawn as a dim ghost" in lead
    in_view(page, ".lead", "#real .board", "#undo")


def test_the_gate_of_other_weights_or_a_damaged_one_is_not_quoted(tmp_path):
    session = DreamerSession(shipped("micro"), "micro", SamplingOptions(1), _gate_beside(Path("regular")))
    assert "No test results were found" in session.page()
    shipped("micro").save(tmp_path / "model")
    (tmp_path / "gate.json").write_text("{")
    assert _gate_beside(tmp_path) is None


@on_phone_and_laptop
def test_grands_pieces_are_named_with_their_moves(serve, visit, size):
    page = visit(serve(session_of("grand")).url, **size)
    expect(page.locator("#rules dd")).to_have_text(
        [
            "The archbishop (A) moves like a bishop or like a knight.",
            "The chancellor (C) moves like a rook or like a knight.",
        ]
    )
    in_view(page, "#rules dd")
    play(page, "a3a4")
    expect(page.locator("#legend .rules")).to_contain_text("There is no castling")
    page.click("#back")
    press(page, "d9")
    expect(page.locator("#status")).to_contain_text("The chancellor moves like a rook or like a knight")


@pytest.mark.parametrize(
    ("betza", "words"),
    [
        ("mNcB", "moves without capturing like a knight, and captures like a bishop"),
        ("NN", "moves by a leap of 2 squares one way and 1 the other, made any number of times in a line"),
        ("WfF", "moves one square along a rank or a file or one square diagonally forwards"),
        (
            "R3D",
            "moves by a leap of 2 squares along a rank or a file or up to 3 squares along a rank or a file",
        ),
        ("gQ", "moves along a queen’s lines, over the first piece in its way, to the square just beyond"),
    ],
)
def test_an_invented_piece_is_put_into_words(written_rules, betza, words):
    start = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RZBQKBNR w KQkq - 0 1"
    rules = written_rules(f"[mine:chess]\ncustomPiece1 = z:{betza}\nstartFen = {start}\n")
    assert unusual_piece_moves(rules) == {"z": words}


def test_a_rule_set_with_no_wording_has_its_changes_listed(written_rules, rules_of):
    assert "sets nMoveRule = 20" in rule_of(written_rules("[mine:chess]\nnMoveRule = 20\n"))
    assert rule_of(rules_of("chess")) is None


@on_phone_and_laptop
def test_axe_finds_nothing_serious(serve, visit, accessibility, rules_of, size):
    page = visit(serve(session_of("grand", forgetting=1, dreaminess=1)).url, **size)
    assert accessibility(page) == []
    play(page, "a3a4")
    assert accessibility(page) == []
    for button in ("#edit", "#manage"):
        page.click(button)
        assert accessibility(page) == []
    page = visit(serve(EngineSession(rules_of("with-zebra"), EngineSettings(), 1)).url, **size)
    hurry(page, "Your move")
    assert accessibility(page) == []
