"""A game is never lost: not to a reload, a new game, another tab or the server."""

import json
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.screens import (
    Scripted,
    drawn,
    ghosts,
    hurry,
    in_view,
    listed,
    on_phone_and_laptop,
    play,
    press,
    saved_games,
    session_of,
)

OPENING = {0: "e2e4", 1: "a8a5 e7e5", 2: "a1a5 g1f3", 3: "b8c6", 4: "c1c4 f1c4", 5: "f8c5"}


def on_show(page):
    knobs = [
        (page.input_value(f"#{name}"), page.text_content(f"#{name}-shown"))
        for name in ("forgetting", "dreaminess")
    ]
    return listed(page), drawn(page), ghosts(page), page.text_content("#sides [aria-pressed=true]"), knobs


@on_phone_and_laptop
def test_it_survives_a_reload_back_and_a_closed_tab(serve, visit, size):
    url = serve(Scripted(OPENING)).url
    page = visit(url, **size)
    page.locator("#forgetting").fill("0.8")
    page.click("[value=black]")
    play(page, "e7e5")
    page.locator("#dreaminess").fill("0.3")
    before = on_show(page)
    assert (before[0], before[2], before[4]) == (
        ["e4", "e5", "Nf3"],
        ["a1a5"],
        [("0.8", "0.80"), ("0.3", "0.30")],
    )
    page.reload()
    assert on_show(page) == before
    page.goto("about:blank")
    page.go_back()
    assert on_show(page) == before
    play(page, "b8c6")

    page.evaluate("sessionStorage.clear()")  # all that closing the tab does
    page.reload()
    assert listed(page) == ["e4", "e5", "Nf3", "Nc6", "Bc4"]


@on_phone_and_laptop
def test_a_new_game_can_be_undone(serve, visit, size):
    page = visit(serve(Scripted(OPENING)).url, **size)
    play(page, "e2e4")
    before = on_show(page)
    for buttons in (["#new-game"], ["#new-game", "#new-game"], ["[value=black]"], ["[value=watch]"]):
        for button in buttons:
            page.click(button)
        assert "pe7" in drawn(page)
        page.reload()
        page.click("#undo")
        assert on_show(page) == before

    page.click("#new-game")
    play(page, "d2d4")
    page.select_option("#games", index=page.locator("#games option").count() - 1)
    assert on_show(page) == before


def test_two_tabs_keep_their_own_games(serve, visit):
    url = serve(Scripted(OPENING)).url
    first = visit(url)
    play(first, "e2e4")
    with first.expect_popup() as opened:
        first.evaluate("open(location.href)")
    second = opened.value
    play(second, "g1f3")
    play(first, "d2d4")
    for page, move in [(first, "d4"), (second, "Nf3")]:
        page.reload()
        expect(page.locator("#moves button")).to_have_text(["e4", "e5", move, "Nc6"])


def fill_storage(page):
    page.evaluate("""() => {
        for (let size = 1 << 22, key = 0; size >= 1; key++)
            try { localStorage.setItem(key, "x".repeat(size)); } catch { size >>= 1; }
    }""")


def stored(page):
    """The games in the browser's storage, by their keys."""
    entries = page.evaluate("Object.entries(localStorage).filter(([key]) => key.startsWith('daydream/'))")
    return {key: json.loads(value) for key, value in entries}


def asks_before_leaving(page):
    return not page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")


@on_phone_and_laptop
def test_a_full_storage_drops_nothing_says_so_and_offers_the_games_to_save(serve, visit, size):
    page = visit(serve(Scripted({1: "a8a5 a8a4 a8a3 h8h5 h8h4 h8h3 e7e5"})).url, **size)
    play(page, "e2e4")
    [(first_key, first_game)] = stored(page).items()
    page.evaluate("game => localStorage.setItem('daydream/1/other/1', JSON.stringify(game))", first_game)
    page.click("#new-game")
    assert page.is_hidden("#storage-warning")
    fill_storage(page)
    play(page, "d2d4")
    expect(page.locator("#storage-warning")).to_contain_text("storage is full")
    in_view(page, "#storage-warning", "#status")
    assert stored(page)[first_key] == stored(page)["daydream/1/other/1"] == first_game
    assert asks_before_leaving(page)

    page.click("#make-room")
    expect(page.locator("#stored li")).to_have_count(3)
    expect(page.locator("#remove-saved")).to_be_disabled()
    games = saved_games(page, "#save-all")
    assert sorted(str(game.next().move) for game in games) == ["d2d4", "e2e4", "e2e4"]
    page.click("#remove-saved:has-text('Remove 2 saved games')")
    page.keyboard.press("Escape")
    expect(page.locator("#storage-warning")).to_be_hidden()
    page.reload()
    assert (listed(page), len(stored(page))) == (["d4", "e5"], 1)


def test_only_the_games_that_were_saved_are_removed(serve, visit):
    page = visit(serve(Scripted(OPENING)).url)
    for move in ("e2e4", "d2d4"):
        play(page, move)
        page.click("#new-game")
    page.click("#manage")
    [game] = saved_games(page, "#stored li:last-child button")
    page.click("#remove-saved:has-text('Remove 1 saved game')")
    assert str(game.next().move) == "e2e4"
    assert {game["keptMoves"] for game in stored(page).values()} == {"d2d4 e7e5", ""}


def test_a_browser_that_keeps_nothing_says_so_and_holds_its_games_while_the_page_is_open(serve, visit):
    page = visit(serve(Scripted(OPENING)).url)
    page.add_init_script(
        "Object.defineProperty(window, 'localStorage', { get() { throw new Error('denied'); } })"
    )
    page.reload()
    expect(page.locator("#storage-warning")).to_contain_text("will not keep the game")
    assert not asks_before_leaving(page)
    play(page, "e2e4")
    page.click("#new-game")
    page.click("#undo")
    assert (listed(page), asks_before_leaving(page)) == (["e4", "e5"], True)
    saved_games(page)
    assert not asks_before_leaving(page)


@pytest.mark.parametrize("side", ["white", "black"])
def test_a_game_that_an_earlier_release_stored_opens_and_goes_on(serve, visit, side):
    """The file is what that page stored after 1. e4 e5. With the side changed, it is a game taken over."""
    game = json.loads(Path(__file__).with_name("stored_game.json").read_text()) | {"side": side}
    page = visit(serve(Scripted(OPENING)).url)
    key = f"daydream/1/{page.setup['table']}/{game['id']}"
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.evaluate("([key, game]) => localStorage.setItem(key, JSON.stringify(game))", [key, game])
    page.reload()
    hurry(page, "Your move")
    assert listed(page)[:2] == ["e4", "e5"]
    if side == "white":
        assert ghosts(page) == ["a8a5"]
        play(page, "g1f3")
        page.click("#undo")
        assert listed(page) == ["e4", "e5"]
    else:
        expect(page.locator("#undo")).to_be_disabled()  # e5 was the model's move
    assert saved_games(page)[0].headers["Black"] == "Daydream scripted"


def test_a_knob_that_the_command_line_sets_anew_outranks_the_kept_one(serve, visit):
    server = serve(session_of("micro"))
    page = visit(server.url)
    play(page, "a2a3")
    server.stop()
    serve(session_of("micro", forgetting=0.9), server.port)
    page.reload()
    assert (page.input_value("#forgetting"), len(listed(page))) == ("0.9", 2)


@on_phone_and_laptop
def test_it_goes_on_after_a_restart_during_a_move_a_reply_or_watch(serve, visit, size):
    table = Scripted(OPENING)
    server = serve(table)
    page = visit(server.url, **size)
    hurry(page, "Your move")
    server.stop()
    press(page, "e2")
    press(page, "e4")
    hurry(page, "The server has stopped")
    assert "Pe4" in drawn(page)
    in_view(page, "#status")
    server = serve(Scripted(OPENING), server.port)
    hurry(page, "Your move")

    page.route("**/api/reply", lambda route: (server.stop(), route.continue_()), times=1)
    play(page, "g1f3", until="The server has stopped")
    server = serve(Scripted(OPENING), server.port)
    hurry(page, "Your move")
    assert listed(page) == ["e4", "e5", "Nf3", "Nc6"]

    server.stop()
    page.click("[value=watch]")
    hurry(page, "The server has stopped")
    serve(Scripted(OPENING), server.port)
    expect(page.locator("#moves button").first).to_have_text("e4")


@on_phone_and_laptop
def test_a_slow_server_is_named_and_a_move_outlives_a_reload_meanwhile(serve, visit, size):
    going = threading.Event()

    class Slow(Scripted):
        def move(self, body):
            going.wait(60)
            return super().move(body)

    page = visit(serve(Slow(OPENING)).url, **size)
    hurry(page, "Your move")
    press(page, "e2")
    press(page, "e4")
    hurry(page, "Waiting for the server")
    page.reload()
    assert "Pe4" in drawn(page)
    going.set()
    hurry(page, "Your move")
    assert listed(page) == ["e4", "e5"]


@on_phone_and_laptop
def test_another_model_on_the_port_is_named_and_each_keeps_its_game(serve, visit, size):
    server = serve(Scripted(OPENING))
    page = visit(server.url, **size)
    play(page, "e2e4")
    server.stop()
    server = serve(session_of("micro"), server.port)
    press(page, "g1")
    press(page, "f3")
    hurry(page, "The model has changed: this server now plays micro")
    assert len(drawn(page)) == 32
    in_view(page, "#status", "#remedy")
    page.click("#remedy")
    expect(page.locator("#real [data-piece]")).to_have_count(20)

    server.stop()
    serve(Scripted(OPENING), server.port)
    page.reload()
    expect(page.locator("#moves button")).to_have_text(["e4", "e5", "Nf3", "Nc6"])


@on_phone_and_laptop
def test_an_unexpected_error_is_shown_and_can_be_tried_again(serve, visit, size):
    table = Scripted({})
    page = visit(serve(table).url, **size)
    play(page, "e2e4", until="The server failed (KeyError: 1)")
    table.turns = OPENING
    page.click("#remedy")
    hurry(page, "Your move")
    assert listed(page) == ["e4", "e5"]
