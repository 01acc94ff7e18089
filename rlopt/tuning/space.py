"""The space says which settings are open on one task, and turns a candidate into a run's config."""

import contextlib
import copy
import math
from collections.abc import Mapping
from typing import Any

from agents.critic import usual_cosines
from rlopt.comparison.isolation import Isolated
from rlopt.comparison.space import rounded
from rlopt.settings.config import MAX_BATCH, NAMES, PARTS, Config
from rlopt.settings.setup import Setup
from rlopt.training import assemble, defaults, limits
from rlopt.training.numerics import repeatable
from rlopt.training.pilot import pilot_within
from rlopt.tuning.candidates import VALUES, Candidate

# If the user names any of these, the candidate's setting of that key is not searched. A rate or an
# argument means something only for one part, so naming it holds that part still too.
HELD_BY = {
    "agent": ("agent", "agent_args", "lr", "entropy", "baseline", "baseline_args"),
    "opt": ("opt", "opt_args", "lr"),
    "hidden": ("hidden", "policy_args"),
    "features": ("features", "features_args"),
    "epochs": ("agent_args.epochs",),
    "minibatch": ("agent_args.minibatch",),
    "cosines": ("baseline_args.cosines",),
}
MOST_TILED = 8  # numbers in an observation. With more, nearly every step has a tile of its own.
FEWEST_UPDATES = 40  # On a slow task, a batch is small enough for so many in the time allowed.
SMALLEST_MINIBATCH = 32
SLOW_STEP = 5e-4  # seconds. Beside so slow a step, learning takes little time.
SHARE_FOR_A_PILOTS_TRIAL = 0.015  # of the time. Where actions are real, a pilot makes several.


def names_in(given: Mapping[str, Any], setup: Setup) -> list[str]:
    """Return the settings that the user named. A part's argument is as in `agent_args.epochs`."""
    names = [name for name in given if name != "chosen" and name not in given.get("chosen", ())]
    for part in PARTS:
        key = f"{part}_args"
        if part in given and not isinstance(given[part], str):  # An object brings its arguments.
            names += [f"{key}.{argument}" for argument in setup.config.arguments(part)]
        elif key in names:
            arguments = Config.of({key: given[key]}).arguments(part)
            names += [f"{key}.{argument}" for argument in arguments]
    if "lr" not in setup.chosen and "lr" not in names:
        names.append("lr")
    return names


def setup_of(settings: Mapping[str, Any], users_sources: Mapping[str, Any]) -> Setup:
    """Return a setup whose built-in parts are found by name, and whose others are the user's."""
    built_in = [part for part in NAMES if settings.get(part) in (None, *NAMES[part])]
    setup = Setup.of(settings, built_in)
    return Setup(setup.config, {**users_sources, **setup.sources})


class Space:
    def __init__(self, base: Setup, named: list[str], seconds: float) -> None:
        """`base` has the user's settings, which `named` lists. The search has so many `seconds`."""
        self.base = base
        self.named = named
        self.seconds = seconds
        self.isolated = Isolated.of(base.sources)
        self.fixed = self._fixed_settings()

        with repeatable(), self.isolated.fresh() as sources:
            fresh = Setup(base.config, sources, base.chosen)
            with contextlib.closing(assemble.make_environment(fresh)) as self.environment:
                self.pilot = pilot_within(self.environment, SHARE_FOR_A_PILOTS_TRIAL * seconds)
                self.usual = defaults.settled(fresh, self.environment, self.pilot)[0].config
                self.episode_length = self.pilot.typical_length
                self.seconds_per_step = self.pilot.seconds_per_step

        # This is in steps a second. It is the environment's own until a search has timed training.
        self.pace = 1 / self.seconds_per_step if self.seconds_per_step else math.inf

    @property
    def has_a_budget(self) -> bool:
        """Say whether the user has set the length of every run."""
        return "steps" in self.named or "episodes" in self.named

    @property
    def is_slow(self) -> bool:
        return self.seconds_per_step > SLOW_STEP

    @property
    def episode_seconds(self) -> float:
        """Return about how long a trained policy's episode may take in plain Python."""
        return self.seconds_per_step * min(self.environment.limit, 5 * self.episode_length)

    def choices(self, candidate: Candidate) -> dict[str, tuple[Any, ...]]:
        """Return the values of each setting that is open, and that matters to this candidate."""
        values = dict(VALUES)
        if self.fixed.get("policy") == "mlp":
            values["hidden"] = tuple(filter(None, values["hidden"]))
        can_be_tiled = len(self.environment.continuous) <= MOST_TILED
        if not can_be_tiled or self._must_have_layers():
            values["features"] = ("tracking", "scaled")

        agent = self._agent(candidate)
        baseline = self._baseline(candidate)
        is_tiled = candidate.features == "tiles" and "tiles" in values["features"]
        is_tiled = is_tiled and self._is_open("features") and not self.environment.n_states
        may_have_layers = self.fixed.get("policy", "mlp") == "mlp" and not is_tiled
        matters = {
            "opt": agent != "natural",  # It hands over whole steps, which SGD takes as they are.
            "hidden": may_have_layers,
            "activation": may_have_layers and (bool(candidate.hidden) or self._must_have_layers()),
            "features": not self.environment.n_states,
            "gae_lambda": baseline in ("critic", "network"),
            "entropy": agent == "ppo",  # The other learners weigh it in the rewards' own units.
            "log_std": self.pilot.has_real_actions,
            "endless": baseline == "critic",
            "epochs": agent == "ppo",
            "minibatch": agent == "ppo",
            "cosines": baseline == "critic" and not self.environment.n_states,
        }
        return {
            name: values[name] for name in values if self._is_open(name) and matters.get(name, True)
        }

    def normal_form(self, candidate: Candidate) -> Candidate:
        """Return the candidate with its usual values wherever its own would make no difference."""
        choices = self.choices(candidate)
        kept = {k: v for k, v in vars(candidate).items() if k in choices and v in choices[k]}
        return Candidate(**kept)

    def config(self, candidate: Candidate, growth: float) -> Config:
        """Return a run's settings, for a trial that is `growth` times as long as the shortest.

        Its budget is yet to be set. The candidate must be in normal form.
        """
        choices = self.choices(candidate)
        searched = self._searched_settings(candidate, choices, growth)
        settings = searched | self.fixed
        for key in "agent_args", "baseline_args":
            settings[key] = searched.get(key, {}) | self.fixed.get(key, {})

        with repeatable(), self.isolated.fresh() as sources:
            setup = setup_of(settings, sources)
            environment = copy.copy(self.environment)  # A large batch may lower its limit.
            if "batch" in choices:
                most = limits.largest_batch(setup.config, environment) // 2
                setup.config.batch = max(2, min(setup.config.batch, most))
            config = defaults.settled(setup, environment, self.pilot)[0].config
        if "lr" in choices and config.lr:
            config.lr = rounded(config.lr * candidate.lr)
        return config

    def _searched_settings(
        self, candidate: Candidate, choices: Mapping[str, Any], growth: float
    ) -> dict[str, Any]:
        plain = "opt", "schedule", "activation", "features", "gamma", "gae_lambda", "entropy"
        settings = {name: getattr(candidate, name) for name in plain if name in choices}
        settings["agent"] = self._agent(candidate)
        settings["baseline"] = self._baseline(candidate)
        if settings["agent"] == "natural" and self._is_open("opt"):
            settings["opt"] = "sgd"
        if self._must_have_layers() or ("hidden" in choices and candidate.hidden):
            settings |= {"policy": "mlp", "hidden": candidate.hidden}
        if "log_std" in choices:
            settings["log_std"] = round(self.usual.log_std + candidate.log_std, 2)

        # A longer run spends its time evenly on more updates, and on less noise in each.
        largest = self.pace * self.seconds / FEWEST_UPDATES
        steps = min(candidate.batch, largest) * math.sqrt(growth)
        settings["batch"] = min(MAX_BATCH, max(2, round(steps / self.episode_length)))
        steps = self.fixed.get("batch", settings["batch"]) * self.episode_length

        settings["agent_args"] = {}
        if "epochs" in choices:
            settings["agent_args"]["epochs"] = candidate.epochs
        if "minibatch" in choices:
            minibatch = int(rounded(steps * candidate.minibatch, 2))
            settings["agent_args"]["minibatch"] = max(SMALLEST_MINIBATCH, minibatch)

        settings["baseline_args"] = {}
        if "cosines" in choices:
            usual = usual_cosines(len(self.environment.continuous))
            settings["baseline_args"]["cosines"] = round(usual * candidate.cosines)
        if "endless" in choices and candidate.endless:
            settings["endless"] = True
            settings["baseline_args"]["optimistic"] = candidate.endless == "optimistic"
        return settings

    def _fixed_settings(self) -> dict[str, Any]:
        """Return the user's settings as plain values, with only the arguments that they named."""
        config = self.base.config
        fixed = {name: getattr(config, name) for name in self.named if "." not in name}
        fixed["env"] = config.env
        for part in PARTS:
            key = f"{part}_args"
            arguments = config.arguments(part).items()
            fixed[key] = {k: v for k, v in arguments if f"{key}.{k}" in self.named}
        if self.base.is_own("agent"):  # It may have a choice of features of its own.
            fixed["features"] = config.features
        if self.base.is_own("opt") and "lr" not in fixed:
            fixed["lr"] = config.lr  # This is its default, which a candidate multiplies.
        return fixed

    def _is_open(self, name: str) -> bool:
        if name == "features" and self.base.is_own("agent"):
            return False
        return not any(holder in self.named for holder in HELD_BY.get(name, (name,)))

    def _must_have_layers(self) -> bool:
        return self.fixed.get("policy") == "mlp" or "hidden" in self.named

    def _agent(self, candidate: Candidate) -> str:
        return candidate.agent if self._is_open("agent") else self.base.config.agent

    def _baseline(self, candidate: Candidate) -> str | None:
        """Where the learner is searched, each has the critic, since that has the least variance."""
        return "critic" if self._is_open("agent") else self.base.config.baseline
