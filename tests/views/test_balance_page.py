import pytest

from daydream._files import write_json
from daydream._tables import read_rows
from daydream.balance.games import play_shard
from daydream.balance.summary import summarise
from daydream.settings import BalanceSettings
from daydream.views.balance import write_balance_page


@pytest.fixture(scope="module")
def page_file(rules_of, markup, tmp_path_factory):
    folder, rules = tmp_path_factory.mktemp("balance"), rules_of("gardner")
    play_shard(rules, folder / "games.parquet", range(2), BalanceSettings(nodes=20))
    real = summarise(rules, None, read_rows(folder / "games.parquet"))

    def run(wins, draws, losses, **player):
        counts = {"white_wins": wins, "draws": draws, "black_wins": losses}
        return real | counts | {"player": real["player"] | player, "higher_budget": None}

    tiers = {
        ("classical", "chess"): run(100, 800, 100) | {"higher_budget": run(40, 20, 40)},
        ("torpedo", "torpedo"): run(100, 600, 300) | {"higher_budget": run(20, 78, 2), "capped": 400},
        (markup, "mine"): run(300, 600, 100, kind="engine", name="Fairy-Stockfish"),
        ("deeper", "mine"): run(300, 600, 100, nodes=40),
    }
    about = {"baseline": "classical", "asymmetries": [], "protocol": {"opening_margin": 30}, "engine": None}
    for number, ((tier, rule_set), content) in enumerate(tiers.items()):
        write_json(folder / f"{number}.json", about | {"tier": tier, "rules": rule_set} | content)
    write_balance_page(sorted(folder.glob("*.json")), folder / "balance.html")
    return folder / "balance.html"


def test_each_budget_is_compared_with_its_like_and_no_other(visit, page_file, markup):
    page = visit(page_file.as_uri(), viewport={"width": 390, "height": 800})
    torpedo = page.locator("[data-tier=torpedo]")
    odds = [
        torpedo.locator(f".{cell} [data-chance] b").all_inner_texts() for cell in ("low", "high", "published")
    ]
    assert odds == [["over 99%", "under 1%"], ["under 1%", "96%"], ["over 99%", "over 99%"]]
    widths = [part.bounding_box()["width"] for part in torpedo.locator(".low .bar i").all()]
    assert [width / sum(widths) for width in widths] == pytest.approx([0.1, 0.6, 0.3], abs=0.005)
    assert "400 stopped at the ply cap" in torpedo.locator(".failed").inner_text()
    assert page.locator("section").count() == 3
    assert page.locator("[data-chance]").count() == 6
    assert page.locator("[data-player=engine] h3").inner_text() == markup
    assert page.evaluate("document.documentElement.scrollWidth") == 390
