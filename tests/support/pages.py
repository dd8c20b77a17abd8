import json
import shutil
import threading
from functools import cache
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

from daydream.play.server import PlayServer
from daydream.probes.probing import fit_probe
from daydream.settings import ProbeSettings

# The headless shell has no windows, and opens a page in a fraction of the time.
BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser"]
OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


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


@pytest.fixture
def visit(browser):
    """Open an address. The test fails if the page throws, shows an alert or asks for anything elsewhere."""
    faults = []
    pages = []

    def open_page(url, **options):
        page = browser.new_page(**{"reduced_motion": "reduce", **options})
        pages.append(page)
        own = (url.partition("?")[0], "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.clock.install()
        page.goto(url)
        page.setup = json.loads(page.evaluate("document.getElementById('setup')?.textContent ?? '{}'"))
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []
