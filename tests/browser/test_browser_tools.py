"""The tools that the pages are checked with do find faults."""

import pytest

from support.firefox import wait_until

pytestmark = pytest.mark.slow

PAGE = "<!doctype html><html lang=en><title>A page</title><main><h1>A page</h1><button>{}</button></main>"


@pytest.mark.parametrize("opener", ["visit", "visit_in_firefox"])
def test_the_accessibility_check_finds_a_button_with_no_name(request, opener, accessibility, tmp_path):
    visit = request.getfixturevalue(opener)
    for label, rules in [("Save", []), ("", ["button-name"])]:
        (tmp_path / "page.html").write_text(PAGE.format(label))
        findings = accessibility(visit((tmp_path / "page.html").as_uri()))
        assert [finding.split()[0] for finding in findings] == rules


def test_firefox_reports_what_a_page_throws(firefox, visit_in_firefox, tmp_path):
    (tmp_path / "page.html").write_text(PAGE.format("Save") + "<script>onclick = () => missing()</script>")
    visit_in_firefox((tmp_path / "page.html").as_uri()).click("button")
    wait_until(lambda: firefox.send("session.status") and firefox.errors, "the error")
    assert "missing is not defined" in firefox.errors.pop()
