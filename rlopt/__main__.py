"""`rlopt COMMAND` is `python -m rlopt.COMMAND`."""

import importlib
import importlib.util
import sys

from rlopt.command_line import execute

COMMANDS = {
    "train": "train one agent",
    "evaluate": "score a saved policy",
    "export": "write a saved policy as a file that needs no rlopt",
    "compare": "tune several optimizers and compare them",
    "tune": "search for the settings that suit a task, and train with them",
    "play": "open the live playground",
    "check": "check the tasks of an assignment",
    "experiment": "run an experiment of an assignment",
    "course": "build an assignment, or grade it",
}


def main() -> None:
    name, *argv = sys.argv[1:] or ["--help"]
    offered = [command for command in COMMANDS if importlib.util.find_spec(f"rlopt.{command}")]
    if name not in offered:  # a handout has no `course`
        print("usage: rlopt COMMAND [flags]\n")
        print(*(f"  {command:<10} {COMMANDS[command]}" for command in offered), sep="\n")
        print("\n`rlopt COMMAND --help` explains a command's flags.")
        sys.exit(0 if name in ("-h", "--help") else f"error: there is no command {name!r}")
    execute(lambda: importlib.import_module(f"rlopt.{name}").main(argv))


if __name__ == "__main__":
    main()
