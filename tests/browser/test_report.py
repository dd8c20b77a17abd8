"""report.html, in a real browser."""

import json
import re
import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect

import daydream
from daydream.reports.pages.report import write_report
from daydream.results.exam_figures import percent
from daydream.results.provenance import Provenance
from daydream.util.files import read_json
from daydream.util.parquet import read_rows

from support.chat_models import never_legal
from support.stand_ins import BlindToPins, Careless

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
LAPTOP = {"viewport": {"width": 1366, "height": 768}}


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def two_tiers(tmp_path_factory):
    """The address of a report on two stand-ins, of which the second fails its gate."""
    folder = tmp_path_factory.mktemp("report")
    daydream.examine(BlindToPins(), folder / "blind", games=4, exam_games=4, only="gate,panel,exam,page")
    daydream.examine(Careless(errors=0.8), folder / "careless", games=4, only="gate")
    write_report([folder / "blind", folder / "careless"], folder / "report.html")
    return folder / "report.html"


@pytest.mark.parametrize("screen", [PHONE, LAPTOP])
def test_the_first_screen_has_the_verdict_and_the_chart(visit, two_tiers, screen):
    page = visit(two_tiers.as_uri(), **screen)
    assert "1 of 2 models passed their gates; careless failed" in page.inner_text(".answer")
    for verdict in (".chart .passed", ".chart .failed"):
        expect(page.locator(verdict)).to_be_in_viewport(ratio=1)
    assert fits(page)


def test_the_chart_puts_each_rate_inside_its_interval_and_the_better_tier_further_right(visit, two_tiers):
    page = visit(two_tiers.as_uri())
    middles = {}
    for tier in ("blind", "careless"):
        bar, dot = (
            page.locator(f"[data-tier={tier}] .{part}").bounding_box() for part in ("interval", "dot")
        )
        middles[tier] = dot["x"] + dot["width"] / 2
        assert bar["x"] - 1 <= middles[tier] <= bar["x"] + bar["width"] + 1
    ninety = page.locator(".axis small", has_text="90%").bounding_box()
    assert middles["careless"] < ninety["x"] + ninety["width"] / 2 < middles["blind"]


def test_the_planted_weakness_is_named_and_marked(visit, two_tiers):
    page = visit(two_tiers.as_uri())
    assert "It is weakest at pins" in page.inner_text("#verdicts")
    assert page.locator("td:has(mark)").get_attribute("data-label") == "Pins"


def test_the_pages_of_a_tier_link_to_each_other_by_name(visit, two_tiers):
    page = visit(two_tiers.as_uri())
    for name, title in [
        ("Exam of blind", "exam of blind"),
        ("Its games", ": blind"),
        ("The report on", "report"),
    ]:
        page.get_by_role("link", name=name).click()
        expect(page).to_have_title(re.compile(f"{title}$"))


@pytest.mark.parametrize(
    ("scheme", "media", "is_light"),
    [("light", "screen", True), ("dark", "screen", False), ("dark", "print", True)],
)
def test_the_theme_follows_the_system_and_print_is_light(
    visit, accessibility, two_tiers, scheme, media, is_light
):
    page = visit(
        two_tiers.as_uri(), color_scheme=scheme, viewport={"width": 688, "height": 900}
    )  # A4's width
    page.emulate_media(media=media)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(255, 255, 255)") == is_light
    assert fits(page)
    assert accessibility(page) == []


def test_the_report_opens_in_firefox(visit_in_firefox, accessibility, two_tiers):
    page = visit_in_firefox(two_tiers.as_uri(), width=500)
    assert "careless failed" in page.inner_text(".answer")
    assert (fits(page), accessibility(page)) == (True, [])


def test_two_protocols_never_share_a_table_and_the_cost_is_shown(visit, two_tiers, arena, tmp_path):
    arena.respond = never_legal
    gate = daydream.examine(
        "openai:m", tmp_path / "chat", games=2, only="gate", price=(1000, 0), **arena.options
    )
    write_report([two_tiers.with_name("blind"), tmp_path / "chat"], tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri())
    assert (page.locator(".chart").count(), page.locator("#gates tr, #gates-2 tr").count()) == (2, 4)
    assert "game-arena" in page.locator(".chart").last.inner_text()
    assert f"{gate['usage']['cost']:.2f}" in page.inner_text("#costs")


def test_a_probe_that_is_not_perfect_never_reads_100_percent(built, probed, visit, tmp_path):
    tier = shutil.copytree(built("micro"), tmp_path / "micro")
    (tier / "probe.json").write_text(
        json.dumps(read_json(probed("micro") / "probe.json") | {"accuracy": 0.9998, "format": 1})
    )
    write_report([tier], tmp_path / "report.html")
    assert visit((tmp_path / "report.html").as_uri()).inner_text("#probes b") == "99.98%"


def test_the_report_compares_tiers(built, probed, visit, markup, tmp_path):
    tiers = [
        shutil.copytree(built("grand"), tmp_path / markup),
        shutil.copytree(built("micro-gpt"), tmp_path / "regular"),
    ]
    shutil.copy(probed("grand") / "probe.json", tiers[0])
    (tiers[0] / "dream.html").write_text("<title>its page</title>")
    write_report(tiers, tmp_path / "report.html", members=["regular"])
    page = visit((tmp_path / "report.html").as_uri(), **PHONE)

    beside = [["board model", "–"], ["GPT", "39.2% 121/309"]]
    for index, (tier, (kind, published)) in enumerate(zip(tiers, beside, strict=True)):
        cells = [
            " ".join(text.split())
            for text in page.locator("#gates tr").nth(index + 1).locator("td").all_text_contents()
        ]
        rate = read_json(tier / "gate.json")["legal_move_rate"]
        assert (cells[0], cells[1], cells[-1]) == (tier.name, kind, published)
        assert f"{percent(rate['rate'])} {rate['legal']}/{rate['moves']}" in cells
    misses = [row for row in read_rows(tiers[0] / "attempts.parquet") if not row["legal"]]
    [(square, count)] = Counter(re.match(r"[a-l]\d+", row["move"])[0] for row in misses).most_common(1)
    hottest = page.locator(f".maps [data-square={square}]").first
    assert (hottest.text_content(), hottest.get_attribute("opacity")) == (f"{square}: {count}", "1.0")
    [(reason, count)] = Counter(row["reason"] for row in misses).most_common(1)
    expect(page.locator(f"[data-reason={reason}] small").first).to_have_text(f"{count / len(misses):.1%}")
    assert page.locator("#probes tr").count() == 2
    assert page.evaluate("decodeURIComponent(document.links[0].pathname)") == str(tiers[0] / "dream.html")
    assert fits(page)


@pytest.mark.parametrize("file", ["model/model.json", "harness.json", "rules.json"])
def test_the_report_leaves_out_a_tier_whose_files_are_of_two_builds(built, visit, tmp_path, file):
    tiers = [shutil.copytree(built(name), tmp_path / name) for name in ("grand", "micro")]
    shutil.copy(tiers[0] / file, tiers[1] / file)
    write_report(tiers, tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri())
    assert [name.strip() for name in page.locator("#gates td:first-child").all_text_contents()] == ["grand"]
    expect(page.locator(".mixed")).to_contain_text("micro is left out")


def test_the_report_passes_over_another_models_probe_and_page(built, probed, visit, tmp_path):
    tier = shutil.copytree(built("micro"), tmp_path / "micro")
    shutil.copy(probed("grand") / "probe.json", tier)
    (tier / "dream.html").write_text("<title>an earlier model's</title>")
    for name, model in (("dream.html", "earlier"), ("attempts.parquet", "later")):
        Provenance("stage", "", {}, {"model": [model]}, {name: ""}).attach(tier)
    write_report([tier], tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri())
    assert (page.locator("#gates td").count() > 0, page.locator("#probes, main a").count()) == (True, 0)


@pytest.mark.parametrize(
    ("members", "rows", "maps"),
    [
        ([], ["micro", "grand"], 2),
        (["micro"], ["grand", "micro"], 1),
        (["micro", "grand"], ["micro", "grand"], 2),
    ],
)
def test_the_report_puts_small_boards_first_and_members_of_grids_last(
    built, visit, tmp_path, members, rows, maps
):
    tiers = [shutil.copytree(built(name), tmp_path / name) for name in ("grand", "micro")]
    write_report(tiers, tmp_path / "report.html", members)
    page = visit((tmp_path / "report.html").as_uri())
    assert [name.strip() for name in page.locator("#gates td:first-child").all_text_contents()] == rows
    assert page.locator(".maps").count() == maps
