"""Reading the dream page of a trained model, in a real browser."""

import re
from collections import Counter
from functools import cache

import pytest
from playwright.sync_api import expect

from daydream.reports.pages.dream import draw_page
from daydream.settings import EngineSettings, HarnessSettings, PageSettings

from support.screens import (
    LAPTOP,
    PHONE,
    SIDEWAYS,
    drawn,
    ghost_centre,
    ghosts,
    height,
    in_view,
    on,
    on_phone_and_laptop,
    pieces,
    press,
    screen,
    shipped,
)

CHOSEN = ":is(#ways, #levels, #games) [aria-pressed=true]"


@pytest.fixture(scope="module")
def page_of(tmp_path_factory):
    @cache
    def write(model):
        out = tmp_path_factory.mktemp(model) / "dream.html"
        settings = PageSettings(dreaminess=[1], forgetting=[0.5, 0.75], games=2)
        harness = HarnessSettings(max_plies=68 if model == "regular" else 12, opponent_depth=1)
        draw_page(model, shipped(model), None, {}, out, settings, harness, EngineSettings(), 1)
        return out.as_uri()

    return write


@pytest.fixture
def richest(page_of, visit):
    """Open the turn of a way of dreaming that scores best. Gives the page, the game and the ply."""

    def open_turn(size, way="forgetting", score=len, model="regular", flags=""):
        page = visit(page_of(model) + "?ply=0", **size)
        turns = [
            (f"?{way}={level['amount']}&game={number}&ply={ply}{flags}", game, ply)
            for level in page.setup["levels"]
            for number, game in enumerate(level["games"], 1)
            for ply in range(len(game["plies"]))
            if level["way"] == way
        ]
        address, game, ply = max(turns, key=lambda turn: score(turn[1]["plies"][turn[2]]["misses"]))
        page.goto(page_of(model) + address)
        return page, game, ply

    return open_turn


def moment(page):
    return page.locator(CHOSEN).all_text_contents(), page.input_value("#ply"), page.is_visible("#believed")


@on_phone_and_laptop
def test_the_address_follows_the_moment(page_of, visit, size):
    page = visit(
        page_of("regular") + "?dreaminess=1&game=2&ply=4",
        permissions=["clipboard-read", "clipboard-write"],
        **size,
    )
    first = moment(page)
    page.click("#ways button:has-text('Forgetting')")
    page.click("#forward")
    page.get_by_role("button", name="Believed board", exact=True).click()
    second = (["Forgetting", "0.75", "2"], "5", True)
    assert (moment(page), page.url.partition("?")[2]) == (second, "forgetting=0.75&game=2&ply=5&belief")
    page.click("#link")
    expect(page.locator("#link")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.url
    page.reload()
    assert moment(page) == second
    page.go_back()
    assert moment(page) == first
    page.go_forward()
    page.click("#autoplay")
    page.clock.run_for(8000)
    page.click("#autoplay")
    third = moment(page)
    page.goto("about:blank")
    page.go_back()
    assert moment(page) == third != second


def test_the_address_catches_up_after_more_steps_than_a_browser_records(page_of, visit):
    page = visit(page_of("regular") + "?ply=0")
    page.evaluate("""() => {
        history.replaceState = () => { delete history.replaceState; throw new Error("too many"); };
    }""")
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("ply=1$"))


@pytest.mark.parametrize(("flags", "shown"), [("belief=0&kiosk=false", False), ("belief=1&kiosk=true", True)])
def test_a_flag_in_the_address_may_say_no(page_of, visit, flags, shown):
    page = visit(f"{page_of('regular')}?{flags}")
    assert (page.is_visible("#believed"), page.is_hidden("#forward")) == (shown, shown)


@on_phone_and_laptop
def test_boards_ghosts_and_sentences_are_of_one_position(richest, size):
    page, game, first = richest(
        size, score=lambda misses: sum(miss["believed"] for miss in misses), flags="&belief"
    )
    for ply in range(first, min(first + 3, len(game["plies"]))):
        misses = game["plies"][ply]["misses"]
        assert drawn(page) == pieces(page, game["positions"][ply]["board"])
        assert ghosts(page) == [miss["move"] for miss in misses]
        assert page.locator("#ledger li span").all_text_contents() == [miss["sentence"] for miss in misses]
        for index, miss in enumerate(misses[:4]):
            page.locator("#ledger li").nth(index).click()
            called_legal = "Legal on the board that it believes in" in page.inner_text("#ledger .picked")
            assert (miss["move"] in ghosts(page, "believed")) == called_legal
            assert not called_legal or miss["piece"] + miss["move"][:2] in drawn(page, "believed")
            in_view(page, "#real .board", "#believed .board")
        if not misses:
            assert ghosts(page, "believed") == []
        page.click("#forward")


@on_phone_and_laptop
def test_the_last_ply_has_the_last_move_and_the_result(page_of, visit, size):
    page = visit(page_of("regular") + "?dreaminess=1&ply=999", **size)
    game = page.setup["levels"][0]["games"][0]
    assert page.locator("#ledger code").all_text_contents() == [game["plies"][-1]["san"]]
    words = {"*": "Stopped", "1-0": "White wins", "0-1": "Black wins", "1/2-1/2": "Drawn"}
    expect(page.locator("#ledger .result")).to_contain_text(words[game["result"]])
    in_view(page, "#ledger .result")


def crowding(misses):
    return max(Counter(miss["target"] for miss in misses).values(), default=0), len(misses)


@on_phone_and_laptop
@pytest.mark.parametrize("way", ["forgetting", "dreaminess"])
def test_every_ghost_can_be_picked_and_the_list_scrolls_to_it(richest, size, way):
    page, game, ply = richest(size, way, crowding)
    misses = game["plies"][ply]["misses"]
    assert crowding(misses)[0] > 2
    for miss in reversed(misses):
        press(page, ghost_centre(page, miss["move"]))
        assert page.text_content("#ledger .picked code") == miss["move"]
        in_view(page, "#ledger .picked code")


def test_taps_on_one_spot_go_through_all_the_ghosts_of_its_square(richest):
    page, game, ply = richest(PHONE, "dreaminess", crowding)
    misses = game["plies"][ply]["misses"]
    [(square, count)] = Counter(miss["target"] for miss in misses).most_common(1)
    picked = set()
    for _ in range(count):
        press(page, page.setup["squares"][square])
        picked.add(page.text_content("#ledger .picked code"))
    assert picked == {miss["move"] for miss in misses if miss["target"] == square}


def test_a_move_that_was_another_pieces_says_whose(richest):
    page, game, ply = richest(LAPTOP, "forgetting", lambda misses: any(miss["legal_for"] for miss in misses))
    miss = next(miss for miss in game["plies"][ply]["misses"] if miss["legal_for"])
    page.mouse.move(*ghost_centre(page, miss["move"]))
    expect(page.locator("#tooltip")).to_contain_text(f"ago, for {miss['legal_for']}")


@on_phone_and_laptop
def test_the_legend_and_the_figure_are_for_what_is_on_screen(richest, size):
    page, game, ply = richest(size, flags="&belief")
    turn = [miss["believed"] for miss in game["plies"][ply]["misses"]]
    whole = [miss["believed"] for each in game["plies"] for miss in each["misses"]]
    expect(page.locator("#tally")).to_contain_text(
        f"{sum(turn)} of {len(turn)} in this turn, {sum(whole)} of {len(whole)} in this game"
    )
    in_view(page, "#tally")
    page.click("#parts [value=legend]")
    in_view(page, "[data-mark=ghost]", "#real .board")
    for mark, word in [
        ("mistaken", "outline"),
        ("faint", "unsure"),
        ("thread", "earlier"),
        ("timeline", "column"),
    ]:
        expect(page.locator(f"[data-mark={mark}]")).to_contain_text(word)


@on_phone_and_laptop
def test_a_press_on_a_column_of_the_timeline_goes_to_its_ply(page_of, visit, size):
    page = visit(page_of("regular") + "?ply=0", **size)
    box = page.locator("#score").bounding_box()
    columns = page.eval_on_selector_all(
        "#score > g", "all => all.map(one => one.getBoundingClientRect()).map(box => box.x + box.width / 2)"
    )
    assert len(columns) > 20
    for ply in [0, 1, 2, *range(5, len(columns) - 2, 9), len(columns) - 2, len(columns) - 1]:
        press(page, (columns[ply], box["y"] + box["height"] / 2))
        assert page.input_value("#ply") == str(ply)


def test_keys_leave_a_focused_control_its_own_and_keep_the_place(richest):
    page, _, ply = richest(LAPTOP)
    page.locator("#belief").press("Space")
    assert (page.is_visible("#believed"), page.get_attribute("#autoplay", "aria-pressed")) == (True, "false")
    before = moment(page)
    rows = page.locator("#ledger li")
    for key, row in [("ArrowDown", rows.nth(1)), ("End", rows.last), ("Space", rows.first)]:
        rows.first.press(key)
        expect(row).to_be_focused()
        expect(row).to_have_class(re.compile("picked"))
    assert moment(page) == before
    page.locator("#ply").press("ArrowDown")
    assert moment(page) == (before[0], str(ply - 1), True)

    page.locator("#ply").fill("3")
    for key, level in [("ArrowUp", "0.75"), ("ArrowUp", "0.75"), ("ArrowDown", "0.5"), ("ArrowDown", "0.5")]:
        page.locator("#belief").press(key)
        assert (moment(page)[0][1], moment(page)[1]) == (level, "3")


@on_phone_and_laptop
def test_the_kiosk_carries_on_after_a_stray_key_and_says_how_to_leave(page_of, visit, size):
    page = visit(page_of("regular") + "?kiosk&belief", **size)
    for key in ("ArrowRight", "Space", "Home", "x"):
        page.clock.run_for(7000)
        expect(page.locator("#leave")).to_have_css("opacity", "0")
        page.keyboard.press(key)
        expect(page.locator("#leave")).to_have_css("opacity", "1")
        before = moment(page)
        page.clock.run_for(4000)
        assert moment(page) != before
    box = page.locator("#believed .board").bounding_box()
    for spot in [(3, 3), (box["x"] + 50, box["y"] + 50)]:
        page.mouse.dblclick(*spot)
        expect(page.locator("#forward")).to_be_visible()
        assert "kiosk" not in page.url
        page.goto(page_of("regular") + "?kiosk&belief")


@on(PHONE, SIDEWAYS, LAPTOP, screen(768, 1024), screen(1920, 1080))
@pytest.mark.parametrize("model", ["regular", "grand"])
def test_the_kiosk_fits_with_its_longest_caption(richest, size, model):
    def longest(misses):
        return len(max(misses, key=lambda miss: miss["probability"])["sentence"]) if misses else 0

    page, *_ = richest(size, score=longest, model=model, flags="&kiosk&belief")
    for boards in (["#real .board", "#believed .board"], ["#real .board"]):
        in_view(page, *boards, "#caption")
        for board in map(page.locator, boards):
            box = board.bounding_box()
            assert box["y"] + box["height"] <= page.locator("#caption").bounding_box()["y"] + 1
            assert box["width"] > 0.5 * min(size["viewport"].values())
        assert page.locator(".boards").bounding_box()["width"] == size["viewport"]["width"]
        page.keyboard.press("b")


@on(PHONE, SIDEWAYS, LAPTOP)
@pytest.mark.parametrize("model", ["regular", "grand"])
def test_the_boards_the_controls_and_the_reasons_are_seen_together(richest, size, model):
    page, *_ = richest(size, "dreaminess", model=model)
    for boards in (["#real .board"], ["#real .board", "#believed .board", "#tally"]):
        page.locator("#ledger li").nth(-len(boards)).click()
        in_view(page, *boards, "#ledger .picked", "#moves", "#back", "#autoplay", "#forward", ".timeline")
        assert height(page, "#ledger ol") > 120
        assert page.evaluate(
            "document.body.scrollWidth <= innerWidth && document.body.scrollHeight <= innerHeight"
        )
        page.keyboard.press("b")
