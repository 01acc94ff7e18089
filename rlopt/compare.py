"""Find out which optimizer to use, with which settings, and how sure that is.

Each contender's settings are tuned on the same budget, several times over. The winners then run on
fresh seeds, and more runs go to the pairs that are still in doubt. The answer is a command to use.

    python -m rlopt.compare
    python -m rlopt.compare --opts adam mine.py:Mine --against adam --minutes 5
    python -m rlopt.compare --opts sgd adam --vary batch=4,16 baseline=none,value
    python -m rlopt.compare --suite classic

A value that a contender names is fixed. With --lr, nothing is tuned. --seed is the first seed.
"""

import sys
from collections.abc import Sequence

from rlopt.command_line import execute, parse, shell_command
from rlopt.comparison.config import Protocol, Shared
from rlopt.settings.config import Files


def main(argv: Sequence[str] | None = None) -> int:
    settings = parse("compare", __doc__, argv, Protocol, Files, Shared)

    from rlopt.comparison.runner import compare

    words = sys.argv[1:] if argv is None else argv
    print(compare(settings, command=shell_command("python", "-m", "rlopt.compare", *words)))
    return 0


if __name__ == "__main__":
    execute(main)
