"""Search for the settings that suit a task, and leave the best policy in a run folder.

Any setting that you name stays as it is, and the others are searched.

    python -m rlopt.tune --env mine.py:Task
    python -m rlopt.tune --env mine.py:Task --minutes 5 --against mine.py:rule
    python -m rlopt.tune --env Acrobot-v1 --policy linear
    python -m rlopt.tune --resume runs/NAME --minutes 5
"""

import sys
import time
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from rlopt.command_line import execute, parse
from rlopt.errors import check_agents
from rlopt.settings.config import Config, Files
from rlopt.tuning.options import Options


def main(argv: Sequence[str] | None = None) -> int:
    started = time.monotonic()
    settings = parse("tune", __doc__, argv, Options, Files, Config)
    from rlopt.tuning.runner import search_for

    run = search_for(settings, started, as_command=True)
    print(run)
    return 0 if run.findings.is_finished else 130


class CallableModule(ModuleType):
    """`rlopt.tune` names both this module and a function, so the module can be called as that."""

    def __call__(self, **settings: Any) -> Any:
        check_agents()
        from rlopt.tuning.runner import tune

        return tune(**settings)


if __name__ == "__main__":
    execute(main)
else:
    sys.modules[__name__].__class__ = CallableModule
