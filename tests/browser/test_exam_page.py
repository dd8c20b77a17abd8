"""exam.html, in a real browser."""

import json

import chess
import pytest
from playwright.sync_api import expect

import daydream
from daydream.reports.pages.exam import write_exam_page
from daydream.results.base import Proportion
from daydream.results.exam import Exam
from daydream.results.exam_figures import exam_figures

from support.screens import drawn
from support.stand_ins import Believer, BlindToPins, MovesItsLastPiece, NeverEnPassant, Tires, board_after

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


class Muddled(Tires):
    """Has the faults of three other stand-ins at once, and tires too."""

    def believed_legal(self, board, moves):
        kept = NeverEnPassant().believed_legal(board, moves)
        pinned = set(BlindToPins().believed_legal(board, moves)) - set(board.legal_moves)
        return [
            *pinned,
            *([move for move in MovesItsLastPiece().believed_legal(board, moves) if move in kept] or kept),
        ]


@pytest.fixture(scope="module")
def muddled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exam") / "muddled"
    daydream.examine(Muddled(), folder, exam_games=4, only="exam")
    return folder


def test_every_measure_that_failed_is_drawn_at_an_address_of_its_own(visit, muddled):
    exam = Exam.read(muddled / "exam.json")
    figures = [each for each in exam_figures(exam) if isinstance(each.score, Proportion) and each.rate < 1]
    # A game that is not completed has an illegal move, which is drawn under "random_games.legal".
    keys = {figure.key for figure in figures} - {"random_games.completed"} | {"length.by_ply"}
    assert {key.partition(".")[0] for key in keys} >= {"adversaries", "transpositions", "rule_by_rule"}
    page = visit((muddled / "exam.html").as_uri())
    assert {group["key"] for group in page.setup["groups"]} == keys
    for key, [failure, *_] in exam.failures.items():
        page.goto(f"{(muddled / 'exam.html').as_uri()}?group={key}")
        board = board_after(tuple(failure.moves))
        assert set(drawn(page)) == {
            piece.symbol() + chess.square_name(at) for at, piece in board.piece_map().items()
        }
        assert page.locator("#moves button").count() == len(failure.moves)
        is_legal = failure.attempt in {move.uci() for move in board.legal_moves}
        mark = page.locator("#real .offers path" if is_legal else "#real .ghost")
        assert mark.get_attribute("data-move") == failure.attempt
        assert failure.note in page.inner_text("#case")


def test_the_address_follows_the_view_and_brings_it_back(visit, muddled):
    page = visit((muddled / "exam.html").as_uri())
    page.locator("#figures [data-key='random_games.legal'] a").click()
    page.locator("#cases button").nth(1).click()
    page.locator("#moves button").nth(2).click()
    assert page.url.endswith("?group=random_games.legal&game=2&ply=3")
    before = drawn(page)
    page.reload()
    assert (drawn(page), page.locator("#real .ghost").count()) == (before, 0)
    page.goto(page.url.replace("game=2", "game=99").replace("random_games", "nonsense"))
    expect(page.locator("#groups button").first).to_have_attribute("aria-pressed", "true")


@pytest.mark.parametrize("screen", [PHONE, {"viewport": {"width": 1366, "height": 768}}])
def test_it_opens_on_the_verdict_and_on_the_weakest_measure(visit, accessibility, muddled, screen):
    page = visit((muddled / "exam.html").as_uri(), **screen)
    expect(page.locator(".lead")).to_be_in_viewport(ratio=1)
    rate = json.loads((muddled / "exam.json").read_text())["state_tracking"]["generated"]["rate"]
    assert f"weakest at saying where a piece can go, where {rate:.1%}" in page.inner_text(".lead")
    assert page.inner_text("#group-name").startswith("State tracking")
    assert page.locator("#real .ghost").count() == 1
    heights = page.eval_on_selector_all("#figures th", "all => all.map(one => one.offsetHeight)")
    assert max(heights) < 50  # No name takes more than two lines.
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert accessibility(page) == []


def test_an_exam_with_no_failure_opens_on_its_figures_and_has_no_board(visit, accessibility, tmp_path):
    daydream.examine(Believer(), tmp_path, exam_games=1, only="exam")
    page = visit((tmp_path / "exam.html").as_uri(), **PHONE)
    assert "no failure to draw" in page.inner_text(".answer")
    expect(page.locator("#figures h2")).to_be_in_viewport()
    assert (page.locator(".board").count(), accessibility(page)) == (0, [])


def test_an_earlier_releases_exam_says_that_it_kept_fewer_failures(visit, muddled, rules_of, tmp_path):
    stored = json.loads((muddled / "exam.json").read_text())
    del stored["failures"]
    (tmp_path / "exam.json").write_text(json.dumps(stored))
    write_exam_page(tmp_path / "exam.json", rules_of("chess"), tmp_path / "exam.html")
    page = visit((tmp_path / "exam.html").as_uri())
    assert all(group["key"].startswith("adversaries") for group in page.setup["groups"])
    assert "An earlier release" in page.inner_text("#figures")


def test_stepping_through_a_failure_in_firefox(visit_in_firefox, muddled):
    page = visit_in_firefox((muddled / "exam.html").as_uri())
    assert len(page.texts("#real .ghost")) == 1
    page.press_keys("ArrowLeft")
    assert page.texts("#real .ghost") == []
    page.press_keys("n")
    assert "game=2" in page.url
