"""Propose the next candidate: an opening, a leader of the stage before, or a changed leader."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rlopt.tuning.candidates import OPENINGS, UNORDERED, Candidate
from rlopt.tuning.record import Tried, ranked
from rlopt.tuning.space import Space

CHANCES_OF_THE_LEADERS = (0.55, 0.3, 0.15)  # of being the one that is changed
ATTEMPTS = 200  # at finding a change that is new

# These settings are changed more often or less often than the rest, which have a weight of 1.
WEIGHTS = {"lr": 3, "gae_lambda": 2, "gamma": 2, "hidden": 2, "agent": 0.4, "schedule": 0.4}


class Proposal(NamedTuple):
    candidate: Candidate
    parent: int | None = None  # the number of the trial of which it is a change


def newcomers(space: Space, earlier: list[Tried], count: int) -> list[Candidate]:
    """Return the candidates that a stage begins with. `earlier` is the stage before, if any."""
    if not earlier:
        return list(dict.fromkeys(map(space.normal_form, OPENINGS)))
    return [tried.candidate for tried in ranked(earlier)[:count]]


def changed_leader(
    space: Space, peers: list[Tried], taken: set[Candidate], rng: np.random.Generator
) -> Proposal | None:
    """Return one of the best of these trials with a setting or two changed, if any such is new."""
    leaders = ranked(peers)[: len(CHANCES_OF_THE_LEADERS)]
    chances = np.array(CHANCES_OF_THE_LEADERS[: len(leaders)])
    for _ in range(ATTEMPTS if leaders else 0):
        parent = leaders[rng.choice(len(leaders), p=chances / chances.sum())]
        candidate = parent.candidate
        for _ in range(rng.integers(1, 3)):
            candidate = _with_one_change(space, candidate, rng)
        if candidate not in taken:
            return Proposal(candidate, parent.number)
    return None


def _with_one_change(space: Space, candidate: Candidate, rng: np.random.Generator) -> Candidate:
    choices = space.choices(candidate)
    if not choices:
        return candidate
    weights = np.array([WEIGHTS.get(name, 1) for name in choices])
    name = list(choices)[rng.choice(len(choices), p=weights / weights.sum())]
    present = getattr(candidate, name)
    if name == "gamma" and present is None:
        present = min(choices[name], key=lambda gamma: abs(gamma - space.usual.gamma))
    others = _neighbours(present, choices[name], is_ordered=name not in UNORDERED)
    changed = replace(candidate, **{name: others[rng.integers(len(others))]})
    return space.normal_form(changed)


def _neighbours(value: Any, values: tuple[Any, ...], is_ordered: bool) -> list[Any]:
    """Return the values that one change can lead to. The nearest ones are listed twice."""
    if not is_ordered:
        return [other for other in values if other != value]
    place = values.index(value)
    places = [place + move for move in (-2, -1, -1, 1, 1, 2)]
    return [values[other] for other in places if 0 <= other < len(values)]
