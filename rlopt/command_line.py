"""What the commands share: flags made from a `Settings` class, and errors without tracebacks."""

import argparse
import gc
import io
import os
import re
import shlex
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, NoReturn

from rlopt.errors import UserError, check_agents, describe
from rlopt.settings import Settings, flag


def parse(
    name: str, about: str | None, argv: Sequence[str] | None, *groups: type[Settings], **place: str
) -> dict[str, Any]:
    """The settings that were typed, and no others. `place` names the positional arguments."""
    parser = argparse.ArgumentParser(
        f"python -m rlopt.{name}",
        description=about,
        usage=" ".join(["%(prog)s", *map(str.upper, place), "[flags]"]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    for key, explanation in place.items():
        parser.add_argument(key, metavar=key.upper(), help=explanation)
    for group in groups:
        section = parser.add_argument_group((group.__doc__ or "").splitlines()[0].rstrip("."))
        for item in fields(group):
            default = item.metadata["default"]
            explanation = item.metadata["help"] + (f" (default: {default})" if default else "")
            section.add_argument(
                flag(item.name), help=explanation.replace("%", "%%"), **item.metadata["argparse"]
            )
    return vars(parser.parse_args(argv))


def execute(command: Callable[[], int]) -> NoReturn:
    """Run a command and exit with its code."""
    gc.set_threshold(500_000)  # collecting garbage while libraries load costs a quarter of a run
    for name in "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS":  # macOS has no other way
        os.environ.setdefault(name, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = _plain_warning
    try:
        check_agents()
        code = command()
    except (UserError, NotImplementedError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        code = 2
    except MemoryError as error:
        print(f"error: {describe(error)}", file=sys.stderr)
        code = 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        code = 130
    gc.freeze()  # for a quick exit. Loading a user's code arranges to undo this
    sys.exit(code)


def _plain_warning(message: Warning | str, *_: Any, **__: Any) -> str:
    """Without the colour codes that Gymnasium puts in, even for a file."""
    return "warning: " + re.sub(r"\x1b\[\d+m|WARN: ", "", str(message)) + "\n"


def shell_command(*words: object) -> str:
    """Words quoted for this system's shell."""
    texts = [str(word) for word in words]
    if os.name != "nt":
        return shlex.join(texts)
    # list2cmdline quotes a word with a space. The shell's own special characters need that too.
    quoted = (subprocess.list2cmdline([word]) for word in texts)
    return " ".join(f'"{w}"' if set(w) & set("&|<>^(),;'") and w[0] != '"' else w for w in quoted)
