"""Playing a dreamer, in a real browser."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from daydream.model.sampling_options import SamplingOptions
from daydream.play.dreamer_session import DreamerSession

from support.screens import (
    LAPTOP,
    PHONE,
    SIDEWAYS,
    Scripted,
    centre,
    drawn,
    ghost_centre,
    ghosts,
    height,
    hurry,
    in_view,
    listed,
    on,
    on_phone_and_laptop,
    play,
    press,
    saved_games,
    screen,
    session_of,
    shipped,
    type_move,
)

ITALIAN = {1: "a8a5 d8d4 e7e5", 3: "b8c6", 5: "f8f6 f8c5", 7: "g8f6"}
FOOLS = {0: "a1a5 f2f3", 1: "e7e5", 2: "g2g4", 3: "d8d4 d8h4"}


def saved_moves(page):
    return [move.uci() for move in saved_games(page)[0].mainline_moves()]


def test_playing_by_click_and_drag_with_undo_and_download(serve, visit, markup):
    page = visit(serve(session_of("regular", markup)).url)
    assert page.text_content("#tier") == markup
    page.locator("#dreaminess").fill("0.9")
    hurry(page, "Your move")
    with page.expect_request("**/api/reply") as asked:
        press(page, "e2")
        assert page.locator("#real .reachable").count() == 2
        press(page, "e4")
    assert asked.value.post_data_json == {
        "moves": ["e2e4"],
        "game": 0,
        "dreaminess": 0.9,
        "forgetting": 0.5,
        "edits": {},
    }
    hurry(page, "Your move")
    assert ghosts(page) == [miss["move"] for miss in asked.value.response().json()["ply"]["misses"]]

    page.mouse.move(*centre(page, "g1"))
    page.mouse.down()
    page.mouse.move(*centre(page, "f3"), steps=3)
    page.mouse.up()
    expect(page.locator("[data-piece=Nf3]")).to_have_count(1)
    page.click("#undo")  # perhaps while the dreamer is still at it
    page.clock.run_for(10_000)
    expect(page.locator("[data-piece=Ng1]")).to_have_count(1)
    assert saved_moves(page) == ["e2e4", asked.value.response().json()["ply"]["move"]]


@on_phone_and_laptop
def test_moves_are_typed_as_people_write_them(serve, visit, size):
    page = visit(serve(Scripted(ITALIAN)).url, **size)
    for text, words in [
        ("the best one", "is not a move. Type one such as"),
        ("Ra5", "blocked by the pawn on a2"),
    ]:
        type_move(page, text)
        expect(page.locator("#status")).to_contain_text(words)
        assert page.input_value("#typed input") == text
    for number, text in enumerate(["e2-e4", "Nf3", "bc4", "O-O"], 1):
        type_move(page, text)
        expect(page.locator("#moves button")).to_have_count(2 * number)
    assert listed(page) == ["e4", "e5", "Nf3", "Nc6", "Bc4", "Bc5", "O-O", "Nf6"]


def test_a_king_that_is_put_on_its_rook_castles(serve, visit):
    page = visit(serve(Scripted(ITALIAN)).url)
    play(page, "e2e4", "g1f3", "f1c4", "e1h1")
    assert {"Kg1", "Rf1"} <= drawn(page)


@on_phone_and_laptop
def test_a_promotion_is_chosen_with_the_queen_first_and_may_be_declined(serve, visit, size):
    rules = replace(shipped("grand").rules, start_fen="11k/12/12/5P6/12/12/12/12/12/KC10 w - - 0 1")
    page = visit(
        serve(DreamerSession(replace(shipped("grand"), rules=rules), "grand", SamplingOptions(1))).url, **size
    )
    choices = page.locator("#promotion button:visible")
    hurry(page, "Your move")
    press(page, "f7")
    press(page, "f8")
    expect(choices).to_have_text(["queen", "archbishop", "rook", "bishop", "knight", "stay a pawn"])
    in_view(page, "#promotion")
    choices.last.click()
    expect(page.locator("#moves button").first).to_have_text("f8")
    page.click("#undo")
    type_move(page, "f8")
    expect(choices.first).to_be_focused()
    page.keyboard.press("Escape")
    assert "Pf7" in drawn(page)
    type_move(page, "f7f8")
    expect(choices.first).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("[data-piece=Qf8]")).to_have_count(1)


@on_phone_and_laptop
def test_the_move_list_leads_back_to_any_turns_ghosts(serve, visit, size):
    page = visit(serve(Scripted(ITALIAN)).url, **size)
    play(page, "e2e4", "g1f3", "f1c4")
    assert (listed(page), ghosts(page)) == (["e4", "e5", "Nf3", "Nc6", "Bc4", "Bc5"], ["f8f6"])
    page.locator("#moves button").nth(1).click()
    assert ghosts(page) == ["a8a5", "d8d4"]
    assert {"pe5", "Ng1"} <= drawn(page)
    expect(page.locator("#ledger li span").first).to_have_text("the rook on a8 is blocked by the pawn on a7")
    # A reason is read on the board that it speaks of.
    page.locator("#ledger li").first.click()
    assert "pe7" in drawn(page)
    expect(page.locator("#status")).to_contain_text("as it was before e5")
    page.click("#forward")
    assert (page.text_content("#moves [aria-current=true]"), ghosts(page)) == ("Nf3", [])
    page.click("#last")
    hurry(page, "Your move")
    assert (len(listed(page)), ghosts(page)) == (6, ["f8f6"])


def test_the_last_move_stays_in_view_when_the_screen_changes(serve, visit):
    pushes = {2 * number + 1: f"{file}7{file}6" for number, file in enumerate("abcdefgh")}
    page = visit(serve(Scripted(pushes)).url, **LAPTOP)
    play(page, *(f"{file}2{file}3" for file in "abcdefgh"))
    page.set_viewport_size(PHONE["viewport"])
    in_view(page, "#moves [aria-current=true]")


@on_phone_and_laptop
def test_asking_a_ghost_never_moves_a_piece(serve, visit, size):
    page = visit(serve(Scripted({1: "d8d2 a8d3 e7e5", 3: "b8c6"})).url, **size)
    play(page, "a2a3")
    for move, piece in [("d8d2", "queen on d8"), ("a8d3", "rook on a8")]:
        press(page, move[2:] if size["has_touch"] else ghost_centre(page, move))
        expect(page.locator("#ledger .picked")).to_contain_text(piece)
        in_view(page, "#ledger .picked")
    assert "Pd2" in drawn(page)
    assert len(listed(page)) == 2

    # The pawn under the ghost can still be moved: a mouse aims past the ghost, and a finger taps again.
    for square in ["d2"] * (2 if size["has_touch"] else 1) + ["d3"]:
        press(page, square)
    expect(page.locator("#moves button").nth(2)).to_have_text("d3")


@on_phone_and_laptop
def test_watch_is_paused_stepped_and_taken_over(serve, visit, size):
    page = visit(serve(session_of("regular")).url, **size)
    page.click("[value=watch]")
    expect(page.locator("#moves button").nth(1)).to_be_attached()
    page.click("#autoplay")
    before = listed(page)
    page.clock.run_for(20_000)
    page.reload()
    expect(page.locator("#status p")).to_have_text("Paused")
    assert listed(page) == before
    page.click("#forward")
    expect(page.locator("#moves button")).to_have_count(len(before) + 1)
    page.clock.run_for(20_000)
    watched = listed(page)
    assert len(watched) == len(before) + 1

    page.locator("#moves button").first.click()
    page.click("#take-over")
    hurry(page, "Your move")
    assert (listed(page), page.get_attribute("[value=black]", "aria-pressed")) == (watched[:1], "true")
    play(page, "a7a6")
    assert listed(page)[1] == "a6"
    page.select_option("#games", index=1)
    assert listed(page) == watched


@on_phone_and_laptop
def test_a_finished_game_stays_until_it_is_dismissed(serve, visit, size):
    page = visit(serve(Scripted(FOOLS)).url, **size)
    page.click("[value=watch]")
    hurry(page, "Black wins by checkmate")
    page.clock.run_for(120_000)
    assert saved_moves(page) == ["f2f3", "e7e5", "g2g4", "d8h4"]
    with page.expect_request("**/api/reply") as asked:
        page.click("#remedy")
    assert (asked.value.post_data_json["moves"], asked.value.post_data_json["game"]) == ([], 2)


def test_watch_stops_at_the_ply_cap_and_can_be_taken_over_there(serve, visit):
    table = Scripted(FOOLS)
    html = table.page().replace('"watch_plies":200', '"watch_plies":2')
    table.page = lambda: html
    page = visit(serve(table).url)
    page.click("[value=watch]")
    hurry(page, "Stopped at the limit on a game’s length")
    page.click("#take-over")
    play(page, "g2g4", until="Black wins")


def test_picking_a_ghost_pauses_watch(serve, visit):
    page = visit(serve(Scripted(FOOLS)).url, **PHONE)
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))
    page.click("[value=watch]")
    page.clock.run_for(800)
    page.locator("#ledger li").tap()
    page.clock.run_for(20_000)
    assert (listed(page), page.locator("#ledger .picked code").all_text_contents()) == (["f3"], ["a1a5"])


@on_phone_and_laptop
def test_a_piece_is_taken_out_of_its_mind_and_another_planted(serve, visit, size):
    page = visit(serve(session_of("micro")).url, **size)
    dreamer = shipped("micro")
    page.click("#edit")
    press(page, "b1")
    page.get_by_label("Plant a black queen").click()
    edits = {"b1": None, "c3": "q"}
    with page.expect_response(
        lambda response: response.request.post_data_json.get("edits") == edits
    ) as answer:
        press(page, "c3")
    moves, shown = zip(
        *((each["move"], each["probability"]) for each in answer.value.json()["choices"]), strict=True
    )
    assert shown == pytest.approx(dreamer.probabilities([], moves, edits=edits), rel=0.01)
    assert shown != pytest.approx(dreamer.probabilities([], moves), rel=0.01)
    expect(page.locator("#ledger li code")).to_have_text(list(moves))
    expect(page.locator(".edits [data-memory='.b1'], .edits [data-memory=qc3]")).to_have_count(2)
    in_view(page, "#real .board", "#tools", "#ledger li")

    # Its reply is made with the edits, less the one whose square the move has changed.
    page.click("#done")
    with page.expect_request("**/api/reply") as asked:
        play(page, "b1a3")
    assert asked.value.post_data_json["edits"] == {"c3": "q"}
    page.click("#new-game")
    expect(page.locator(".edits .memory")).to_have_count(0)


@on(PHONE, SIDEWAYS, LAPTOP, screen(844, 340, touch=True), screen(1024, 500))
@pytest.mark.parametrize("model", ["regular", "grand"])
def test_the_board_the_controls_and_the_reasons_are_seen_together(serve, visit, size, model):
    page = visit(serve(session_of(model, dreaminess=1)).url, **size)
    page.click("[value=black]")
    hurry(page, "Your move")
    expect(page.locator("#ledger h2")).to_contain_text("Move 1, White")
    assert centre(page, "a1")[1] < centre(page, "a5")[1]
    in_view(page, "#real .board", "#status", "#moves", "#ledger li", "#back", "#typed input", "#undo")
    assert height(page, "#real .board") > 300
    assert height(page, "#ledger") > 130
    assert page.evaluate(
        "[document.body.scrollWidth <= innerWidth, document.body.scrollHeight <= innerHeight]"
    ) == [True, True]
    if page.is_visible("#parts"):
        page.click("#parts [value=choices]")
    in_view(page, "#real .board", "#sides", "#forgetting", "#dreaminess")


def test_keys_leave_a_focused_control_its_own_and_the_focus_is_never_lost(serve, visit):
    page = visit(serve(Scripted(ITALIAN)).url, **LAPTOP)
    play(page, "e2e4")
    page.locator("#forgetting").press("ArrowLeft")
    assert page.text_content("#forgetting-shown") == "0.49"
    for key in ("f", "4", "ArrowLeft", "Home"):
        page.locator("#typed input").press(key)
    assert (page.input_value("#typed input"), page.text_content("#moves [aria-current=true]")) == ("f4", "e5")
    assert centre(page, "a1")[1] > centre(page, "a5")[1]

    page.locator("#moves button").last.press("ArrowLeft")
    expect(page.locator("#moves button").first).to_be_focused()
    page.keyboard.press("f")
    assert centre(page, "a1")[1] < centre(page, "a5")[1]
    page.locator("#undo").press("Enter")
    expect(page.locator("#undo")).to_be_disabled()
    expect(page.locator("#undo")).to_be_focused()
    assert listed(page) == []


def test_the_legend_names_the_marks(serve, visit):
    page = visit(serve(session_of("micro")).url, **PHONE)
    page.tap("#parts [value=legend]")
    in_view(page, "#real .board", "[data-mark=ghost]", "[data-mark=memory]")
    expect(page.locator("#parts [aria-current=true]")).to_have_text(re.compile("Legend"))
