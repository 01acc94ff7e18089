"""Count the other libraries' rules that train CartPole and resume. It needs the extra `guests`.

    python -m experiments.guests
    python -m experiments.guests torch.optim:RAdam optax:adabelief

Each rule makes 12 updates at its default rate, once unbroken and once with a resume half way.
"""

import importlib
import inspect
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import rlopt

EPISODES = 192


def rules() -> list[str]:
    """Return the name of every rule that the three libraries list."""
    optim = importlib.import_module("torch.optim")
    classes = [getattr(optim, name) for name in optim.__all__]
    names = [
        f"torch.optim:{kind.__name__}"
        for kind in classes
        if isinstance(kind, type) and optim.Optimizer in kind.__mro__[1:]
    ]
    aliases = importlib.import_module("optax._src.alias")
    for name, function in inspect.getmembers(aliases, inspect.isfunction):
        if function.__module__ == aliases.__name__ and not name.startswith("_"):
            names.append(f"optax:{name}")
    listed = importlib.import_module("pytorch_optimizer.optimizer").OPTIMIZERS.values()
    own = [kind for kind in listed if kind.__module__.startswith("pytorch_optimizer")]
    return names + [f"pytorch_optimizer:{kind.__name__}" for kind in own]


def outcome(name: str) -> tuple[str, str]:
    """Return what became of a rule, and any message."""
    try:
        unbroken = rlopt.run(opt=name, episodes=EPISODES, batch=16, quiet=True)
    except rlopt.UserError as refusal:
        return "is refused", str(refusal)
    if len(unbroken.returns) < EPISODES:
        return "diverges", ""
    with tempfile.TemporaryDirectory() as scratch:
        folder = str(Path(scratch, "run"))
        try:
            half = rlopt.run(opt=name, episodes=EPISODES // 2, batch=16, out=folder, quiet=True)
            resumed = rlopt.run(resume=folder, episodes=EPISODES, quiet=True)
        except rlopt.UserError as refusal:
            return "trains, but cannot be resumed", str(refusal)
    if not np.array_equal(resumed.theta, unbroken.theta):
        return "resumes differently", ""
    if np.array_equal(half.theta, unbroken.theta):
        return "does not move", ""
    return "trains and resumes", ""


def main() -> None:
    warnings.simplefilter("ignore")
    counts: Counter[tuple[str, str]] = Counter()
    for name in sys.argv[1:] or rules():
        result, message = outcome(name)
        counts[name.partition(":")[0], result] += 1
        if result != "trains and resumes":
            print(f"{name} {result}. {message}", flush=True)
    for (library, result), count in sorted(counts.items()):
        print(f"{count:4} {library}: {result}")


if __name__ == "__main__":
    main()
