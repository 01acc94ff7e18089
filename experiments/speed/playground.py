"""Time the playground in Chromium, for the benchmark. As a command, take the manual's screenshot:

python -m experiments.speed.playground
"""

import statistics
import time
from collections.abc import Iterator

from playwright.sync_api import Page

from experiments.playground_browser import UP_TO_DATE, chromium_page, go_to, playground
from experiments.speed.timing import ROOT

SHOWN = "document.getElementById('script').textContent"  # This changes with the picture.


def answer(page: Page, slider: str) -> float:
    """Return the median seconds of five moves, each to a value that the slider has not had yet."""
    times = []
    for _ in range(5):
        page.wait_for_selector(UP_TO_DATE)
        before = page.evaluate(SHOWN)
        page.get_by_role("slider", name=slider).focus()
        start = time.perf_counter()
        page.keyboard.press("ArrowLeft")
        page.wait_for_function(f"before => {SHOWN} != before", arg=before, polling=5)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def rows() -> Iterator[tuple[str, str]]:
    yield "the playground", "seconds"
    with chromium_page(1366, 768) as page:
        start = time.perf_counter()
        with playground() as address:
            page.goto(f"{address}#view=race")
            page.wait_for_function(f"() => {SHOWN}", polling=5)
            yield "from the command to the first picture", f"{time.perf_counter() - start:.1f}"
            for landscape in "ravine", "CartPole", "FrozenLake":
                page.get_by_label("landscape").select_option(landscape)
                page.get_by_label(f"Paths on {landscape}").wait_for()
                yield f"a slider in Race, on {landscape}", f"{answer(page, 'adam step size'):.2f}"
            page.get_by_role("link", name="Train").click()
            page.get_by_label("Learning curves").wait_for()
            yield "a slider in Train", f"{answer(page, 'adam factor'):.2f}"


def main() -> None:
    with playground() as address, chromium_page(1366, 768) as page:
        go_to(page, f"{address}#lesson=momentum&guess=0&beta=0.85&was.beta=0")
        page.screenshot(path=ROOT / "docs" / "playground.png", animations="disabled")


if __name__ == "__main__":
    main()
