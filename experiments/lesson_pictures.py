"""Take screenshots of each step of the playground's lesson, before and after its change.

    python -m experiments.lesson_pictures FOLDER POINTS.md [--steps 8 12] [--quick]

The lesson's text is hidden, and a file's name gives no hint. So a reader who has only the pictures
can say what each step teaches, and that can be checked against the points.
"""

import argparse
from pathlib import Path
from typing import Literal

from playwright.sync_api import Page

from experiments.playground_browser import chromium_page, go_to, playground, wait_until_complete
from rlopt.playground.offer import LESSON

SIZES = (1280, 720), (1920, 1080)
SCHEMES: list[Literal["light", "dark"]] = ["light", "dark"]


def take(page: Page, stem: Path, quick: bool) -> None:
    """Take the page at each size, light and dark. If `quick`, take only the first of those."""
    page.evaluate("document.getElementById('side').style.opacity = 0")
    for width, height in SIZES[:1] if quick else SIZES:
        page.set_viewport_size({"width": width, "height": height})
        for scheme in SCHEMES[:1] if quick else SCHEMES:
            page.emulate_media(color_scheme=scheme)
            page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            page.screenshot(path=f"{stem}-{width}-{scheme}.png", animations="disabled")


def points() -> str:
    sections = [
        f"## {number:02}. {step['title']}\n\n"
        f"{step['question']} **{step['answers'][step['right']]}.**\n\n{step['explanation']}\n"
        for number, step in enumerate(LESSON, start=1)
    ]
    return "\n".join(["# The point of each step\n", *sections])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the pictures")
    parser.add_argument("points", type=Path, help="a file for the point of each step")
    parser.add_argument("--steps", type=int, nargs="+", help="take only these, counted from 1")
    parser.add_argument("--quick", action="store_true", help="take only the small, light pictures")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    arguments.points.write_text(points(), "utf-8")

    with playground() as address, chromium_page(*SIZES[0]) as page:
        page.emulate_media(reduced_motion="reduce")  # Each race and film then shows its end.
        for number, step in enumerate(LESSON, start=1):
            if arguments.steps and number not in arguments.steps:
                continue
            go_to(page, f"{address}#lesson={step['name']}")
            take(page, arguments.folder / f"{number:02}-before", arguments.quick)
            page.locator(".answers button").nth(step["right"]).click()
            wait_until_complete(page)
            take(page, arguments.folder / f"{number:02}-after", arguments.quick)


if __name__ == "__main__":
    main()
