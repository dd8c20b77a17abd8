"""The pages of an outside model and of `daydream explain`, in a real browser."""

import json

import pytest
from click.testing import CliRunner

import daydream
from daydream.cli.explain import explain


class Stubborn:
    def __init__(self, *answers):
        self.answers = answers

    def sample(self, moves, n, temperature, seed):
        return [self.answers[seed % len(self.answers)]] * n


@pytest.fixture(scope="module")
def examined(tmp_path_factory, markup):
    folder = tmp_path_factory.mktemp("outside") / markup
    daydream.examine(Stubborn("Qd4", markup), folder, notation="pgn", games=2)
    return folder


def test_the_dream_page_of_a_model_with_no_probabilities_and_no_probe(visit, examined, markup):
    page = visit((examined / "dream.html").as_uri() + "?ply=0&belief")
    assert "This outside model is given only moves, as PGN" in page.inner_text(".blurb")
    assert page.inner_text(".choices h2").lower().startswith("temperature")
    assert not page.is_visible("#belief")
    assert not page.is_visible("#believed")
    assert page.locator("#real .ghost").count() == 1
    assert markup in page.text_content("#ledger")
    page.hover("#ledger li:has-text('Qd4')")
    assert "the queen on d1 is blocked by the pawn on d2" in page.inner_text("#tooltip")
    assert "%" not in page.inner_text("#tooltip") + page.inner_text("#ledger")


@pytest.mark.parametrize("width", [390, 1366])
def test_recorded_attempts_are_drawn_by_reason(visit, accessibility, tmp_path, markup, width):
    rows = [{"moves": "e4 e5", "attempt": attempt} for attempt in ("Bg5", "Bf4", "Nf3", "exd5", markup)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    CliRunner().invoke(
        explain, [str(tmp_path / "rows.jsonl"), "-o", str(tmp_path / "out.parquet")], catch_exceptions=False
    )
    page = visit((tmp_path / "out.html").as_uri(), viewport={"width": width, "height": 720})
    assert "1 of 5 attempts are legal" in page.inner_text(".lead")
    assert page.locator(".lead").bounding_box()["y"] < 200
    assert accessibility(page) == []
    assert [" ".join(text.split()) for text in page.locator("#groups button").all_inner_texts()] == [
        "blocked 2",
        "wrong shape 1",
        "prose 1, no rule error",
    ]
    assert page.get_attribute("#real .ghost", "data-move") == "Bg5"
    assert page.locator("[data-piece=Pe4]").count() == 1
    page.click("#groups button:has-text('prose')")
    assert page.text_content("#ledger code") == markup
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_file_with_no_illegal_attempt_has_a_page(visit, tmp_path):
    (tmp_path / "rows.csv").write_text("moves,attempt\ne4,e5\n")
    CliRunner().invoke(
        explain, [str(tmp_path / "rows.csv"), "-o", str(tmp_path / "out.parquet")], catch_exceptions=False
    )
    assert visit((tmp_path / "out.html").as_uri()).locator("[data-piece]").count() == 32


def test_an_attempt_from_a_fen_is_drawn_on_its_own_board_with_its_own_move_number(visit, tmp_path):
    (tmp_path / "in.csv").write_text("fen,moves,attempt\n4k3/8/8/8/8/8/4P3/R3K3 b - - 0 40,Kd7 e4,**Kd5**\n")
    CliRunner().invoke(explain, [str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.parquet")])
    page = visit((tmp_path / "out.html").as_uri())
    assert page.locator("#real [data-piece]:not(.ghost)").count() == 4
    assert "move 41, black" in page.inner_text("#ledger").lower()
