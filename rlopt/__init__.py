"""Policy gradients by hand, sixteen optimizers, and a fair comparison between them."""

import importlib
from typing import TYPE_CHECKING, Any

from rlopt.assignment.handover import hand_over
from rlopt.errors import UserError, check_agents

if TYPE_CHECKING:
    from agents.reinforce import Reinforce
    from rlopt.comparison.result import Comparison
    from rlopt.comparison.runner import compare_optimizers
    from rlopt.loading import load
    from rlopt.optimizers import Optimizer
    from rlopt.runner import run
    from rlopt.simulators.own.simulator import Simulator
    from rlopt.training.result import Run
    from rlopt.tuning.runner import tune

__all__ = [
    "Comparison",
    "Optimizer",
    "Reinforce",
    "Run",
    "Simulator",
    "UserError",
    "compare_optimizers",
    "load",
    "run",
    "tune",
]

_HOMES = {
    "Optimizer": "rlopt.optimizers",
    "Comparison": "rlopt.comparison.result",
    "compare_optimizers": "rlopt.comparison.runner",
    "Reinforce": "agents.reinforce",
    "Run": "rlopt.training.result",
    "Simulator": "rlopt.simulators.own.simulator",
    "run": "rlopt.runner",
    "load": "rlopt.loading",
}


def __getattr__(name: str) -> Any:
    """Load each part on first use: `--help` stays quick, and a broken file harms no other."""
    if name in ("optimizers", "more_optimizers", "tune"):  # `tune` is a module that can be called.
        return importlib.import_module(f"rlopt.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'rlopt' has no attribute {name!r}")
    check_agents()
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


hand_over(__file__)
