"""The manual's links lead somewhere, and its map of the code is the code's."""

import re

import pytest

from daydream.util.paths import PACKAGE

from support.manual import PAGES, ROOT


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_map_of_the_code_has_every_package():
    rows = re.findall(r"^\| `(\w+)` \|(.*)", (ROOT / "docs" / "developing.md").read_text(), re.MULTILINE)
    mapped = {(package,) for package, _ in rows}
    mapped |= {(package, inner) for package, text in rows for inner in re.findall(r"`(\w+)`", text)}
    packages = {path.parent.relative_to(PACKAGE).parts[:2] for path in PACKAGE.glob("*/**/__init__.py")}
    assert packages - mapped == set()
