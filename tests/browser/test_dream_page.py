"""Reading the dream page of a trained model, in a real browser."""

import math
import re
import shutil
from collections import Counter
from functools import cache
from unittest import mock
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from PIL import ImageColor
from playwright.sync_api import expect

from daydream.evaluation.harness import HarnessGame
from daydream.evaluation.turns import Attempt, Turn
from daydream.reports.drawing.palette import COLOURS
from daydream.reports.pages.dream import draw_page
from daydream.settings import EngineSettings, HarnessSettings, PageSettings

from support.firefox import wait_until
from support.screens import (
    LAPTOP,
    PHONE,
    SIDEWAYS,
    attributes,
    colour_on,
    drawn,
    ghost_centre,
    ghosts,
    height,
    in_view,
    on,
    on_phone_and_laptop,
    picture_of,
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


def leading(misses):
    """The near-miss whose belief is on show while nothing is pointed at."""
    return max(misses, key=lambda miss: (bool(miss["memories"]), miss["probability"]))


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
            called_legal = "Legal on the board that it believed in" in page.inner_text("#ledger .picked")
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
    for key, row in [("ArrowDown", rows.nth(1)), ("ArrowUp", rows.first), ("Enter", rows.first)]:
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
        return len(leading(misses)["sentence"]) if misses else 0

    page, *_ = richest(size, score=longest, model=model, flags="&belief&kiosk")
    without_belief = page.url.replace("&belief", "")
    for boards in (["#real .board", "#believed .board"], ["#real .board"]):
        in_view(page, *boards, "#caption")
        for board in map(page.locator, boards):
            box = board.bounding_box()
            assert box["y"] + box["height"] <= page.locator("#caption").bounding_box()["y"] + 1
            assert box["width"] > 0.5 * min(size["viewport"].values())
        assert page.locator(".boards").bounding_box()["width"] == size["viewport"]["width"]
        page.goto(without_belief)


@on(PHONE, SIDEWAYS, LAPTOP)
@pytest.mark.parametrize("model", ["regular", "grand"])
def test_the_boards_the_controls_and_the_reasons_are_seen_together(richest, size, model):
    page, *_ = richest(size, "dreaminess", model=model)
    for boards in (["#real .board"], ["#real .board", "#believed .board", "#tally"]):
        page.locator("#ledger li").nth(-len(boards)).click()
        in_view(page, *boards, "#ledger .picked", "#moves", "#back", "#autoplay", "#forward", ".timeline")
        assert height(page, "#ledger .rows") > 120
        assert page.evaluate(
            "document.body.scrollWidth <= innerWidth && document.body.scrollHeight <= innerHeight"
        )
        page.keyboard.press("b")


@on_phone_and_laptop
def test_it_opens_with_what_the_model_is_how_good_and_its_commonest_mistake(page_of, visit, size):
    page = visit(page_of("regular"), **size)
    best = max(page.setup["levels"], key=lambda level: level["rate"])
    [shown] = [level for level in page.setup["levels"] if level["amount"] == 0.5]
    turns = [ply for game in best["games"] for ply in game["plies"] if ply["dreamed"]]
    lead = page.inner_text(".lead")
    assert "never sees the board" in lead
    assert f"{sum(not ply['misses'] for ply in turns)} of {len(turns)} first attempts were legal" in lead
    assert f"At forgetting 0.5, which blurs its memory, {shown['rate']:.1%} were" in lead
    assert "it most often moved from an empty square" in lead
    assert "illegal attempt, or near-miss, is drawn as a dim ghost" in lead
    in_view(page, ".lead", "#real .board")
    page.click("#ways button:has-text('Dreaminess')")
    expect(page.locator(".lead")).to_contain_text("At dreaminess 1")
    assert page.locator("[data-way]:visible").all_text_contents()[0].startswith("Dreaminess makes")


def test_every_turn_shows_one_belief_and_everything_says_whose(page_of, visit):
    page = visit(page_of("regular") + "?forgetting=0.75&ply=0&belief", **LAPTOP)
    [level] = [level for level in page.setup["levels"] if level["amount"] == 0.75]
    turns = [(ply, each["misses"]) for ply, each in enumerate(level["games"][0]["plies"]) if each["misses"]]
    assert sum(len({miss["belief"] for miss in misses}) > 1 for _, misses in turns) > 5

    def check(miss):
        assert drawn(page, "believed") == pieces(page, miss["belief"])
        assert ghosts(page, "believed") == ([miss["move"]] if miss["believed"] else [])
        assert set(attributes(page, "#real .memory", "memory")) == {
            memory["symbol"] + page.setup["squares"][memory["square"]] for memory in miss["memories"]
        }
        for selector in ("#believed figcaption", "#belief-story", "#ledger .whose", "#ledger .featured code"):
            assert miss["move"] in page.text_content(selector)
        assert "; it " not in "".join(page.locator("#ledger li:not(.featured)").all_inner_texts())

    for ply, misses in turns[:12]:
        page.locator("#ply").fill(str(ply))
        check(leading(misses))
        page.locator("#ledger li").last.click()
        page.mouse.move(0, 0)
        check(misses[-1])


@on_phone_and_laptop
def test_a_pick_outlasts_the_controls_and_is_in_the_link(richest, size):
    page, game, ply = richest(size | {"permissions": ["clipboard-read", "clipboard-write"]})
    misses = game["plies"][ply]["misses"]
    index, miss = next((index, miss) for index, miss in enumerate(misses) if miss is not leading(misses))
    page.locator("#ledger li").nth(index).click()
    page.click("#belief")
    page.click("#link")
    expect(page.locator("#link")).to_have_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    expect(page).to_have_url(link)
    for _ in range(2):
        assert page.text_content("#ledger .picked code") == miss["move"]
        assert drawn(page, "believed") == pieces(page, miss["belief"])
        page.goto("about:blank")
        page.goto(link)
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("ghost="))


def test_in_the_kiosk_real_pieces_stay_plain_and_remembered_ones_look_otherwise(richest):
    def kinds_of_memory(misses):
        return len({memory["symbol"] == "." for memory in leading(misses)["memories"]}) if misses else 0

    page, game, ply = richest(LAPTOP, score=kinds_of_memory, flags="&kiosk&belief")
    miss = leading(game["plies"][ply]["misses"])
    real = pieces(page, game["positions"][ply]["board"])
    assert page.text_content("#caption").startswith(miss["move"])
    assert page.locator("#real .remembered").count() > 0
    assert page.locator("#real .memory :is(.white, .black)").count() == 0
    assert set(attributes(page, "#believed [data-piece]:has(.remembered)", "piece")) == (
        pieces(page, miss["belief"]) - real
    )

    # The foot of a real piece has its own colour, whatever is believed about its square.
    picture = picture_of(page)
    for piece in real:
        foot = colour_on(page, picture, piece[1:], 12, 36)
        own = ImageColor.getrgb(COLOURS["white-fill" if piece[0].isupper() else "black-fill"])
        assert math.dist(foot, own) < 20, piece  # A foot is so thin that its outline tints it a little.


@on_phone_and_laptop
def test_a_move_with_dots_shows_its_ghosts_and_any_other_its_position(richest, size):
    page, game, ply = richest(size)
    moves = page.locator("#moves button")
    page.keyboard.press("Home")
    moves.nth(ply).click()
    assert ghosts(page) == [miss["move"] for miss in game["plies"][ply]["misses"]]
    expect(moves.nth(ply)).to_have_attribute("aria-current", "true")
    moves.nth(ply - 1).click()
    assert drawn(page) == pieces(page, game["positions"][ply]["board"])
    expect(moves.nth(ply - 1)).to_have_attribute("aria-current", "true")


def page_with_games(tmp_path, games_by_level, **levels):
    """Draw the page of games that were not played, but written out."""
    settings = PageSettings(**{"dreaminess": [0], "forgetting": [], **levels})
    with mock.patch("daydream.reports.pages.dream.play_games", side_effect=games_by_level):
        out = tmp_path / "dream.html"
        draw_page("m", shipped("regular"), None, {}, out, settings, HarnessSettings(), EngineSettings(), 1)
    return out.as_uri()


def shuffling_game(plies):
    moves = ["g1f3", "g8f6", "f3g1", "f6g8", "b1c3", "b8c6"][:plies]
    turns = [Turn(ply, [Attempt(moves[ply], True, 0.5)], moves[ply], False) for ply in range(0, plies, 2)]
    return HarnessGame(0, moves, True, "ply_cap", "*", None, turns)


def test_a_visit_to_a_shorter_game_keeps_the_place(visit, tmp_path):
    games = [[shuffling_game(plies)] for plies in (2, 6, 2)]
    url = page_with_games(tmp_path, games, dreaminess=[1], forgetting=[0.25, 0.75])
    page = visit(url + "?forgetting=0.25&ply=5")
    before = moment(page)
    for there, back in [("0.75", "0.25"), ("Dreaminess", "Forgetting")]:
        page.get_by_role("button", name=there, exact=True).click()
        assert page.input_value("#ply") == "2"
        page.get_by_role("button", name=back, exact=True).click()
        assert moment(page) == before


@pytest.mark.parametrize("no_move", [None, ""])
def test_a_forfeit_ends_in_a_turn_with_ghosts_and_no_move(visit, tmp_path, no_move):
    game = shuffling_game(2)
    last = Turn(2, [Attempt(move, False, None) for move in ("a1a5", "d1d4", "a1a5")], no_move, False)
    game = game._replace(ending="forfeit", result="0-1", turns=[*game.turns, last])
    page = visit(page_with_games(tmp_path, [[game]]) + "?ply=0&belief")
    [described] = page.setup["levels"][0]["games"]
    assert (len(described["positions"]), described["plies"][-1]["move"]) == (4, None)
    page.click("#moves button:has-text('no move')")
    assert (ghosts(page), page.locator(".verdict").count()) == (["a1a5", "d1d4"], 0)
    assert "3 near-misses (2 different)" in page.text_content("#ledger h2")
    page.keyboard.press("End")
    expect(page.locator("#ledger .result")).to_contain_text("Black wins by forfeit")
    assert {"Nf3", "nf6"} <= drawn(page)


def test_the_counts_of_a_turn_agree_or_say_why_not(richest):
    def is_puzzling(misses):
        return any(miss["count"] > 1 for miss in misses) and sum(miss["probability"] for miss in misses) > 1

    page, game, ply = richest(LAPTOP, score=is_puzzling, flags="&belief")
    turn = game["plies"][ply]
    assert is_puzzling(turn["misses"])
    rows = page.locator("#ledger li").count()
    assert f"{turn['attempts'] - (not turn['forced'])} near-misses ({rows} different)" in page.text_content(
        "#ledger h2"
    )
    assert re.search(rf"Different near-misses .* of {rows} in this turn", page.text_content("#tally"))
    for words in ("the sum may pass 100", "marks a move that it attempted", "A ply is one side’s move"):
        assert words in page.text_content("#ledger .gloss")


def test_the_kiosk_outlasts_a_double_click_ignores_keys_and_leaves_no_history(page_of, visit):
    page = visit(page_of("regular") + "?ply=0", **LAPTOP)
    page.keyboard.press("n")
    page.dblclick("#kiosk")
    expect(page.locator("#forward")).to_be_hidden()
    before = moment(page)[0]
    for key in ("b", "n", "ArrowUp"):
        page.keyboard.press(key)
    assert (moment(page)[0], page.is_visible("#believed")) == (before, False)
    page.keyboard.press("Escape")
    page.go_back()
    expect(page.locator("#forward")).to_be_visible()
    expect(page).to_have_url(re.compile("game=1&ply=0$"))


def test_after_a_click_on_a_control_space_still_does_as_the_hint_says(page_of, visit):
    page = visit(page_of("regular") + "?ply=3", **LAPTOP)
    for control in ("#forward", "#moves button >> nth=1"):
        page.click(control)
        assert "Space plays" in page.text_content(".keys")
        page.keyboard.press("Space")
        assert page.get_attribute("#autoplay", "aria-pressed") == "true"
    page.focus("#belief")
    assert "Space plays" not in page.text_content(".keys")


@pytest.fixture
def in_a_tier(page_of, tmp_path):
    """The address of a page in a tier's folder. The report has been built, and the exam has not."""
    (tmp_path / "tier").mkdir()
    (tmp_path / "report.html").write_text("<title>the report</title>")
    shutil.copy(url2pathname(urlsplit(page_of("regular")).path), tmp_path / "tier")
    return (tmp_path / "tier" / "dream.html").as_uri()


def test_it_links_to_those_pages_of_its_tier_that_exist(in_a_tier, visit, tmp_path):
    page = visit(in_a_tier)
    expect(page.locator(".siblings a")).to_have_text(["The report on all models"])
    (tmp_path / "tier" / "exam.html").write_text("<title>the exam</title>")
    page.reload(wait_until="networkidle")
    page.click(".siblings a:has-text('Its exam')")
    expect(page).to_have_title("the exam")


@on_phone_and_laptop
def test_axe_finds_nothing_serious(richest, accessibility, size):
    page, *_ = richest(size)
    assert accessibility(page) == []
    page.locator("#ledger li").first.click()
    page.click("#belief")
    assert accessibility(page) == []
    page.keyboard.press("k")
    assert accessibility(page) == []


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1366])
def test_the_main_flow_in_firefox(in_a_tier, visit_in_firefox, accessibility, width):
    page = visit_in_firefox(in_a_tier, width, 800)
    wait_until(lambda: page.texts(".siblings a") == ["The report on all models"], "the dead link to go")
    [level] = [level for level in page.setup["levels"] if level["amount"] == 0.5]
    plies = level["games"][0]["plies"]
    ply = max(range(len(plies)), key=lambda ply: len(plies[ply]["misses"]))
    miss = plies[ply]["misses"][-1]
    page.click(f"#moves li:nth-child({ply // 2 + 1}) button:nth-of-type({ply % 2 + 1})")
    assert ghosts(page) == [each["move"] for each in plies[ply]["misses"]]
    page.click("#ledger li:last-child")
    page.click("#belief")
    page.reload()
    assert page.texts("#believed figcaption") == [f"Its belief behind {miss['move']}"]
    assert drawn(page, "believed") == pieces(page, miss["belief"])
    assert accessibility(page) == []
    page.press_keys("ArrowRight")
    assert f"ply={ply + 1}&" in page.url
    page.click("#kiosk", click_count=2)
    assert not page.is_visible("#forward")
    page.press_keys("k")
    wait_until(lambda: page.is_visible("#forward"), "the kiosk to close")
