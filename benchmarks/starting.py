"""Measures the time from `daydream play` to the first move on screen.

The first run of each command has an empty cache of compiled code, as a fresh install has.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time

from playwright.sync_api import Browser, sync_playwright

from benchmarks._shared import Measurement

COMMANDS = ["play", "play grand", "play --rules with-zebra"]


def _seconds_to_first_move(browser: Browser, command: str, cache: str) -> float:
    """Time one run of the command. The browser is open already, as a person's would be."""
    page = browser.new_page()
    arguments = [sys.executable, "-m", "daydream", *command.split(), "--port", "0"]
    start = time.perf_counter()
    with subprocess.Popen(
        arguments, env=os.environ | {"XDG_CACHE_HOME": cache}, stdout=subprocess.PIPE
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


def run() -> list[Measurement]:
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        )
        for command in COMMANDS:
            with tempfile.TemporaryDirectory() as cache:
                for run in ("first", "second"):
                    seconds = _seconds_to_first_move(browser, command, cache)
                    rows.append(
                        Measurement(f"`daydream {command}` to its first move, {run} run", "s", seconds)
                    )
    return rows
