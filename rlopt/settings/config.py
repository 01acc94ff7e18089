"""These are a run's settings. Each is a flag, a config file's key and a keyword of `rlopt.run`."""

import json
import math
from dataclasses import dataclass
from typing import Any

import tomli_w

from rlopt.errors import UserError
from rlopt.settings.arguments import pairs, words_of
from rlopt.settings.fields import (
    Settings,
    choice,
    fraction,
    location,
    non_negative,
    positive,
    real,
    setting,
    several,
    switch,
    text,
    whole,
)
from rlopt.settings.schedules import SCHEDULES

MAX_EPISODES = 20_000_000
MAX_BATCH = 65_536
MAX_LAYERS = 64
MAX_LENGTH = 1_000_000  # steps in an episode
MAX_FEATURES = 200_000
MAX_NUMBERS = 250_000_000  # in one padded batch, and in theta
USUAL_GAMMA = 0.99
USUAL_LOG_STD = -0.5

# These are the built-in parts, by their settings and their names. Any other class in one of these
# modules is found by its own name.
NAMES = {
    "agent": {
        "reinforce": "agents.reinforce:Reinforce",
        "natural": "agents.natural:Natural",
        "ppo": "agents.ppo:PPO",
        "exact": "agents.exact:Exact",
    },
    "policy": {
        "mlp": "agents.networks:MLP",
        "linear": "agents.networks:Linear",
        "sigmoid": "agents.networks:Linear",
    },
    "features": {
        "scaled": "agents.features:ScaledFeatures",
        "tracking": "agents.features:TrackingFeatures",
        "raw": "agents.features:RawFeatures",
        "tiles": "agents.tiles:TileFeatures",
    },
    "baseline": {
        "leave-one-out": "agents.baselines:LeaveOneOut",
        "none": "agents.baselines:NoBaseline",
        "running": "agents.baselines:RunningBaseline",
        "value": "agents.baselines:ValueBaseline",
        "critic": "agents.critic:Critic",
        "network": "agents.value_network:ValueNetwork",
    },
    "opt": {
        "sgd": "rlopt.optimizers:SGD",
        "momentum": "rlopt.optimizers:Momentum",
        "nesterov": "rlopt.optimizers:Nesterov",
        "ema": "rlopt.optimizers:EMAMomentum",
        "adagrad": "rlopt.optimizers:AdaGrad",
        "rmsprop": "rlopt.optimizers:RMSProp",
        "adam": "rlopt.optimizers:Adam",
        "adamw": "rlopt.more_optimizers:AdamW",
        "amsgrad": "rlopt.more_optimizers:AMSGrad",
        "nadam": "rlopt.more_optimizers:NAdam",
        "adadelta": "rlopt.more_optimizers:AdaDelta",
        "lion": "rlopt.more_optimizers:Lion",
        "ademamix": "rlopt.more_optimizers:AdEMAMix",
        "schedulefree": "rlopt.more_optimizers:ScheduleFree",
        "prodigy": "rlopt.more_optimizers:Prodigy",
        "muon": "rlopt.more_optimizers:Muon",
    },
}
PARTS = ("env", *NAMES)  # in the order in which they are resolved

# Unless the user names them, these follow the task or the learner. So does the rate.
FOLLOW_THE_TASK = ("batch", "episodes", "gamma", "endless", "action_scale", "log_std", "features")


def _part(name: str, default: str | None, about: str) -> Any:
    """Declare a setting that names a part."""
    known = ", ".join(NAMES.get(name, ["a Gymnasium id", "module:Env-v0"]))
    return setting(default, text, f"{about}: {known}, or your own as file.py:Name", metavar="NAME")


def _arguments(example: str) -> Any:
    """Declare a setting that holds a part's own arguments."""
    about = f"its other settings, such as {example}"
    return setting({}, pairs, about, nargs="+", action="extend", metavar="KEY=VALUE")


def _switch(about: str, default: bool | None = False) -> Any:
    """Declare a setting that is turned on by naming it."""
    return setting(default, switch, about, nargs="?", const=True, metavar="true|false")


@dataclass
class Config(Settings):
    """Settings of a run.

    As the user gives them, some are left open: None, or "auto" for the engine. resolving.py chooses
    those that name a part, and training/defaults.py those that depend on the task. A type here is
    that of the value which a run ends up with.
    """

    opt: str = _part("opt", "adam", "the optimizer")
    opt_args: dict[str, Any] = _arguments("beta1=0.8 eps=1e-5")
    lr: float | None = setting(
        None, non_negative, "the step size (default: one that suits the learner and the policy)"
    )
    schedule: str = setting(
        "constant", choice(*SCHEDULES), f"how the step size shrinks: {', '.join(SCHEDULES)}"
    )
    clip: float | None = setting(None, positive, "shorten any gradient longer than this")

    env: str = _part("env", "CartPole-v1", "the task")
    env_args: dict[str, Any] = _arguments("is_slippery=False")
    max_episode_steps: int | None = setting(
        None,
        whole(1, MAX_LENGTH),
        "cut episodes off here (default: the environment's own limit, if it has one)",
        metavar="N",
    )
    endless: bool | None = _switch(
        "the episode limit only cuts off a task that goes on, and is not its end "
        "(default: only if rlopt set the limit, for a task that never ends)",
        default=None,
    )
    action_mask: bool = _switch(
        'never choose an action that info["action_mask"], the method action_masks() or '
        'observation["action_mask"] forbids'
    )
    log_info: list[str] | None = setting(
        None, several(text), "log the mean of these numbers in `info`", nargs="+", metavar="KEY"
    )
    engine: str = setting(
        "auto",
        choice("auto", "compiled", "gymnasium"),
        "what plays the episodes: compiled, gymnasium, or auto for compiled where that is valid",
    )

    seed: int = setting(0, whole(0, 2**63 - 1), "the same seed gives the same run")
    episodes: int | None = setting(
        None,
        whole(1, MAX_EPISODES),
        "the budget, rounded up to whole batches (default: 1600, or more if they are short)",
    )
    steps: int | None = setting(
        None, whole(1, 10**13), "a budget in environment steps, in place of --episodes", metavar="N"
    )
    batch: int = setting(
        None, whole(1, MAX_BATCH), "episodes for each update (default: by their length; often 16)"
    )
    gamma: float = setting(
        None, fraction, "the discount (default: 0.99, or more for a critic in long episodes)"
    )
    exact_discount: bool = _switch("weigh step t by gamma^t, as the discounted objective asks")

    agent: str = _part("agent", "reinforce", "the learner")
    agent_args: dict[str, Any] = _arguments("epochs=10 for ppo, or kl=0.01 for natural")
    policy: str = _part("policy", "linear", "the network")
    policy_args: dict[str, Any] = _arguments("those that your own class takes")
    hidden: list[int] = setting(
        [8],
        several(whole(1, 4096)),
        "units in each layer of the mlp and of a value network",
        nargs="+",
        metavar="N",
    )
    activation: str = setting(
        "tanh", choice("tanh", "relu"), "the function between a network's layers: tanh or relu"
    )
    biases: bool = _switch("give the mlp biases in every layer, and not only in its first", True)
    orthogonal: bool = _switch("start the hidden layers from orthogonal matrices")
    log_std: float = setting(
        None,
        real("from -20 to 20", lambda x: abs(x) <= 20),
        "a Gaussian policy's first log std (default: -0.5, or less if the bounds are loose)",
    )
    action_scale: list[float] = setting(
        None,
        several(positive),
        "the share of a Box's range that an output of 1 stands for, for all of an action's numbers "
        "or for each (default: 1, or less if the bounds are loose)",
        nargs="+",
        metavar="SHARE",
    )
    features: str = _part(
        "features", None, "what the policy sees, by default scaled or the agent's own"
    )
    features_args: dict[str, Any] = _arguments("those that your own function takes")
    baseline: str | None = _part(
        "baseline", None, "by default leave-one-out, running at --batch 1, or the agent's own"
    )
    baseline_args: dict[str, Any] = _arguments("memory=0.99")
    gae_lambda: float = setting(0.95, fraction, "how little the critic's values are relied on")
    l2: float = setting(0.0, non_negative, "subtract this times |theta|^2 / 2 from the objective")
    l1: float = setting(0.0, non_negative, "subtract this times the sum of |theta_i|")
    entropy: float = setting(0.0, non_negative, "add this times the policy's entropy at each step")

    stop_return: float | None = setting(
        None, real(), "stop once the last 100 returns average this", metavar="RETURN"
    )
    stop_gradient: float | None = setting(
        None, positive, "stop once the gradient stays shorter than this", metavar="NORM"
    )
    stop_plateau: float | None = setting(
        None, non_negative, "stop once the mean return gains no more than this", metavar="GAIN"
    )
    patience: int | None = setting(
        None,
        whole(2, MAX_EPISODES),
        "updates for which --stop-gradient or --stop-plateau must hold "
        "(default: 320 episodes' worth, and at least 10)",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps and self.episodes:
            raise UserError("--steps and --episodes are two budgets: give one of them")
        self.round_the_budget()
        if len(self.hidden) > MAX_LAYERS:
            raise UserError(f"--hidden may name at most {MAX_LAYERS} layers")

    def round_the_budget(self) -> None:
        """Round a budget of episodes up to whole batches, once both are known."""
        if self.episodes and self.batch:
            self.episodes = math.ceil(self.episodes / self.batch) * self.batch
            if self.episodes > MAX_EPISODES:
                raise UserError(f"--episodes, in whole batches, must be at most {MAX_EPISODES:,}")

    def names(self) -> dict[str, str]:
        """Return each part's name, by its setting."""
        return {part: getattr(self, part) for part in PARTS}

    def arguments(self, part: str) -> dict[str, Any]:
        """Return a part's own arguments, such as `opt_args` for "opt"."""
        return getattr(self, f"{part}_args")

    def to_table(self) -> dict[str, Any]:
        """Return the settings as TOML can hold them. Those that are off or empty are left out."""
        table = {name: value for name, value in vars(self).items() if value is not None}
        for part in PARTS:
            words = words_of(table.pop(f"{part}_args"))
            if words:
                table[f"{part}_args"] = pairs(words) if _fits_toml(pairs(words)) else words
        return table

    def to_toml(self) -> str:
        """Return the text that `--config` reads back."""
        return tomli_w.dumps(self.to_table())


def _fits_toml(table: dict[str, Any]) -> bool:
    """Say whether a table would come back from TOML as it is. TOML has no None and no tuples."""
    as_json = json.dumps(table, default=str, skipkeys=True)
    return "null" not in as_json and bool(json.loads(as_json) == table)


@dataclass
class Files(Settings):
    """Sources and files."""

    preset: bool = _switch("start from the tuned settings that rlopt ships for --env; flags win")
    config: str | None = setting(
        None, location, "a TOML file whose keys are these flags; flags win", metavar="FILE"
    )
    out: str | None = setting(
        None, location, "the folder to write (default: a new one under runs/)", metavar="DIR"
    )
    resume: str | None = setting(None, location, "go on with the work saved here", metavar="DIR")
