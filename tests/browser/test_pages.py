from functools import cache

import pytest
from playwright.sync_api import expect

from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.reports.pages.dream import write_page
from daydream.settings import EngineSettings, HarnessSettings, PageSettings
from daydream.util.files import read_json

from support.screens import drawn, ghost_centre, pieces

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


@pytest.fixture(scope="module")
def page_of(built, probed, markup):
    @cache
    def write(name):
        folder = probed(name)
        write_page(
            markup,
            built(name) / "model",
            folder / "probe.safetensors",
            folder / "probe.json",
            folder / "dream.html",
            PageSettings(dreaminess=[0, 1], forgetting=[0.5, 1], games=2),
            HarnessSettings(max_plies=8),
            EngineSettings(),
            1,
        )
        return (folder / "dream.html").as_uri()

    return write


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("name", ["micro", "regular", "grand", "micro-reference"])
def test_stepping_shows_each_position_with_its_ghosts(built, page_of, visit, markup, name):
    page = visit(page_of(name) + "?dreaminess=0.9&game=2", **PHONE)
    game = new_game(Rules.read(built(name) / "rules.json"))
    plies = page.setup["levels"][1]["games"][1]["plies"]
    for ply in plies:
        assert drawn(page) == pieces(page, game.board)
        if ply["dreamed"]:
            assert not {miss["move"] for miss in ply["misses"]} & set(game.legal)
            assert page.locator("#real .ghost").count() == sum(m["origin"] is not None for m in ply["misses"])
            assert page.locator("#ledger li span").all_text_contents() == [
                m["sentence"] for m in ply["misses"]
            ]
        page.keyboard.press("ArrowRight")
        game.push(ply["move"])
        assert page.locator("#real .mark.forced").count() == 2 * ply["forced"]
    assert any(ply["misses"] for ply in plies)
    assert page.text_content("#tier") == markup
    assert fits(page)


def test_pointing_at_a_ghost_gives_its_sentence_and_likelier_ones_are_brighter(page_of, visit):
    turns = {
        f"?{level['way']}={level['amount']}&game={number}&ply={index}": ply["misses"]
        for level in visit(page_of("micro")).setup["levels"]
        for number, game in enumerate(level["games"], 1)
        for index, ply in enumerate(game["plies"])
    }
    richest = max(turns, key=lambda address: len({miss["glow"] for miss in turns[address]}))
    page = visit(page_of("micro") + richest)
    misses = turns[richest]
    opacities = page.eval_on_selector_all(
        "#real .ghost", "all => all.map(one => +getComputedStyle(one).opacity)"
    )
    by_likelihood = [
        opacity for _, opacity in sorted(zip([m["probability"] for m in misses], opacities, strict=True))
    ]
    assert by_likelihood == sorted(opacities)
    assert by_likelihood[0] < by_likelihood[-1]
    page.mouse.move(*ghost_centre(page, misses[-1]["move"]))
    expect(page.locator("#tooltip p")).to_have_text(misses[-1]["sentence"])
    expect(page.locator("#tooltip")).to_contain_text(misses[-1]["nearest"]["move"])
    page.mouse.move(0, 0)
    expect(page.locator("#tooltip")).to_be_hidden()


def test_choosing_a_game_the_timeline_and_the_believed_board(page_of, visit, probed):
    page = visit(page_of("regular"))
    page.locator("#ways button", has_text="Dreaminess").click()
    page.locator("#levels button").last.click()
    page.locator("#games button").last.click()
    page.locator("#ply").fill("5")
    page.click("#belief")
    position = page.setup["levels"][1]["games"][1]["positions"][5]
    assert drawn(page) == pieces(page, position["board"])
    assert drawn(page, "believed") == pieces(page, position["belief"]["board"])
    expect(page.locator("#believed")).to_be_visible()
    expect(page.locator("#probe")).to_contain_text(
        f"{read_json(probed('regular') / 'probe.json')['own_memory']['whole_board']['rate']:.1%}"
    )


def test_a_board_model_opens_with_forgetting_and_a_gpt_with_dreaminess(page_of, visit):
    pressed = ":is(#ways, #levels) [aria-pressed=true]"
    assert visit(page_of("micro")).locator(pressed).all_text_contents() == ["Forgetting", "0.5"]
    page = visit(page_of("micro-reference") + "?forgetting=1&belief")
    assert page.locator(pressed).all_text_contents() == ["0"]
    expect(page.locator("#probe")).to_contain_text("A linear probe reads")


def test_a_ghost_shows_its_false_memories_and_its_own_belief(page_of, visit):
    number, ply, index, miss = next(
        (number, ply, index, miss)
        for number, game in enumerate(visit(page_of("micro")).setup["levels"][-1]["games"], 1)
        for ply, played in enumerate(game["plies"])
        for index, miss in enumerate(played["misses"])
        if miss["memories"]
    )
    page = visit(page_of("micro") + f"?forgetting=1&game={number}&ply={ply}&belief")
    assert page.locator("#real .memory").count() >= len(miss["memories"])
    page.locator("#ledger li").nth(index).hover()
    marks = page.eval_on_selector_all("#real .memory", "all => all.map(one => one.dataset.memory)")
    assert set(marks) == {each["symbol"] + page.setup["squares"][each["square"]] for each in miss["memories"]}
    assert drawn(page, "believed") == pieces(page, miss["belief"])
    expect(page.locator(f"#believed .ghost[data-move={miss['move']}]")).to_have_count(1)


@pytest.mark.parametrize("motion", ["reduce", "no-preference"])
def test_it_moves_by_itself_unless_motion_is_reduced(page_of, visit, motion):
    page = visit(page_of("micro") + "?dreaminess=1", reduced_motion=motion)
    assert (page.evaluate("document.getAnimations().length") > 0) == (motion != "reduce")
    page.clock.run_for(5000)
    assert (page.input_value("#ply") != "0") == (motion != "reduce")


def test_the_kiosk_has_no_controls_and_loops_through_every_game(page_of, visit):
    page = visit(page_of("micro") + "?kiosk&dreaminess=0")
    assert page.locator("button:visible, input:visible").count() == 0
    shown = []
    for _ in range(60):
        now = page.locator(":is(#levels, #games) [aria-pressed=true]").all_text_contents()
        shown += [now] * (shown[-1:] != [now])
        if len(shown) < 5:
            page.clock.run_for(4000)
    assert shown == [["0", "1"], ["0", "2"], ["1", "1"], ["1", "2"], ["0", "1"]]
    page.keyboard.press("Escape")
    expect(page.locator("#autoplay")).to_be_visible()
