"""From `daydream play` to the first move on screen, as on a fresh install: with an empty Numba cache."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from benchmarks._shared import row

COMMANDS = ["play", "play grand", "play --rules with-zebra"]


def first_move(browser: Browser, command: str, cache: str) -> float:
    """The browser is open already, as a person's is."""
    page = browser.new_page()
    words = [sys.executable, "-m", "daydream", *command.split(), "--port", "0"]
    start = time.perf_counter()
    with subprocess.Popen(
        words, env=os.environ | {"XDG_CACHE_HOME": cache}, stdout=subprocess.PIPE
    ) as server:
        try:
            assert server.stdout
            page.goto(re.findall(r"http://\S+", server.stdout.readline().decode())[0])
            page.click("[value=black]")
            page.wait_for_selector("#moves button")
            return time.perf_counter() - start
        finally:
            server.terminate()
            page.close()


def run() -> list[dict[str, Any]]:
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for command in COMMANDS:
            with tempfile.TemporaryDirectory() as cache:
                for run in ("first", "second"):
                    seconds = first_move(browser, command, cache)
                    rows.append(row(f"`daydream {command}` to its first move, {run} run", "s", seconds))
    return rows
