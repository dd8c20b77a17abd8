"""The page of `daydream leaderboard`, in a real browser."""

import json
import shutil

import chess
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import daydream
from daydream import DaydreamError
from daydream.cli.leaderboard import leaderboard

from support.chat_models import ILLEGAL, always_legal, board_in, counted_reply
from support.outside_models import MockEndpoint
from support.stand_ins import board_after


def make_page(out, *folders):
    CliRunner().invoke(leaderboard, [*map(str, folders), "-o", str(out)], catch_exceptions=False)
    return out.as_uri()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, markup):
    """Two chat models under game-arena, one under another protocol, and a model of ours on another board."""
    folder = tmp_path_factory.mktemp("leaderboard")

    def errs_in_check(request):
        if board_in(request).is_check():
            return counted_reply(request, f"{ILLEGAL}\n{markup}")
        return always_legal(request)

    with MockEndpoint(errs_in_check) as server:
        options = {"url": server.url, "protocol": "game-arena", "only": "panel", "price": (100, 100)}
        daydream.examine("openai:weak", folder / "weak", **options)
        server.respond = always_legal
        daydream.examine("openai:strong", folder / "strong", **options)
        daydream.examine(
            "openai:strong", folder / "other", template="The moves so far are: {moves}", **options
        )
    daydream.examine("micro", folder / "micro", games=2, temperature=5, only="gate")
    make_page(folder / "all.html", *(folder / name for name in ("weak", "other", "strong", "micro")))
    return folder


def test_only_models_of_one_protocol_share_a_table_with_their_intervals_and_costs(visit, folder):
    page = visit((folder / "all.html").as_uri())
    first_rows = [
        table.locator("[data-model]:not(.continued)").all() for table in page.locator("table").all()
    ]
    models = [[row.get_attribute("data-model") for row in rows] for rows in first_rows]
    assert models == [["strong", "weak"], ["other"], ["micro"]]
    assert "strong (outside model, openai:strong) does best" in page.inner_text(".answer")
    twin = shutil.copytree(folder / "strong", folder / "twin")
    tied = visit(make_page(folder / "tied.html", folder / "strong", twin))
    assert "no model is clearly best" in tied.inner_text(".answer")
    panel = json.loads((folder / "weak" / "panel.json").read_text())
    row = page.locator("[data-model=weak]").first.inner_text()
    assert f"{panel['moves_alone']['legal']['interval'][0]:.1%} to" in row
    assert f"{panel['usage']['cost']:.2f}" in row


@pytest.mark.parametrize("width", [360, 1366])
def test_a_failure_opens_on_its_board_beside_the_models_words(visit, accessibility, folder, markup, width):
    page = visit((folder / "all.html").as_uri(), viewport={"width": width, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert accessibility(page) == []
    page.locator("[data-model=weak] button").first.click()
    page.keyboard.press("ArrowRight")
    page.reload()
    questions = json.loads((folder / "weak" / "panel.json").read_text())["questions"]
    second = [each for each in questions if not each["moves_alone"]["legal"]][1]
    pieces = board_after(tuple(second["moves"])).piece_map()
    drawn = page.eval_on_selector_all("dialog [data-piece]", "all => all.map(one => one.dataset.piece)")
    assert set(drawn) == {piece.symbol() + chess.square_name(at) for at, piece in pieces.items()}
    assert second["moves_alone"]["sentence"] in page.inner_text("#verdict")
    assert markup in page.inner_text("#reply")
    expect(page.locator("#verdict")).to_be_in_viewport()
    assert accessibility(page) == []
    page.keyboard.press("Escape")
    page.locator("[data-model=micro] button").first.click()
    assert (page.locator("dialog [data-square]").count(), page.locator("dialog .ghost").count()) == (25, 1)


def test_a_failure_opens_in_firefox(visit_in_firefox, folder):
    page = visit_in_firefox((folder / "all.html").as_uri())
    page.click("[data-model=weak] button")
    page.click("#next")
    assert page.inner_text("#place").startswith("2 of")
    assert ILLEGAL in page.inner_text("#reply")


def test_a_folder_that_is_empty_or_mixed_is_refused(folder, tmp_path):
    with pytest.raises(DaydreamError, match=r"has no gate\.json"):
        make_page(tmp_path / "page.html", tmp_path)
    mixed = shutil.copytree(folder / "micro", tmp_path / "mixed")
    shutil.copy(folder / "weak" / "panel.json", mixed)
    with pytest.raises(DaydreamError, match="two models"):
        make_page(tmp_path / "page.html", mixed)
    assert not (tmp_path / "page.html").exists()
