"""web_demo's own server, Debian's Chromium, and spoken digits."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import soundfile

from android_demo.keywords.digits import read_takes
from android_demo.keywords.measure import CONDITIONS, dictation
from tests.browser.visiting import FAKE_MICROPHONE, PHONE, visit
from tests.support import ROOT

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The page's address. Each worker builds a copy, since the server empties its folder first."""
    root = tmp_path_factory.mktemp("site")
    demo = shutil.copytree(ROOT / "web_demo", root / "web_demo", ignore=shutil.ignore_patterns("node_modules", "build"))
    for path in ("web_demo/node_modules", "android_demo"):
        (root / path).symlink_to(ROOT / path)
    # .ci/browser has done the install that would come first.
    command = ["npm", "start", "--silent", "--ignore-scripts", "--", "0"]
    with subprocess.Popen(command, cwd=demo, stdout=subprocess.PIPE, text=True, start_new_session=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            os.killpg(server.pid, signal.SIGTERM)


@pytest.fixture(scope="module")
def launch():
    """Starts Chromium with these flags. Playwright runs an event loop, which must not outlive these tests."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "Run: .ci/browser"
    with sync_playwright() as playwright:
        yield lambda *flags: playwright.chromium.launch(executable_path=chromium, args=[*QUIET, *flags])


@pytest.fixture(scope="module")
def browser(launch):
    with launch(FAKE_MICROPHONE, "--deny-permission-prompts") as browser:
        yield browser


@pytest.fixture
def page(browser, site):
    """The page on a phone, which must never need to scroll sideways."""
    with visit(browser, site, viewport=PHONE) as page:
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.fixture(scope="session")
def takes():
    """A test take of each digit from each of the six speakers, in the order of the digits."""
    return [take for take in read_takes(Path(os.environ["TFLITE_MEL_SPOKEN_DIGITS"])) if take.number == 0]


@pytest.fixture(scope="session")
def digits(takes, tmp_path_factory):
    """A recording of "three seven one", with pauses."""
    pcm = dictation([takes[6 * digit + digit % 6] for digit in (3, 7, 1)], 44100, *CONDITIONS["close, quiet room"])[0]
    soundfile.write(path := tmp_path_factory.mktemp("audio") / "digits.wav", pcm, 44100)
    return path
