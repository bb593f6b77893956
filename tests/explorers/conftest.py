"""Headless Chromium, driven over its own pipe with real mouse, touch and keyboard input."""

import json
import shutil
import subprocess
import time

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


class Browser:
    def __init__(self, profile):
        redirected = [
            "sh",
            "-c",
            'exec "$@" 3<&0 4>&1 >/dev/null 2>&1',
            "sh",
        ]  # its pipe is 3 and 4
        command = [*redirected, BROWSER, *FLAGS.split(), f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.session, self.sent, self.phone = {}, 0, False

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
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _read(self):
        text = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "The browser stopped."
            text += byte
        return json.loads(text)

    def open(self, file, phone=False):
        self.session, self.phone = {}, phone
        tab = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **tab, flatten=True)
        screen = {"width": 390 if phone else 900, "height": 800, "deviceScaleFactor": 1}
        self.send("Emulation.setDeviceMetricsOverride", **screen, mobile=phone)
        self.send("Emulation.setTouchEmulationEnabled", enabled=phone)
        self.send("Page.navigate", url=file.as_uri())
        deadline = time.monotonic() + 60
        while not self.run("location.protocol == 'file:' && document.readyState == 'complete'"):
            assert time.monotonic() < deadline, "The page did not load."
            time.sleep(0.05)
        self._settle()
        return self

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
