"""Open the playground: a live page with a guided lesson, where optimizers race and agents learn.

    python -m rlopt.play
    python -m rlopt.play --opts mine.py:Mine lion

Saving a file that a flag names updates the page. Ctrl-C ends it.
"""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass

from rlopt.command_line import execute, parse
from rlopt.errors import UserError
from rlopt.settings import Settings, setting, switch, text, whole


def _names(value: object) -> list[str]:
    return [text(name) for name in (value if isinstance(value, list) else [value])]


def _own(kind: str) -> list[str] | None:
    about = f"{kind} to offer as well, as names or file.py:Name"
    return setting(None, _names, about, nargs="+", action="extend", metavar="NAME")


@dataclass
class Options(Settings):
    """Settings."""

    port: int = setting(2718, whole(0, 65535), "if it is in use, another is taken", metavar="N")
    no_browser: bool = setting(False, switch, "only print the address", action="store_true")
    opts: list[str] | None = _own("optimizers")
    env: list[str] | None = _own("tasks")
    agent: list[str] | None = _own("learners")
    policy: list[str] | None = _own("policies")
    features: list[str] | None = _own("feature maps")
    baseline: list[str] | None = _own("baselines")


def main(argv: Sequence[str] | None = None) -> int:
    own = vars(Options.of(parse("play", __doc__, argv, Options)))
    port, no_browser = own.pop("port"), own.pop("no_browser")
    if not importlib.util.find_spec("aiohttp"):
        raise UserError(
            "the playground needs the extra `play`. In rlopt's folder, run: "
            'python -m pip install ".[play]"'
        )

    from rlopt.playground.server import serve

    serve({name: names or [] for name, names in own.items()}, port, not no_browser)
    return 0


if __name__ == "__main__":
    execute(main)
