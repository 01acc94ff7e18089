import re

import psutil
import pytest

PATIENCE = 120_000  # milliseconds; a guard against hangs


@pytest.fixture
def serve(start):
    """Start a playground, and return its process, which has its `address`."""

    def serve(*flags, **options):
        pytest.importorskip("aiohttp")
        process = start("-m", "rlopt.play", "--no-browser", "--port", 0, *flags, **options)
        for line in process.stdout:
            if found := re.search(r"http://127\.0\.0\.1:\d+/", line):
                process.address = found[0]
                process.family = lambda: psutil.Process(process.pid).children(recursive=True)
                return process
        raise AssertionError("the playground printed no address")

    return serve


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect


@pytest.fixture
def new_tab(page):
    """Open an address in a tab, which must log no error and load nothing from elsewhere."""
    context = page.context.browser.new_context(
        viewport={"width": 1280, "height": 720}, reduced_motion="reduce"
    )
    context.set_default_timeout(PATIENCE)
    complaints = []

    def new_tab(address):
        own = address.partition("#")[0], "data:", "blob:"
        tab = context.new_page()
        tab.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        tab.on("pageerror", lambda error: complaints.append(error))
        tab.on("request", lambda asked: asked.url.startswith(own) or complaints.append(asked.url))
        tab.goto(address, wait_until="commit")
        return tab

    yield new_tab
    assert not complaints
