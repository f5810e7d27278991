"""web_demo's own server, and Debian's Chromium."""

import os
import re
import shutil
import signal
import subprocess

import pytest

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
