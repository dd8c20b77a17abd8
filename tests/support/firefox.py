"""Drives an ordinary Firefox through WebDriver BiDi, the protocol that it has built in.

Playwright needs a Firefox of its own making, or one newer than Debian's. `FirefoxPage` has a few of the
methods of Playwright's `Page`, under the same names, and takes plain CSS selectors.
"""

import base64
import json
import subprocess
import time
from contextlib import closing, contextmanager
from itertools import count

import websocket

PATIENCE_SECONDS = 60
PREFERENCES = {
    "network.dns.disabled": True,  # It looks up no host, and so reaches only files and loopback.
    "network.proxy.type": 0,
    "ui.prefersReducedMotion": 1,
    "browser.download.folderList": 2,  # Downloads go to browser.download.dir.
    "browser.download.alwaysOpenPanel": False,
}
# WebDriver names these keys by characters of Unicode's private area.
KEY_CODES = {
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Escape": "\ue00c",
    "Space": " ",
    "End": "\ue010",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


def wait_until(condition, what):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value


@contextmanager
def start_firefox(program, profile):
    """Run Firefox with no window, on a new profile in the folder `profile`."""
    downloads = profile / "downloads"
    downloads.mkdir()
    preferences = PREFERENCES | {"browser.download.dir": str(downloads)}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    announcement = profile / "WebDriverBiDiServer.json"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            text = wait_until(lambda: announcement.exists() and announcement.read_text(), "Firefox to start")
            url = f"ws://127.0.0.1:{json.loads(text)['ws_port']}/session"
            connection = websocket.create_connection(
                url, PATIENCE_SECONDS, suppress_origin=True, http_no_proxy=["*"]
            )
            with closing(connection):
                yield Firefox(connection, downloads)
        finally:
            process.terminate()


class Firefox:
    """A running Firefox. `errors` collects what its pages throw, and `downloads` is where they save files."""

    def __init__(self, connection, downloads):
        self.downloads = downloads
        self.errors = []
        self._connection = connection
        self._command_numbers = count(1)
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **parameters):
        number = next(self._command_numbers)
        self._connection.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._connection.recv())).get("id") != number:
            entry = message.get("params", {})
            if entry.get("type") == "javascript" and entry["level"] == "error":
                self.errors.append(entry["text"])
        assert message["type"] == "success", f"{method} failed: {message['message']}"
        return message["result"]


class FirefoxPage:
    """One tab, with storage of its own."""

    def __init__(self, firefox, viewport):
        self._firefox = firefox
        self._user = firefox.send("browser.createUserContext")["userContext"]
        self._tab = firefox.send("browsingContext.create", type="tab", userContext=self._user)["context"]
        self._send("browsingContext.setViewport", viewport=viewport)

    def close(self):
        self._firefox.send("browser.removeUserContext", userContext=self._user)

    def goto(self, url):
        self._send("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", wait="complete")

    @property
    def url(self):
        return self.evaluate("location.href")

    def evaluate(self, script, argument=None):
        """Return the value of an expression, or of a function called with `argument`. Both must be JSON."""
        expression = f"""(async (given) => {{
            const value = await (given instanceof Function ? given({json.dumps(argument)}) : given);
            return JSON.stringify(value ?? null);
        }})(({script}))"""
        answer = self._firefox.send(
            "script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def eval_on_selector_all(self, selector, function, argument=None):
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"(argument) => ({function})({elements}, argument)", argument)

    def texts(self, selector):
        """Return the text of each element that matches."""
        return self.eval_on_selector_all(selector, "all => all.map(one => one.textContent)")

    def inner_text(self, selector):
        return self.eval_on_selector_all(selector, "([first]) => first.innerText")

    def is_visible(self, selector):
        return self.eval_on_selector_all(selector, "([first]) => first?.checkVisibility() ?? false")

    def wait_for_text(self, selector, words):
        wait_until(lambda: words in " ".join(self.texts(selector)), f'"{words}" in {selector}')

    def click(self, selector, click_count=1):
        presses = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self._act("pointer", [self._move_to(selector), *presses * click_count])

    def drag_and_drop(self, source, target):
        down = {"type": "pointerDown", "button": 0}
        up = {"type": "pointerUp", "button": 0}
        self._act("pointer", [self._move_to(source), down, self._move_to(target), up])

    def press_keys(self, *keys):
        """Press each key in turn. A key is a character, or has Playwright's name, such as "ArrowLeft"."""
        codes = [KEY_CODES.get(key, key) for key in keys]
        self._act("key", [{"type": kind, "value": code} for code in codes for kind in ("keyDown", "keyUp")])

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self._send("browsingContext.captureScreenshot")["data"]))

    def _move_to(self, selector):
        wait_until(lambda: self.is_visible(selector), selector)
        middle = """([first]) => {
            first.scrollIntoView({ block: "nearest", inline: "nearest" });
            const { x, y, width, height } = first.getBoundingClientRect();
            return { x: Math.round(x + width / 2), y: Math.round(y + height / 2) };
        }"""
        return {"type": "pointerMove", **self.eval_on_selector_all(selector, middle)}

    def _act(self, device, actions):
        self._send("input.performActions", actions=[{"type": device, "id": device, "actions": actions}])

    def _send(self, method, **parameters):
        return self._firefox.send(method, context=self._tab, **parameters)
