import json
import re
import shutil
import threading
from functools import cache
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

from daydream.play.server import PlayServer
from daydream.probes.probing import fit_probe
from daydream.settings import ProbeSettings

from support.firefox import FirefoxPage, start_firefox

# The headless shell has no windows, and opens a page in a fraction of the time.
BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser"]
FIREFOXES = ["firefox-esr", "firefox"]
OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
READ_SETUP = "document.getElementById('setup')?.textContent ?? '{}'"


@pytest.fixture(scope="session")
def markup():
    """A tier name that would run a script if it were taken for HTML. It can name a folder."""
    return "<img src=x onerror=alert(1)>\"'&amp;<!--<script>"


@pytest.fixture(scope="session")
def probed(built, made_once, tmp_path_factory):
    """A folder with the probe.safetensors and probe.json of a tiny tier."""

    @cache
    def probe(name):
        inputs = [
            built(name) / file for file in ("model", "corpus.parquet", "attempts.parquet", "games.parquet")
        ]

        def fit(out):
            steps = 250 if name.startswith("micro") else 20  # The large boards' probes are only drawn.
            with mock.patch("daydream.probes.linear_probe._MOST_STEPS", steps):
                fit_probe(
                    *inputs, out / "probe.safetensors", out / "probe.json", ProbeSettings(positions=200)
                )

        return shutil.copytree(made_once(f"probes/{name}", fit), tmp_path_factory.mktemp("probe") / name)

    return probe


@pytest.fixture
def serve():
    """Start a play server for a table. `stop` on what it returns frees the port."""
    servers = []

    def start(table, port=0, **options):
        server = PlayServer(table, port, **options)
        thread = threading.Thread(target=server.serve_forever, args=[0.01], daemon=True)
        thread.start()
        server.stop = lambda: (server.shutdown(), thread.join())
        server.url = server.address.url
        servers.append((server, table))
        return server

    yield start
    for server, table in servers:
        server.stop()
        table.close()


# Playwright runs an event loop in this thread, which must be gone before other tests start their own.
@pytest.fixture(scope="module")
def browser(lacking):
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        lacking("there is no chromium on PATH")
    expect.set_options(timeout=20_000)  # a busy machine is no failure
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


def _is_allowed(url, own):
    """A page may ask for its own addresses, and may check that a file which it links to exists."""
    return url.startswith(own) or (url.startswith("file:") and url.endswith(".html"))


@pytest.fixture
def visit(browser):
    """Open an address. The test fails if the page throws, shows an alert or asks for anything elsewhere."""
    faults = []
    pages = []

    def open_page(url, **options):
        page = browser.new_page(**{"reduced_motion": "reduce", **options})
        pages.append(page)
        own = (re.split("[?#]", url)[0], "data:", "blob:")
        page.on("request", lambda request: _is_allowed(request.url, own) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.clock.install()
        page.goto(url)
        page.setup = json.loads(page.evaluate(READ_SETUP))
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []


@pytest.fixture(scope="module")
def firefox(lacking, tmp_path_factory):
    path = next(filter(None, map(shutil.which, FIREFOXES)), None)
    if path is None:
        lacking("there is no firefox on PATH")
    with start_firefox(path, tmp_path_factory.mktemp("firefox")) as started:
        yield started


@pytest.fixture
def visit_in_firefox(firefox):
    """Open an address as a `FirefoxPage`, whose clock is the real one. The test fails if the page throws."""
    pages = []
    firefox.errors.clear()

    def open_page(url, width=1366, height=768):
        page = FirefoxPage(firefox, {"width": width, "height": height})
        pages.append(page)
        page.goto(url)
        page.setup = json.loads(page.evaluate(READ_SETUP))
        return page

    yield open_page
    for page in pages:
        page.close()
    assert firefox.errors == []


@pytest.fixture(scope="session")
def accessibility(lacking):
    """A function that runs axe-core on a page of either browser, and lists its serious findings."""
    try:
        from axe_playwright_python.base import AXE_SCRIPT
    except ImportError:
        lacking("axe-playwright-python is not installed")

    # axe cannot judge the contrast of text over a gradient, so the body gets the gradient's first colour.
    audit = f"""async () => {{
        {AXE_SCRIPT}
        const colours = getComputedStyle(document.body).backgroundImage.match(/rgb\\(.*?\\)/);
        const before = document.body.style.background;
        if (colours) document.body.style.background = colours[0];
        const {{ violations }} = await window.axe.run({{ resultTypes: ["violations"], preload: false }});
        document.body.style.background = before;
        return violations;
    }}"""

    def serious_findings(page):
        return [
            f"{violation['id']} at {node['target']}: {node['failureSummary']}"
            for violation in page.evaluate(audit)
            for node in violation["nodes"]
            if node["impact"] in ("serious", "critical")
        ]

    return serious_findings
