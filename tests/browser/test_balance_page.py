import io
from pathlib import Path

import chess.pgn
import pytest

from daydream.balance.ladder import write_balance_shard
from daydream.balance.summary import write_balance
from daydream.reports.pages.balance import write_balance_page
from daydream.results.outcomes import ResultTally, estimate_results
from daydream.settings import BalanceSettings
from daydream.util.files import read_json, write_json

STORED = Path(__file__).parents[1] / "stored" / "balance-1.json"  # from before there were ladders


def counted(wins, draws, losses, capped=0):
    return estimate_results(
        ResultTally(wins, draws, losses), capped, wins + draws + losses + capped
    ).to_dict()


@pytest.fixture(scope="module")
def folder(rules_of, markup, tmp_path_factory):
    """Real games, under counts that are made up."""
    folder = tmp_path_factory.mktemp("balance")
    settings = BalanceSettings(nodes=20, ladder=[2], baseline="classical")
    real = {}
    for name in ("chess", "gardner"):
        shard = folder / "main-0-2.parquet"
        write_balance_shard(rules_of(name), shard, range(2), settings)
        write_balance(name, rules_of(name), None, [shard], folder / "real", settings)
        real[name] = read_json(folder / "real") | {"engine": None}

    def ladder(*rungs):
        return [
            rung | {"nodes": nodes, "median_depth": None} for rung, nodes in zip(rungs, (20, 40), strict=True)
        ]

    torpedo = {
        "rules": "torpedo",
        "overall": counted(100, 600, 300, capped=400),
        "ladder": ladder(counted(50, 0, 50), counted(0, 60, 40)),
    }
    tiers = {
        "classical": real["chess"] | {"overall": counted(100, 800, 100)},
        "torpedo": real["chess"] | torpedo,
        markup: real["gardner"] | {"protocol": real["gardner"]["protocol"] | {"book_nodes": 1}},
    }
    for number, (tier, content) in enumerate(tiers.items()):
        write_json(folder / f"{number}.json", content | {"tier": tier})
    write_balance_page([*sorted(folder.glob("*.json")), STORED], folder / "balance.html")
    return folder


@pytest.fixture
def page(visit, folder):
    return visit((folder / "balance.html").as_uri(), viewport={"width": 390, "height": 800})


def test_each_result_is_compared_with_its_like_and_plotted_against_strength(page, markup):
    torpedo = page.locator("[data-tier=torpedo]")
    odds = [
        torpedo.locator(f".{cell} [data-probability] b").all_inner_texts()
        for cell in ("measured", "published")
    ]
    assert odds == [["over 99%", "under 1%"], ["over 99%", "over 99%"]]
    widths = [part.bounding_box()["width"] for part in torpedo.locator(".measured .bar i").all()]
    assert [width / sum(widths) for width in widths] == pytest.approx([0.1, 0.6, 0.3], abs=0.005)
    assert "400 stopped at the ply cap" in torpedo.locator(".outcomes .failed").inner_text()
    assert page.locator("[data-probability]").count() == 4
    assert markup in page.locator(".row h3").all_inner_texts()
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    def heights(plot):
        return [
            -float(dot.get_attribute("cy")) for dot in torpedo.locator(f"[data-plot={plot}] circle").all()
        ]

    even = -float(torpedo.locator(".even-score").get_attribute("y1"))
    assert heights("white_score")[0] == even > heights("white_score")[1]
    assert heights("draw_rate")[0] < heights("draw_rate")[1]

    stored = page.locator("[data-player=alphabeta] [data-tier=stored]")
    assert stored.locator(".verdict").inner_text() == "Cannot tell"
    assert stored.locator("[data-plot=draw_rate] circle").count() == 2


def test_a_sample_game_is_shown_on_its_board_and_saved_as_it_was_played(page, folder):
    with page.expect_download() as saving:
        page.click("#save-game")
    game = chess.pgn.read_game(io.StringIO(Path(saving.value.path()).read_text()))
    sample = read_json(folder / "0.json")["samples"]["games"][0]
    assert " ".join(move.uci() for move in game.mainline_moves()) == sample["moves"]
    assert game.headers["Result"] == sample["result"]
    page.locator("#moves button").last.click()
    shown = page.eval_on_selector_all("[data-piece]", "all => all.map(piece => piece.dataset.piece)")
    pieces = game.end().board().piece_map()
    assert set(shown) == {piece.symbol() + chess.square_name(square) for square, piece in pieces.items()}
    page.click("[data-sampled-tier='2']")
    assert (page.locator("[data-square]").count(), page.locator("[data-piece]").count()) == (25, 20)
