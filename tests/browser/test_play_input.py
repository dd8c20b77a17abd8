"""No key or click on the play page destroys work or surprises, in a real browser."""

from functools import partial

import chess.pgn
import pytest
from playwright.sync_api import expect

from support.firefox import wait_until
from support.screens import (
    LAPTOP,
    Scripted,
    attributes,
    centre,
    drag,
    drawn,
    ghosts,
    hurry,
    in_view,
    listed,
    on_phone_and_laptop,
    play,
    press,
    saved_games,
    type_move,
)

ITALIAN = {0: "e2e4", 1: "a8a5 e7e5", 2: "g1f3", 3: "h8h4 b8c6!", 4: "f1c4", 5: "f8c5", 6: "c2c3", 7: "g8f6"}


@pytest.fixture
def sit(serve, visit):
    """Open the page with its clock stopped, so that nothing happens until the test lets time pass."""

    def open_page(turns=ITALIAN, **size):
        page = visit(serve(Scripted(turns)).url, **(size or LAPTOP))
        hurry(page, "Your move")
        page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
        return page

    return open_page


def expect_plies(page, plies):
    expect(page.locator("#moves button")).to_have_count(plies)


def run_clock_until(page, condition):
    def has_happened():
        page.clock.run_for(400)
        return condition()

    wait_until(has_happened, "the page")


def watch(page, plies):
    """Watch so many plies, and leave the game paused."""
    page.click("[value=watch]")
    for played in range(1, plies + 1):
        page.click("#forward")
        run_clock_until(page, lambda played=played: len(listed(page)) == played)


def edits(page):
    return set(attributes(page, ".edits .memory", "memory"))


def test_while_a_game_is_watched_space_pauses_it_wherever_the_focus_is(sit):
    page = sit()
    watch(page, 2)
    for reach in (partial(page.click, force=True), page.focus):
        for control in ("[value=watch]", "#flip", "#forgetting", "#last", "#moves button >> nth=1"):
            reach(control)
            for hint, status in [("Space plays on", "It plays itself"), ("Space pauses", "Paused")]:
                assert hint in page.text_content(".keys")
                page.keyboard.press("Space")
                assert page.text_content("#status p") == status
    assert (listed(page), page.locator("#games option").count()) == (["e4", "e5"], 1)


def test_the_hint_promises_the_arrows_exactly_where_they_step(sit):
    page = sit()
    play(page, "e2e4")
    stepped_by_control = {}
    for how in ("click", "focus"):
        for control in ("#flip", "#forgetting", "#typed input", "#ledger li", "[value=white]"):
            getattr(page, how)(control)
            promised = "← → step" in page.text_content(".keys")
            page.keyboard.press("ArrowLeft")
            stepped = "Looking back" in page.text_content("#status")
            assert stepped == promised, (how, control)
            stepped_by_control[how, control] = stepped
            page.click("#last", force=True)
    assert {key for key, stepped in stepped_by_control.items() if not stepped} == {
        ("click", "#typed input"),
        ("focus", "#typed input"),
        ("focus", "#forgetting"),
    }
    page.click("#typed input")
    assert "Esc leaves" in page.text_content(".keys")
    page.keyboard.press("Escape")
    assert "← → step" in page.text_content(".keys")


def test_the_lit_side_and_a_stray_space_leave_the_game_alone(sit):
    page = sit()
    play(page, "e2e4", "g1f3")
    page.click("[value=white]")
    assert len(listed(page)) == 4
    page.click("#undo")
    page.keyboard.press("Space")
    assert listed(page) == ["e4", "e5"]


@on_phone_and_laptop
def test_an_edit_is_refused_while_looking_back_and_the_others_stay(sit, size):
    page = sit(**size)
    play(page, "e2e4")
    page.click("#edit")
    for square in ("a2", "b2"):
        press(page, square)
    page.keyboard.press("ArrowLeft")
    press(page, "c2")
    expect(page.locator("#status")).to_contain_text("Only the present position can be edited")
    page.keyboard.press("End")
    assert edits(page) == {".a2", ".b2"}
    in_view(page, "#tools", "#moves")

    page.click("#restore")
    assert edits(page) == set()
    page.click("#remedy:has-text('Put them back')")
    assert edits(page) == {".a2", ".b2"}


@pytest.mark.parametrize("leave", ["#new-game", "[value=watch]", "[value=black]"])
def test_another_game_closes_the_editor_and_the_edits_stay_with_theirs(sit, leave):
    page = sit()
    page.click("#edit")
    press(page, "a2")
    page.click(leave)
    press(page, "h2")
    assert (page.is_visible("#tools"), edits(page)) == (False, set())
    page.click("#undo")
    assert edits(page) == {".a2"}


def test_undo_brings_back_the_edit_that_a_move_ended_and_redo_the_moves(sit):
    page = sit()
    page.click("#edit")
    for square in ("e2", "e7", "a2"):
        press(page, square)
    page.click("#done")
    play(page, "e2e4")
    assert edits(page) == {".a2"}
    page.reload()
    page.click("#undo")
    assert (listed(page), edits(page)) == ([], {".e2", ".e7", ".a2"})
    page.click("#redo")
    assert (listed(page), ghosts(page), edits(page)) == (["e4", "e5"], ["a8a5"], {".a2"})
    page.click("#undo")
    play(page, "d2d4")
    assert page.is_hidden("#redo")


def test_undo_after_a_take_over_never_deletes_the_watched_moves(sit):
    page = sit()
    watch(page, 5)
    watched = listed(page)
    page.click("#take-over")
    page.keyboard.press("Space")
    play(page, "a7a6")
    page.click("#undo")
    assert listed(page) == watched
    page.click("#undo")
    assert (listed(page), page.text_content("#sides [aria-pressed=true]")) == (watched, "Watch")


def test_the_pgn_of_a_take_over_names_the_model_and_marks_a_forced_move(sit):
    page = sit()
    watch(page, 5)
    page.click("#take-over")
    assert saved_games(page)[0].headers["Black"] == "Daydream scripted"
    play(page, "a7a6")
    [game] = saved_games(page)
    assert (game.headers["White"], game.headers["Black"]) == (
        "Daydream scripted",
        "Daydream scripted, then You",
    )
    comments = {node.san(): " ".join(node.comments[0].split()) for node in game.mainline() if node.comments}
    assert comments == {
        "e5": "near-misses: a8a5",
        "Nc6": "near-misses: h8h4; forced: no attempt was legal, so this is a random move",
        "a6": "You take over from Daydream scripted",
    }


def let_ghosts_drift(page):
    """Play e4, and let the reply come as far as its ghosts."""
    drag(page, "e2e4")
    run_clock_until(page, lambda: ghosts(page))
    assert listed(page) == ["e4"]


def click_twice(page, move):
    press(page, move[:2])
    press(page, move[2:])


@pytest.mark.parametrize("make", [drag, click_twice])
def test_a_move_is_played_at_once_while_ghosts_drift_or_while_looking_back(sit, make):
    page = sit()
    let_ghosts_drift(page)
    make(page, "g1f3")
    expect(page.locator("#moves button")).to_have_text(["e4", "e5", "Nf3"])
    hurry(page, "Your move")
    page.keyboard.press("Home")
    make(page, "f1c4")
    expect(page.locator("#moves button").nth(4)).to_have_text("Bc4")
    hurry(page, "Your move")
    page.keyboard.press("Home")
    make(page, "g1h3")
    assert len(listed(page)) == 6
    assert "Nf3" in drawn(page)


@pytest.mark.parametrize("make", [drag, click_twice, type_move])
def test_a_move_that_is_made_before_the_reply_is_played_after_it(sit, make):
    page = sit()
    drag(page, "e2e4")
    expect_plies(page, 1)
    make(page, "g1f3")
    assert page.locator("#real .premove").count() == (0 if make is type_move else 2)
    page.clock.run_for(360)
    expect(page.locator("#moves button")).to_have_text(["e4", "e5", "Nf3"])


def test_a_premove_can_be_taken_back_and_an_illegal_one_is_named(sit):
    page = sit()
    drag(page, "e2e4")
    expect_plies(page, 1)
    drag(page, "e4e5")
    hurry(page, "Your move from e4 to e5 is not legal now")
    drag(page, "g1f3")
    expect_plies(page, 3)
    drag(page, "f1c4")
    page.keyboard.press("Escape")
    hurry(page, "Your move")
    assert listed(page) == ["e4", "e5", "Nf3", "Nc6"]


def test_a_piece_stays_in_the_hand_when_the_reply_arrives(sit):
    page = sit()
    drag(page, "e2e4")
    expect_plies(page, 1)
    page.mouse.move(*centre(page, "g1"))
    page.mouse.down()
    page.mouse.move(*centre(page, "f3"), steps=3)
    page.clock.run_for(360)
    expect_plies(page, 2)
    page.mouse.up()
    expect(page.locator("#moves button").nth(2)).to_have_text("Nf3")


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1366])
def test_the_main_flow_in_firefox(serve, firefox, visit_in_firefox, accessibility, width):
    page = visit_in_firefox(serve(Scripted(ITALIAN)).url, width, 800)
    page.wait_for_text("#status", "Your move")
    page.drag_and_drop("[data-square=e2]", "[data-square=e4]")
    page.click("[data-square=g1]")
    page.click("[data-square=f3]")
    page.wait_for_text("#moves", "Nc6")
    page.click("#typed input")
    page.press_keys(*"Bc4", "Enter")
    page.wait_for_text("#moves", "Bc5")
    page.click("#undo")
    page.press_keys("Space")
    page.reload()
    assert (page.texts("#moves button"), ghosts(page)) == (["e4", "e5", "Nf3", "Nc6"], ["h8h4"])
    assert accessibility(page) == []

    earlier = set(firefox.downloads.iterdir())
    page.click("#pgn")
    [saved] = wait_until(
        lambda: [file for file in set(firefox.downloads.glob("*.pgn")) - earlier if file.stat().st_size],
        "the PGN",
    )
    with saved.open() as file:
        assert chess.pgn.read_game(file).end().san() == "Nc6"

    page.click("[value=watch]")
    page.press_keys("Space")
    page.wait_for_text("#status", "Paused")
    page.click("#undo")
    assert len(page.texts("#moves button")) == 4
