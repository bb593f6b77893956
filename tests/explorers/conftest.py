"""Headless Chromium, driven over its own pipe with real mouse, touch and keyboard input."""

import json
import shutil
import subprocess
import time
from contextlib import suppress

import pytest

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = (
    "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-quic --remote-debugging-pipe"
)
KEYS = {"Tab": 9, "Enter": 13, "ArrowLeft": 37, "ArrowUp": 38}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not BROWSER:
        pytest.skip("needs chromium or google-chrome")
    with Browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


class Navigated(Exception):
    """The page that was asked went away before it answered."""


class Browser:
    def __init__(self, profile):
        # The browser's pipe is on descriptors 3 and 4.
        redirected = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
        command = [*redirected, BROWSER, *FLAGS.split(), f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.session, self.sent, self.phone, self.tab = {}, 0, False, None
        self.errors = []  # what the open page has logged

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)

    def send(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self._read()).get("id") != self.sent:
            self._note(reply.get("method"), reply.get("params", {}))
        if "navigated or closed" in reply.get("error", {}).get("message", ""):
            raise Navigated(reply)
        assert "error" not in reply, reply
        return reply["result"]

    def _note(self, event, details):
        level = details.get("entry", {}).get("level") or details.get("type")
        if event == "Runtime.exceptionThrown" or level == "error":
            self.errors.append(details)

    def _read(self):
        text = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "The browser stopped."
            text += byte
        return json.loads(text)

    def open(self, file, phone=False, dark=False):
        """A file, or the address of a server that the test has started."""
        self.session, self.phone = {}, phone
        if self.tab:
            self.send("Target.closeTarget", **self.tab)
        self.tab = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **self.tab, flatten=True)
        self.errors = []
        self.send("Runtime.enable"), self.send("Log.enable")
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.send("Emulation.setEmulatedMedia", features=[scheme])
        screen = {"width": 390 if phone else 900, "height": 800, "deviceScaleFactor": 1}
        self.send("Emulation.setDeviceMetricsOverride", **screen, mobile=phone)
        self.send("Emulation.setTouchEmulationEnabled", enabled=phone)
        self.send("Page.navigate", url=file if isinstance(file, str) else file.as_uri())
        self.wait("location.protocol != 'about:' && document.readyState == 'complete'")
        self.run("window.MathJax?.startup.promise.then(() => 0)")
        self._settle()
        return self

    def wait(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while True:
            with suppress(Navigated):  # the next page is asked instead
                if self.run(f"Boolean({condition})"):
                    return
            assert time.monotonic() < deadline, f"This never came true: {condition}"
            time.sleep(0.05)

    def run(self, script):
        done = self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in done, done
        return done["result"].get("value")

    def _settle(self):
        self.run("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({selector!r})].map((e) => e.textContent)")

    def choose(self, **values):
        for name, value in values.items():
            control = f"document.querySelector('[name={name}]')"
            self.run(f"{control}.value = {value}")
            self.run(f"{control}.dispatchEvent(new Event('input', {{bubbles: true}}))")

    def _mouse(self, kind, place, count=1):
        event = {"type": f"mouse{kind}", "button": "left", "buttons": int(kind != "Released")}
        self.send("Input.dispatchMouseEvent", **event, **place, clickCount=count)

    def click(self, selector, number=0, times=1):
        element = f"document.querySelectorAll({selector!r})[{number}]"
        box = self.run(f"{element}.getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + 8, "y": box["y"] + box["height"] / 2}
        for count in range(1, times + 1):
            self._mouse("Pressed", place, count)
            self._mouse("Released", place, count)

    def drag(self, start, end):
        path = [{k: start[k] + (end[k] - start[k]) * n / 10 for k in "xy"} for n in range(11)]
        if self.phone:
            moves = [("touchMove", [place]) for place in path[1:]]
            for kind, points in [("touchStart", [start]), *moves, ("touchEnd", [])]:
                self.send("Input.dispatchTouchEvent", type=kind, touchPoints=points)
        else:
            moves = [("Moved", place) for place in path[1:]]
            for kind, place in [("Pressed", start), *moves, ("Released", end)]:
                self._mouse(kind, place)
        self._settle()

    def press(self, *keys):
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEYS.get(key) or ord(key.upper())}
            text = "\r" if key == "Enter" else "" if key in KEYS else key
            self.send("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.send("Input.dispatchKeyEvent", type="keyUp", **event)
