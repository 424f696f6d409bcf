"""The page of `satura view`, used with real keys and clicks in headless Chromium."""

import json
import os
import select
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from dump_examples import HOSTILE, HOSTILE_NAMES, LAYER, foreign_chain, optimized, run_satura, saturated_sum

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--no-first-run", "--window-size=1280,900", "--remote-debugging-pipe"),
    *("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it does not start as root otherwise
]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on the path; install it, or set CHROMIUM")


class Browser:
    """Speaks the DevTools protocol over Chromium's descriptors 3 and 4, so it needs no driver and no port."""

    def __init__(self, folder: Path) -> None:
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", str(CHROMIUM), *FLAGS]
        self.process = subprocess.Popen(
            [*command, f"--user-data-dir={folder}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.unread = b""
        self.may_throw = False
        self.events: list[Any] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = self.process.stdout.read(1 << 16)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        assert self.may_throw or self.events[-1].get("method") != "Runtime.exceptionThrown", self.events[-1]
        return self.events[-1]

    def call(self, method: str, **params: object) -> Any:
        assert self.process.stdin
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        while "id" not in (message := self.receive()):
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, dump: Path) -> None:
        page = dump.with_suffix(".html")
        run_satura("view", dump, "-o", page)
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while all(event.get("method") != "Page.loadEventFired" for event in self.events):
            self.receive()

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector: str) -> Any:
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => e.textContent)")

    def press(self, *keys: str) -> None:
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")

    def click(self, selector: str, text: str, count: int = 1) -> None:
        box = self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".find((e) => e.textContent === {json.dumps(text)}).getBoundingClientRect().toJSON()"
        )
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
        for number in range(count):
            for kind in ("mousePressed", "mouseReleased"):
                self.call("Input.dispatchMouseEvent", type=kind, clickCount=number + 1, **place)


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    started = Browser(tmp_path_factory.mktemp("profile"))
    with started.process:  # Chromium ends when its pipes close
        yield started


def test_the_slider_shows_each_iteration_as_the_engine_counted_it(browser: Browser, tmp_path: Path) -> None:
    for dump in (optimized(tmp_path, LAYER), saturated_sum(tmp_path)):
        steps = {step["number"]: step for step in json.loads(dump.read_text())["satura"]["iterations"]}
        browser.open(dump)
        seen = set()
        while (number := int(browser.texts("#iteration")[0].split()[0])) > 0:
            assert browser.texts("#status")[0].startswith(
                "{nodes:,} nodes in {classes:,} classes".format(**steps[number])
            )
            seen.add(number)
            browser.press("[")
        assert len(seen) > 1
    assert browser.texts("#status")[0].startswith("11 nodes in 11 classes")


def test_a_click_gives_details_and_keys_walk(browser: Browser, tmp_path: Path) -> None:
    browser.open(optimized(tmp_path, LAYER))
    browser.click("label", " Chosen only")
    assert sorted(browser.texts(".node")) == ["6", "MatMul", "Mul", "Tanh", "w", "x"]
    browser.click(".node", "Mul")
    assert "made byscale-scale" in browser.texts("#details")[0]
    browser.press("ArrowUp")
    assert browser.texts(".node.selected") == ["Tanh"]
    assert "typefloat32[8, 32]" in browser.texts("#details")[0]
    browser.press("ArrowDown", "Escape")
    assert browser.texts("#details") == [""]


def test_classes_do_not_overlap(browser: Browser, tmp_path: Path) -> None:
    browser.open(saturated_sum(tmp_path))
    browser.evaluate("limit.value = 300; limit.dispatchEvent(new Event('change'))")
    boxes = browser.evaluate("[...document.querySelectorAll('.class')].map((e) => e.getBoundingClientRect().toJSON())")
    assert len(boxes) > 10
    for number, a in enumerate(boxes):
        for b in boxes[:number]:
            assert a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]


def test_a_large_foreign_egraph_opens_on_a_neighbourhood_that_search_moves(browser: Browser, tmp_path: Path) -> None:
    (tmp_path / "chain.json").write_text("// with a comment\n" + json.dumps(foreign_chain(20_000)))
    browser.open(tmp_path / "chain.json")
    assert len(browser.texts(".node")) == 40
    browser.press("/", *"step1234", "Enter")
    assert browser.texts("#results h2") == ["11 found"]
    assert browser.texts(".node.selected") == ["step1234"]
    assert "step1210" not in browser.texts(".node")
    browser.click(".node", "step1231", count=2)
    assert "step1213" in browser.texts(".node")


def test_names_stay_text_and_nothing_is_fetched(browser: Browser, tmp_path: Path) -> None:
    nodes = {name: {"op": name, "eclass": name, "children": [HOSTILE_NAMES[0]]} for name in HOSTILE_NAMES}
    foreign = {"nodes": nodes, "class_data": {name: {name: name} for name in HOSTILE_NAMES}}
    (tmp_path / "foreign.json").write_text(json.dumps(foreign))
    for dump, names in ((tmp_path / "foreign.json", HOSTILE_NAMES), (optimized(tmp_path, HOSTILE), HOSTILE_NAMES[:-1])):
        browser.open(dump)
        for name in names:
            browser.press("/")
            browser.call("Input.insertText", text=name)
            browser.press("Enter")
            assert browser.texts("#details h2")[0] == name
        assert browser.evaluate("[typeof hit, document.images.length]") == ["undefined", 0]
        requests = [event for event in browser.events if event.get("method") == "Network.requestWillBeSent"]
        assert [request["params"]["request"]["url"] for request in requests] == [dump.with_suffix(".html").as_uri()]


def test_a_damaged_story_gives_a_message_and_no_blank_page(
    browser: Browser, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    data = json.loads(optimized(tmp_path, LAYER).read_text())
    del data["satura"]["iterations"][0]["rules"]
    (tmp_path / "damaged.json").write_text(json.dumps(data))
    monkeypatch.setattr(browser, "may_throw", True)
    browser.open(tmp_path / "damaged.json")
    assert "may be damaged" in browser.texts("#status")[0]
