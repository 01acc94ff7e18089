"""Which optimizer is better than Adam? Sixteen under REINFORCE, and nine under the usual PPO.

    python -m experiments.flagship
    python -m experiments.flagship --only REINFORCE --minutes 10

Each learner has a comparison under runs/, with its report. The command goes on from those that
are there. A control that uses no gradient takes part in both.
"""

import argparse
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import rlopt
from experiments.study import FIGURES
from rlopt.comparison.plots import scores
from rlopt.comparison.plots.figures import styled
from rlopt.comparison.tables import verdict_on
from rlopt.records.plots import save, style
from rlopt.settings.config import NAMES

CONTROL = "random search"
HOME = "experiments.random_search"
OPTS = {name: name for name in NAMES["opt"]}
OPTS[CONTROL] = f"{HOME}:RandomSearch,agent={HOME}:Returns,baseline=none,batch=4"
OPTS["SOAP"] = "pytorch_optimizer:SOAP"
UNDER_PPO = "adam sgd momentum rmsprop lion schedulefree prodigy muon SOAP".split()  # noqa: SIM905

TERMS: dict[str, Any] = {"against": "adam", "margin": "5%"}
FIRST_ROUND: dict[str, Any] = {"tunings": 4, "trials": 16, "tune_seeds": 2, "seeds": 16}
LEARNERS: dict[str, dict[str, Any]] = {
    "REINFORCE": {
        "opts": {name: OPTS[name] for name in [*NAMES["opt"], CONTROL]},
        "suite": "classic",
    },
    "PPO": {
        "opts": {name: OPTS[name] for name in [*UNDER_PPO, CONTROL]},
        "env": ["CartPole-v1", "Acrobot-v1", "Pendulum-v1", "examples/inventory.py:Inventory"],
        "agent": "ppo",
        "policy": "mlp",
        "hidden": [32, 32],
        "baseline": "network",
        "clip": 0.5,
        "endless": True,
        "steps": 40_000,
    },
}


def measure(learner: str, root: Path, minutes: float, **changes: Any) -> rlopt.Comparison:
    folder = root / f"flagship-{learner.lower()}"
    where: dict[str, Any] = {"resume" if folder.exists() else "out": folder}
    settings = TERMS | FIRST_ROUND | LEARNERS[learner] | where | changes
    return rlopt.compare_optimizers(minutes=minutes, **settings)


def table(results: dict[str, rlopt.Comparison]) -> str:
    """Return each contender's score minus Adam's, and the verdict on that, under each learner."""
    columns = []
    for result in results.values():
        columns.append(
            {
                label: f"{pair.lead_of(label).text('z.3f')} | {verdict_on(label, result.overall)}"
                for label, pair in result.overall.judgement.contrasts.items()
            }
        )
    labels = dict.fromkeys(label for column in columns for label in column)
    lines = [["minus Adam", *(f"{learner} | " for learner in results)]]
    lines += [["---", *["--: | ---"] * len(results)]]
    lines += [[label, *(column.get(label, " | ") for column in columns)] for label in labels]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(results: dict[str, rlopt.Comparison]) -> Figure:
    figure = Figure(figsize=(4.6 * len(results), 4.2), layout="constrained")
    for number, (learner, result) in enumerate(results.items(), 1):
        with styled(result) as pen:
            axes = figure.add_subplot(1, len(results), number)
            style(axes, title=learner)
            scores.differences(pen, result.overall, axes)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.flagship", description=__doc__)
    parser.add_argument("--only", choices=LEARNERS, help="one of the two learners")
    parser.add_argument("--minutes", type=float, default=60, help="for each (default: 60)")
    options = parser.parse_args()

    learners = [options.only] if options.only else list(LEARNERS)
    results = {name: measure(name, Path("runs"), options.minutes, quiet=False) for name in learners}
    print(table(results))
    outcomes = [pair.outcome for result in results.values() for pair in result.pairs]
    print(f"\n{len(outcomes) - outcomes.count('undecided')} of {len(outcomes)} are decided.")
    save(draw(results), FIGURES / "against_adam.png")


if __name__ == "__main__":
    main()
