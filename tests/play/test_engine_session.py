"""Playing a rule set with no model, in a real browser."""

from functools import cache

import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from daydream.game.games import new_game
from daydream.game.variants.definitions import Definition
from daydream.game.variants.verification import verify
from daydream.model.dreamer import Dreamer
from daydream.model.sampling_options import SamplingOptions
from daydream.model.tokenizers import build_tokenizer
from daydream.play.engine_session import EngineSession
from daydream.reports.drawing.animation import write_animation
from daydream.reports.drawing.canvas import SUPERSAMPLING, Canvas
from daydream.reports.drawing.palette import COLOURS
from daydream.reports.pages.dream import draw_page
from daydream.settings import EngineSettings, HarnessSettings, PageSettings

from support.screens import (
    LAPTOP,
    PHONE,
    SIDEWAYS,
    attributes,
    drawn,
    hurry,
    in_view,
    listed,
    on,
    on_phone_and_laptop,
    play,
    press,
    type_move,
)

WALLED = "rnbqkbnr/pppppppp/8/1*4*1/3*4/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
WALLS = {"b5", "g5", "d4"}


@cache
def variant(base, **options):
    return verify(Definition(name=f"my-{base}" if options else base, base=base, options=options))


@pytest.fixture
def sit(serve, visit):
    def open_rules(rules, side="both", **size):
        page = visit(serve(EngineSession(rules, EngineSettings(), 1)).url, **size)
        page.click(f"[value={side}]")
        return page

    return open_rules


@on(PHONE, SIDEWAYS, LAPTOP)
def test_an_invented_piece_has_a_name_and_shows_its_moves_and_the_engine_replies(sit, rules_of, size):
    rules = rules_of("with-zebra")
    page = sit(rules, "white", **size)
    hurry(page, "Your move")
    expect(page.locator("#rules dd")).to_have_text(
        "The zebra (Z) moves by a leap of 3 squares one way and 2 the other, "
        "and moves without capturing one square along a rank or a file."
    )
    in_view(page, "#real .board", "#status", "#rules h2", "#undo")
    press(page, "b1")
    assert set(attributes(page, "#real .reachable", "target")) == {"d4", "e3"}
    expect(page.locator("#status")).to_contain_text("The zebra moves by a leap")
    with page.expect_request("**/api/reply") as asked:
        press(page, "d4")
    expect(page.locator("#moves button")).to_have_count(2)
    assert (listed(page)[0], asked.value.post_data_json["level"]) == ("Zd4", 3)
    assert asked.value.response().json()["ply"]["move"] in new_game(rules).extend(["b1d4"]).legal


def test_the_strongest_level_takes_a_mate(sit):
    page = sit(
        variant("chess", startFen="rnbqkbnr/pppp1ppp/8/4p3/8/5P2/PPPPP1PP/RNBQKBNR w KQkq - 0 1"), "white"
    )
    page.locator("#level").fill("8")
    play(page, "g2g4", until="Black wins by checkmate")
    assert listed(page)[1] == "Qh4#"


def test_a_rule_that_the_engine_lacks_is_played_by_our_own_search(sit, rules_of):
    page = sit(rules_of("self-capture"), "white")
    play(page, "d1d2", until="")  # The reply may come before "It thinks" is seen.
    expect(page.locator("#moves button")).to_have_count(2, timeout=180_000)  # it may have to be compiled
    assert listed(page)[0] == "Qxd2"


@on_phone_and_laptop
def test_two_people_castle_by_putting_the_king_on_its_rook(sit, size):
    page = sit(variant("chess", startFen="r2k3r/pppppppp/8/8/8/8/PPPPPPPP/R2K3R w KQkq - 0 1"), **size)
    play(page, "d1a1", until="Black to move")
    play(page, "d8c8", until="White to move")
    assert listed(page) == ["O-O-O", "Kc8"]
    assert {"Kc1", "Rd1", "kc8", "ra8"} <= drawn(page)
    page.click("#undo")
    type_move(page, "O-O-O")
    expect(page.locator("[data-piece=rd8]")).to_have_count(1)


SHUFFLE = "g1f3 g8f6 f3g1 f6g8 " * 2
STALEMATE = "7k/8/6K1/8/8/8/8/5Q2 w - - 0 1"


@pytest.mark.parametrize(
    ("base", "options", "moves", "words"),
    [
        ("chess", {}, SHUFFLE, "Drawn by repetition"),
        ("chess", {"nFoldValue": "win"}, SHUFFLE, "White wins: that is how my-chess scores repetition"),
        ("armageddon", {}, SHUFFLE, "Black wins: that is how armageddon scores repetition"),
        ("chess", {"nMoveRule": "2"}, "g1f3 g8f6 b1c3 b8c6", "Drawn by the move limit"),
        ("chess", {"startFen": STALEMATE}, "f1f7", "Drawn by stalemate"),
        (
            "chess",
            {"startFen": STALEMATE, "stalemateValue": "loss"},
            "f1f7",
            "White wins: that is how my-chess scores stalemate",
        ),
        (
            "kingofthehill",
            {},
            "e2e3 a7a6 e1e2 a6a5 e2d3 a5a4 d3d4",
            "White wins: White’s king has reached d4",
        ),
        (
            "3check",
            {},
            "e2e4 e7e5 f1c4 a7a6 c4f7 e8f7 d1h5 f7e7 h5e5",
            "White wins: White has given 3 checks",
        ),
        ("atomic", {}, "g1f3 a7a6 f3e5 a6a5 e5f7", "White wins: Black’s king was blown up"),
        (
            "antichess",
            {"startFen": "7r/8/8/8/8/8/8/R7 w - - 0 1"},
            "a1h1 h8h1",
            "White wins: White has no pieces left",
        ),
        (
            "horde",
            {"startFen": "k6r/8/8/8/8/8/7P/8 w - - 0 1"},
            "h2h3 h8h3",
            "Black wins: White has no pieces left",
        ),
        (
            "racingkings",
            {"startFen": "8/7K/8/8/8/8/k7/8 w - - 0 1"},
            "h7h8",
            "White wins: White’s king has reached h8",
        ),
    ],
)
def test_an_ending_is_worded_as_its_rule_set_has_it(sit, base, options, moves, words):
    page = sit(variant(base, **options))
    play(page, *moves.split(), until="New game")
    assert page.text_content("#status p") == words


@on_phone_and_laptop
def test_the_hill_is_marked_and_its_rule_is_stated(sit, size):
    page = sit(variant("kingofthehill"), **size)
    assert set(attributes(page, "#real [data-goal]", "goal")) == {"d4", "e4", "d5", "e5"}
    expect(page.locator("#rules")).to_contain_text("wins by moving their king to")
    in_view(page, "#rules p")


def test_an_explosion_is_marked_on_every_square_that_lost_a_piece(sit):
    page = sit(variant("atomic"))
    expect(page.locator("#rules")).to_contain_text("A capture causes an explosion")
    play(page, "g1f3", "a7a6", "f3g5", "a6a5", until="White to move")
    assert attributes(page, "#real [data-blast]", "blast") == []
    play(page, "g5h7", until="Black to move")
    assert set(attributes(page, "#real [data-blast]", "blast")) == {"h7", "g8", "h8"}


def test_a_pass_has_a_button(sit):
    page = sit(variant("chess", **{"pass": "true"}))
    hurry(page, "White to move")
    page.click("#remedy:has-text('Pass')")
    hurry(page, "Black to move")
    assert len(listed(page)) == 1


def test_walls_are_drawn_on_the_play_page_and_bar_the_way(sit):
    page = sit(variant("chess", startFen=WALLED), **PHONE)
    hurry(page, "White to move")
    assert set(attributes(page, "#real [data-wall]", "wall")) == WALLS
    expect(page.locator("[data-mark=wall]")).to_contain_text("A wall")
    press(page, "d2")
    assert attributes(page, "#real .reachable", "target") == ["d3"]


def test_walls_are_drawn_on_the_dream_page_its_believed_board_and_the_gif(tiny, visit, tmp_path):
    rules = variant("chess", startFen=WALLED)
    tier = tiny.tier("regular")
    dreamer = Dreamer.new(rules, build_tokenizer(tier.tokenizer, rules), tier.model)
    dreamer.metadata.update(
        trained_on_boards=True, dreaminess={"levels": [0, 1], "softness": [0, 1], "temperature": 1}
    )
    settings = PageSettings(dreaminess=[0], forgetting=[], games=1)
    draw_page(
        "walls",
        dreamer,
        None,
        {},
        tmp_path / "dream.html",
        settings,
        HarnessSettings(max_plies=4),
        EngineSettings(),
        1,
    )
    page = visit((tmp_path / "dream.html").as_uri() + "?ply=2&belief")
    for board in ("real", "believed"):
        assert set(attributes(page, f"#{board} [data-wall]", "wall")) == WALLS
    assert not {piece[1:] for piece in drawn(page, "believed")} & WALLS

    write_animation(dreamer, [], SamplingOptions(1), 1, 400, tmp_path / "dream.gif")
    canvas = Canvas(rules, 400)
    with Image.open(tmp_path / "dream.gif") as gif:
        picture = gif.convert("RGB")
    in_a_brick = {
        rules.grid.name(square): canvas.centre(square) / SUPERSAMPLING - 5j for square in range(16, 48)
    }
    wall = ImageColor.getrgb(COLOURS["wall"])
    assert {name for name, at in in_a_brick.items() if picture.getpixel((at.real, at.imag)) == wall} == WALLS
