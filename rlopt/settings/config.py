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


def _part(name: str, default: str | None, about: str, usual: str = "") -> Any:
    """Declare a setting that names a part. `usual` describes a default that rlopt chooses."""
    known = ", ".join(NAMES.get(name, ["a Gymnasium id", "module:Env-v0"]))
    about += f": {known}, or your own as file.py:Name"
    if usual:
        about += f" (default: {usual})"
    return setting(default, text, about, metavar="NAME")


def _arguments(about: str) -> Any:
    """Declare a setting that holds a part's own arguments."""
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
    opt_args: dict[str, Any] = _arguments("the optimizer's arguments, such as beta1=0.8 eps=1e-5")
    lr: float | None = setting(
        None, non_negative, "the learning rate, or step size (default: chosen to suit the run)"
    )
    schedule: str = setting(
        "constant",
        choice(*SCHEDULES),
        f"how the learning rate falls during the run: {', '.join(SCHEDULES)}",
        metavar="NAME",
    )
    clip: float | None = setting(
        None, positive, "shorten any longer gradient to this length", metavar="NORM"
    )

    env: str = _part("env", "CartPole-v1", "the task")
    env_args: dict[str, Any] = _arguments("the environment's arguments, such as is_slippery=False")
    max_episode_steps: int | None = setting(
        None,
        whole(1, MAX_LENGTH),
        "cut an episode off after this many steps (default: the environment's own limit)",
        metavar="N",
    )
    endless: bool | None = _switch(
        "treat the task as one that would go on after the episode limit "
        "(default: only if it has no limit of its own and is never seen to end)",
        default=None,
    )
    action_mask: bool = _switch(
        'never choose an action that info["action_mask"], the method action_masks() or '
        'observation["action_mask"] forbids'
    )
    log_info: list[str] | None = setting(
        None,
        several(text),
        "log the mean of these entries of the environment's info dict",
        nargs="+",
        metavar="KEY",
    )
    engine: str = setting(
        "auto",
        choice("auto", "compiled", "gymnasium"),
        "what plays the episodes: compiled, gymnasium, or auto, which is compiled where possible",
        metavar="NAME",
    )

    seed: int = setting(
        0,
        whole(0, 2**63 - 1),
        "the random seed; the same seed gives the same run (default: 0)",
        metavar="N",
    )
    episodes: int | None = setting(
        None,
        whole(1, MAX_EPISODES),
        "how many episodes to train for, rounded up to whole batches "
        "(default: chosen to suit the task; 1600 on CartPole)",
        metavar="N",
    )
    steps: int | None = setting(
        None,
        whole(1, 10**13),
        "how many environment steps to train for, in place of --episodes",
        metavar="N",
    )
    batch: int = setting(
        None,
        whole(1, MAX_BATCH),
        "how many episodes to play for each update (default: chosen by their length; often 16)",
        metavar="N",
    )
    gamma: float = setting(
        None,
        fraction,
        "the discount on later rewards (default: 0.99, or more for a critic in long episodes)",
    )
    exact_discount: bool = _switch(
        "weigh step t by gamma^t, which gives the exact gradient of the discounted return"
    )

    agent: str = _part("agent", "reinforce", "the learner, which turns episodes into gradients")
    agent_args: dict[str, Any] = _arguments(
        "the learner's arguments, such as epochs=10 for ppo or kl=0.01 for natural"
    )
    policy: str = _part("policy", "linear", "the policy's network")
    policy_args: dict[str, Any] = _arguments("the arguments of your own policy")
    hidden: list[int] = setting(
        [8],
        several(whole(1, 4096)),
        "the size of each hidden layer of the mlp and of a value network, such as 64 64",
        nargs="+",
        metavar="N",
    )
    activation: str = setting(
        "tanh",
        choice("tanh", "relu"),
        "the function between a network's layers: tanh or relu",
        metavar="NAME",
    )
    biases: bool = _switch("give the mlp biases in every layer, and not only in its first", True)
    orthogonal: bool = _switch("start the hidden layers from orthogonal matrices")
    log_std: float = setting(
        None,
        real("from -20 to 20", lambda x: abs(x) <= 20),
        "the log of the standard deviation with which continuous actions start "
        "(default: -0.5, plus the log of the largest --action-scale)",
        metavar="X",
    )
    action_scale: list[float] = setting(
        None,
        several(positive),
        "the share of a continuous action's range that the policy starts in; give one number, or "
        "one for each dimension (default: 1, unless the bounds are far too wide or missing)",
        nargs="+",
        metavar="SHARE",
    )
    features: str = _part(
        "features", None, "how observations are prepared for the policy", "scaled; tracking for ppo"
    )
    features_args: dict[str, Any] = _arguments("the arguments of your own features")
    baseline: str | None = _part(
        "baseline",
        None,
        "what is subtracted from the returns to reduce noise",
        "leave-one-out; running at --batch 1; critic for natural and ppo",
    )
    baseline_args: dict[str, Any] = _arguments("the baseline's arguments, such as memory=0.99")
    gae_lambda: float = setting(
        0.95,
        fraction,
        "how far advantages rely on the rewards (1) and not on the critic's values (0)",
        metavar="X",
    )
    l2: float = setting(
        0.0,
        non_negative,
        "the weight of the penalty |theta|^2 / 2 on large parameters",
        metavar="WEIGHT",
    )
    l1: float = setting(
        0.0,
        non_negative,
        "the weight of a penalty on the sum of the parameters' sizes",
        metavar="WEIGHT",
    )
    entropy: float = setting(
        0.0,
        non_negative,
        "the weight of a bonus for the policy's entropy, which keeps it exploring",
        metavar="WEIGHT",
    )

    stop_return: float | None = setting(
        None, real(), "stop once the last 100 returns average this or more", metavar="RETURN"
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
        "for how many updates in a row --stop-gradient or --stop-plateau must hold "
        "(default: 320 episodes' worth, and at least 10)",
        metavar="N",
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

    preset: bool = _switch(
        "start from the tuned settings that rlopt has for --env; other flags override them"
    )
    config: str | None = setting(
        None, location, "read settings from a TOML file; flags override them", metavar="FILE"
    )
    out: str | None = setting(
        None, location, "the folder to write (default: a new one under runs/)", metavar="DIR"
    )
    resume: str | None = setting(
        None, location, "continue the work that is saved in this folder", metavar="DIR"
    )
