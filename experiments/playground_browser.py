"""Open the playground in Chromium, which must be on PATH or named by RLOPT_CHROMIUM."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator

from playwright.sync_api import Page, sync_playwright

UP_TO_DATE = "#stage[aria-busy=false]"


@contextlib.contextmanager
def chromium_page(width: int, height: int) -> Iterator[Page]:
    with sync_playwright() as playwright:
        executable = os.environ.get("RLOPT_CHROMIUM") or shutil.which("chromium")
        with playwright.chromium.launch(executable_path=executable) as browser:
            yield browser.new_page(viewport={"width": width, "height": height})


@contextlib.contextmanager
def playground(*flags: str) -> Iterator[str]:
    """Start a playground, and give its address."""
    command = [sys.executable, "-m", "rlopt.play", "--no-browser", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            yield next(word for word in server.stdout.readline().split() if "://" in word)
        finally:
            server.terminate()


def go_to(page: Page, address: str) -> None:
    page.goto("about:blank")
    page.goto(address)
    wait_until_complete(page)


def wait_until_complete(page: Page) -> None:
    """Wait for the figure, and for the end of any film."""
    page.wait_for_selector(UP_TO_DATE, timeout=120_000)
    if page.locator("#film").is_visible():
        page.locator("#film").get_by_text("Return").wait_for(timeout=120_000)
