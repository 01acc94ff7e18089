"""Say what a search found: how to act, what that earns, and which settings mattered."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.command_line import shell_command
from rlopt.comparison.tables import style_for
from rlopt.intervals import Estimate, mean_interval
from rlopt.settings import flag
from rlopt.settings.config import Config
from rlopt.settings.parts import short_name
from rlopt.training.result import Run
from rlopt.training.rules import Match
from rlopt.training.summary import resume_command
from rlopt.tuning.record import Tried
from rlopt.tuning.stages import FEWEST_STEPS

FEWEST_CHANGES = 8  # With fewer trials that changed a setting, nothing is said of what mattered.
MOST_NAMED = 3
NOTABLE = 0.25  # A setting is named if it had this share of the largest effect.
FLAGS = {
    "epochs": "--agent-args epochs",
    "minibatch": "--agent-args minibatch",
    "cosines": "--baseline-args cosines",
}


class Findings(NamedTuple):
    greedy: bool  # whether to take the likeliest action, and not to sample
    returns: Array  # of fresh episodes that chose nothing; empty if there was no time for any
    match: Match | None  # with the rule that `against` named, on those episodes
    against: str | None  # that rule's name, if a command can give it
    mattered: list[str]  # the settings on which the score depended most
    trials: int
    is_finished: bool
    has_the_users_budget: bool  # whether the user set the length of every run

    @property
    def score(self) -> Estimate | None:
        return mean_interval(self.returns) if len(self.returns) else None


@dataclass(eq=False, repr=False, kw_only=True)
class TunedRun(Run):
    """This is an ordinary run, which also knows what the search found."""

    findings: Findings

    def __repr__(self) -> str:
        return "\n".join([*_result(self), "", *_next_steps(self)]).rstrip()


def what_mattered(trials: list[Tried]) -> list[str]:
    """Return the settings whose changes moved the score most, with the largest effect first.

    A trial is set beside the one that it is a change of. Effects are ranks within a stage, so that
    one collapse does not outweigh all else.
    """
    by_number = {tried.number: tried for tried in trials}
    effects: dict[str, list[float]] = {}
    n_changes = 0
    for child in trials:
        parent = by_number.get(child.parent) if child.parent is not None else None
        if parent is None:
            continue
        n_changes += 1
        peers = [t for t in trials if (t.round, t.stage) == (child.round, child.stage)]
        effect = abs(_standing(child, peers) - _standing(parent, peers))
        before = vars(parent.candidate)
        changed = [name for name, value in vars(child.candidate).items() if value != before[name]]
        for name in changed:
            effects.setdefault(name, []).append(effect / len(changed))
    if n_changes < FEWEST_CHANGES:
        return []

    # One more change with no effect is counted in, so that a single large one does not come first.
    sizes = {name: sum(each) / (len(each) + 1) for name, each in effects.items()}
    largest = sorted(sizes, key=lambda name: -sizes[name])[:MOST_NAMED]
    return [name for name in largest if sizes[name] > NOTABLE * sizes[largest[0]]]


def _standing(tried: Tried, peers: list[Tried]) -> float:
    """Return the share of its peers that a trial beats."""
    scores = np.array([-np.inf if peer.score is None else peer.score for peer in peers])
    return 0.0 if tried.score is None else float(np.mean(scores < tried.score))


def _result(run: TunedRun) -> list[str]:
    findings = run.findings
    config = run.config
    so_far = "" if findings.is_finished else " so far"
    lines = [
        f"The best of {findings.trials:,} trials{so_far} on {short_name(config.env)} is "
        f"{_learner(config)}, trained for {run.steps:,} steps.",
        *_scores(findings),
    ]
    if findings.mattered:
        *others, last = [FLAGS.get(name, flag(name)) for name in findings.mattered]
        listed = f"{', '.join(others)} and {last}" if others else last
        lines.append(f"Of the settings that were changed, the score depended most on {listed}.")
    else:
        lines.append("These trials do not show which settings matter.")
    if run.steps < FEWEST_STEPS and not findings.has_the_users_budget:
        lines.append("Most tasks need more steps than that, so more --minutes may well do better.")
    if run.status == "interrupted":
        lines.append("Time ran out before that run's last steps, so its settings train it further.")
    elif run.advice and not findings.greedy:  # The advice judges the sampled policy.
        lines.append(run.advice.partition(" Try ")[0].partition(" With --preset")[0])
    return [line for line in lines if line]


def _scores(findings: Findings) -> list[str]:
    way = "Act greedily" if findings.greedy else "Sample the actions, which beats acting greedily"
    score = findings.score
    if score is None:
        return [f"{way}. No time was left to score it on fresh episodes, so evaluate it."]
    style = style_for([score])
    lines = [
        f"{way}. Mean return over {len(findings.returns):,} fresh episodes: "
        f"{score.text(style)} (95% interval)"
    ]
    if match := findings.match:
        lines.append(f"The rule's: {mean_interval(match.rule).text(style)}")
        lines.append(f"Difference: {match.difference.text(style)}. {match.verdict}")
    return lines


def _learner(config: Config) -> str:
    policy = f"a {short_name(config.policy)} policy"
    if config.policy == "mlp":
        layers = "a hidden layer" if len(config.hidden) == 1 else "hidden layers"
        policy = f"{layers} of {' and '.join(map(str, config.hidden))} units"
    if config.features == "tiles":
        policy += " on tiles"
    return f"{short_name(config.agent)} with {short_name(config.opt)} and {policy}"


def _next_steps(run: TunedRun) -> list[str]:
    if not run.folder:
        return []
    folder: Path = run.folder

    def command(name: str, *words: object) -> str:
        return shell_command("python", "-m", f"rlopt.{name}", *words)

    greedy = ["--greedy"] if run.findings.greedy else []
    against = ["--against", run.findings.against] if run.findings.against else []
    more = ["--episodes", max(20, len(run.findings.returns))]
    lines = [
        f"Files:       {folder}",
        f"Evaluate:    {command('evaluate', folder, *greedy, *against, *more)}",
        f"Train again: {command('train', '--config', folder / 'config.toml')}",
    ]
    if greedy:
        lines.append(f"Export:      {command('export', folder, 'policy.py')}")
    if not run.findings.is_finished:
        lines.append(f"Resume:      {resume_command('tune', folder)}")
    return lines
