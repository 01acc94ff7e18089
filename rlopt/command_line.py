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
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, fields
from typing import Any, NoReturn

from rlopt.errors import UserError, check_agents, describe
from rlopt.settings import Settings, flag

# These are the headings of `--help`, each with the names of the settings that stand under it.
FIRST = "Start with these"
WORKERS = {"Workers": "jobs scheduler"}
OF_A_RUN = {
    "Files and presets": "preset config out resume",
    "The task": "env env_args max_episode_steps endless action_mask log_info engine",
    "How long to train": "episodes steps batch seed",
    "The optimizer": "opt opt_args lr schedule clip",
    "The learner": "agent agent_args gamma exact_discount baseline baseline_args gae_lambda",
    "The policy": "policy policy_args hidden activation biases orthogonal log_std action_scale",
    "What the policy sees": "features features_args",
    "Regularizers": "l2 l1 entropy",
    "Stopping early": "stop_return stop_gradient stop_plateau patience",
}
HEADINGS = {
    "train": {FIRST: "env opt lr episodes seed preset out", **OF_A_RUN},
    "compare": {
        FIRST: "opts env against minutes out resume",
        "What is compared": "vary suite metric margin references",
        "How many runs are made": "seeds tunings trials tune_seeds",
        **WORKERS,
        **OF_A_RUN,
    },
    "tune": {FIRST: "env minutes against out resume", **WORKERS, **OF_A_RUN},
    "evaluate": {
        FIRST: "episodes greedy best against env_args",
        "Pictures": "picture video",
        "If the run uses your own code": "env features policy",
    },
    "export": {FIRST: "best", "If the run uses your own code": "env features policy"},
    "play": {
        FIRST: "opts env",
        "More parts to offer": "agent policy features baseline",
        "The server": "port no_browser",
    },
}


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
    for heading, settings in _sections(HEADINGS.get(name, {}), groups).items():
        section = parser.add_argument_group(heading)
        for item in settings:
            section.add_argument(flag(item.name), help=_help(item), **item.metadata["argparse"])
    return vars(parser.parse_args(argv))


def _sections(
    headings: Mapping[str, str], groups: Sequence[type[Settings]]
) -> dict[str, list[Field[Any]]]:
    """Put each setting under the first heading that lists it, or else under its class's title."""
    unplaced = {item.name: item for group in groups for item in fields(group)}
    sections = {}
    for heading, names in headings.items():
        sections[heading] = [unplaced.pop(name) for name in names.split() if name in unplaced]
    for group in groups:
        title = (group.__doc__ or "").splitlines()[0].rstrip(".")
        others = [item for item in fields(group) if item.name in unplaced]
        sections.setdefault(title, []).extend(others)
    return sections


def _help(item: Field[Any]) -> str:
    """Return a setting's explanation, and add its default unless the explanation gives one."""
    explanation = item.metadata["help"]
    default = item.metadata["default"]
    if default is True:
        default = "true"
    elif isinstance(default, list):
        default = " ".join(map(str, default))
    if default and "(default: " not in explanation:
        explanation += f" (default: {default})"
    return explanation.replace("%", "%%")  # argparse takes a single % for a placeholder.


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
