"""These experiments train agents. Each is sized so that chance cannot reverse its findings."""

import functools

import numpy as np
from matplotlib.axes import Axes

from rlopt.assignment.experiments import bias, runs
from rlopt.assignment.experiments.design import (
    FIRST,
    LAST,
    SECOND_HALF,
    TYPICAL,
    Axis,
    Experiment,
    Measures,
    Panel,
    Sketch,
    Summary,
    Trial,
)
from rlopt.assignment.experiments.drawing import PALETTE, add_key
from rlopt.assignment.experiments.runs import (
    ADVANTAGES,
    ENTROPY,
    KL,
    RETURN,
    STEP,
    VARIANCE,
    Settings,
)
from rlopt.records.plots import COLOURS, GREY, style

# Shorter episodes keep a student's plain loops quick.
CARTPOLE: Settings = {"max_episode_steps": 200, "opt": "sgd", "batch": 16}
TEXTBOOK = {"kl_weight": 0, "pull": 0}  # PPO, with the clipped objective alone
PENDULUM: Settings = {
    "env": "Pendulum-v1",
    "endless": True,
    "action_scale": 1,
    "features": "scaled",
    "policy": "mlp",
    "hidden": 32,
    "agent": "ppo",
    "baseline": "critic",
    "gae_lambda": 0.9,
    "gamma": 0.95,
    "batch": 4,
    "opt": "adam",
    "lr": 0.01,
}
CARTPOLE_EPISODES = Axis("episodes played", np.arange(16, 257, 16))
PENDULUM_EPISODES = Axis("episodes played", np.arange(8, 161, 8))
FEATURES = Axis(
    "feature", np.arange(5), names=("position", "speed", "angle", "turning", "constant")
)
ANGLE, TURNING = 2, 3
BATCHES = Axis("episodes in a batch, B", np.array([2, 4, 8, 16]), log=True)
MOVES = {KL: "How far the policy moves", STEP: "How far the parameters move"}

Row = list[Panel | Sketch]
Variants = dict[str, Settings]  # by label


def _trials(common: Settings, variants: Variants, x: Axis, **options: bool) -> dict[str, Trial]:
    return {
        label: runs.learning({**common, **own}, x.values, **options)
        for label, own in variants.items()
    }


def _rates(opt: str, *rates: float) -> Variants:
    return {f"{opt}, η {lr:g}": {"opt": opt, "lr": lr} for lr in rates}


def _cartpole_returns(title: str, trials: dict[str, Trial]) -> Panel:
    return Panel(title, RETURN, CARTPOLE_EPISODES, trials, SECOND_HALF, limits=(0, 210))


def _cartpole_entropy(title: str, trials: dict[str, Trial]) -> Panel:
    return Panel(title, ENTROPY, CARTPOLE_EPISODES, trials, LAST, limits=(0, 0.72))


def step() -> Experiment:
    first_updates = CARTPOLE_EPISODES._replace(values=CARTPOLE_EPISODES.values[:4])

    def row(title: str, variants: Variants) -> Row:
        trials = _trials(CARTPOLE, variants, CARTPOLE_EPISODES)
        moves = Panel(
            f"{title}: how far the policy moves",
            KL,
            first_updates,
            trials,
            FIRST,
            log=True,
            limits=(1e-6, 100),
            median=True,
        )
        return [
            _cartpole_returns(title, trials),
            moves,
            _cartpole_entropy(f"{title}: how much it explores", trials),
        ]

    rows = [row("SGD", _rates("sgd", 0.0001, 0.01, 1)), row("Adam", _rates("adam", 0.003, 0.2, 30))]
    return Experiment(16, rows, runs.starts(CARTPOLE))


def conditioning() -> Experiment:
    angle = Summary("for the angle", lambda curves: curves[:, ANGLE])
    colours = COLOURS["adam"], GREY, COLOURS["momentum"], COLOURS["rmsprop"]

    def row(features: str, adam_rate: float, *sgd_rates: float) -> Row:
        common = {**CARTPOLE, "features": features}
        variants = _rates("adam", adam_rate) | _rates("sgd", *sgd_rates)
        trials = _trials(common, variants, CARTPOLE_EPISODES)
        first = {label: runs.by_feature({**common, **variants[label]}) for label in [*variants][:2]}
        title = f"{features.capitalize()} features"
        panels = [_cartpole_returns(title, trials)]
        for cause in runs.GRADIENT, runs.EFFECTIVE:
            panels.append(
                Panel("The first four updates", cause, FEATURES, first, angle, median=True)
            )
        return [panel._replace(colours=colours) for panel in panels]

    rows = [row("scaled", 0.2, 0.01), row("raw", 0.3, 0.01, 0.003, 0.03)]
    return Experiment(10, rows, runs.starts(CARTPOLE))


def variance_by_batch(seed: int) -> Measures:
    untrained = runs.theta_after(32, {**CARTPOLE, "lr": 0}, seed)
    variances = [
        runs.variance_at(untrained, {**CARTPOLE, "batch": size}, 12, seed)
        for size in BATCHES.values.tolist()
    ]
    return {VARIANCE: np.array(variances)}


def batch() -> Experiment:
    variants: Variants = {f"B = {size}": {"batch": size} for size in (2, 16, 128)}
    trials = _trials({**CARTPOLE, "lr": 0.05}, variants, CARTPOLE_EPISODES)
    variances: dict[str, Trial] = {"leave-one-out": variance_by_batch}
    row: Row = [
        _cartpole_returns("SGD at η 0.05", trials),
        _cartpole_entropy("The same runs", trials),
        Panel(
            "At the untrained policy",
            VARIANCE,
            BATCHES,
            variances,
            None,
            log=True,
            median=True,
            colours=(COLOURS["sgd"],),
        ),
    ]
    return Experiment(40, [row], runs.starts(CARTPOLE))


BASELINES = "none", "leave-one-out"
SMALL_BATCHES: Settings = {**CARTPOLE, "batch": 8, "lr": 0.003}
TRAINED_FOR = Axis("episodes that the policy has learned from", np.array([8, 32, 56, 80]))
HALF_TRAINED = 48  # episodes


@functools.cache
def run_with_a_baseline(seed: int) -> runs.Record:
    """Return the run that panel (a) shows, and whose policies panels (c) and (d) examine."""
    keep_at = [*TRAINED_FOR.values.tolist(), HALF_TRAINED]
    return runs.train(SMALL_BATCHES, CARTPOLE_EPISODES.values, seed, keep_at=keep_at)


def variance_in_training(baseline: str) -> Trial:
    """Return the trial that tries this baseline on the policies of one and the same run."""
    settings = {**SMALL_BATCHES, "baseline": baseline}

    def trial(seed: int) -> Measures:
        thetas = run_with_a_baseline(seed).thetas
        variances = [runs.variance_at(thetas[n], settings, 5, seed) for n in TRAINED_FOR.values]
        return {VARIANCE: np.array(variances)}

    return trial


def draw_gradients(axes: Axes, seed: int) -> None:
    """Draw two entries of many estimates of one gradient, with and without a baseline."""
    theta = run_with_a_baseline(seed).thetas[HALF_TRAINED]
    for baseline, colour in zip(BASELINES, PALETTE):
        gradients = runs.gradients_at(theta, {**SMALL_BATCHES, "baseline": baseline}, 80, seed)
        _, pushing_right = np.split(gradients, 2, axis=1)
        points = pushing_right[:, [ANGLE, TURNING]]
        axes.plot(*points.T, ".", color=colour, alpha=0.6, label=baseline)
    title = "80 estimates of g, half trained"
    style(axes, "g for the angle's weight", "g for the turning rate's weight", title)
    add_key(axes)


def baselines() -> Experiment:
    def returns_at(lr: float) -> Panel:
        variants: Variants = {name: {"baseline": name, "lr": lr} for name in BASELINES}
        trials = _trials(SMALL_BATCHES, variants, CARTPOLE_EPISODES)
        if lr == SMALL_BATCHES["lr"]:
            trials["leave-one-out"] = lambda seed: run_with_a_baseline(seed).measures
        return _cartpole_returns(f"SGD at η {lr}", trials)

    variances = {name: variance_in_training(name) for name in BASELINES}
    title = "Both ways, at the same policies"
    above: Row = [returns_at(0.003), returns_at(0.01)]
    below: Row = [
        Panel(title, VARIANCE, TRAINED_FOR, variances, LAST, median=True),
        draw_gradients,
    ]
    return Experiment(16, [above, below], runs.starts(SMALL_BATCHES))


def _on_pendulum(title: str, trials: dict[str, Trial], causes: dict[str, str]) -> Experiment:
    """`causes` has the measures to show beside the return, each with its panel's title."""
    row: Row = [Panel(title, RETURN, PENDULUM_EPISODES, trials, SECOND_HALF)]
    for cause, about in causes.items():
        row.append(Panel(about, cause, PENDULUM_EPISODES, trials, TYPICAL, log=True, median=True))
    return Experiment(8, [row], runs.starts(PENDULUM))


WITH_A_CRITIC: Settings = {**PENDULUM, "gamma": 0.99, "agent_args": TEXTBOOK}
GOOD_CRITIC: Settings = {}  # This one has the usual 64 cosines.
POOR_CRITIC: Settings = {"cosines": 2}  # These are too few to follow the true values.
LAMBDAS = Axis("λ", np.array([0, 0.5, 0.9, 1]))
BIAS_AFTER = 40, 56  # episodes of training
GOOD_BIAS = "degrees off, good critic"
POOR_BIAS = "degrees off, poor critic"


@functools.cache
def run_with_a_critic(seed: int) -> runs.Record:
    """Return the run at λ = 0.9 that panel (a) shows, and on whose policies bias is measured."""
    x = PENDULUM_EPISODES.values
    return runs.train(WITH_A_CRITIC, x, seed, with_advantages=True, keep_at=BIAS_AFTER)


def bias_by_lambda(seed: int) -> Measures:
    angles = [
        bias.angles(theta, WITH_A_CRITIC, [GOOD_CRITIC, POOR_CRITIC], LAMBDAS.values, seed)
        for theta in run_with_a_critic(seed).thetas.values()
    ]
    good, poor = np.mean(angles, axis=0)
    return {GOOD_BIAS: good, POOR_BIAS: poor}


def critic() -> Experiment:
    orange, blue, green, pink = PALETTE
    colours = {"λ 0": pink, "λ 0.9": green, "λ 1": blue, "no critic": orange}

    def trial(**settings: object) -> Trial:
        x = PENDULUM_EPISODES.values
        return runs.learning({**WITH_A_CRITIC, **settings}, x, with_advantages=True)

    def row(title: str, trials: dict[str, Trial], its_bias: str) -> Row:
        own_colours = tuple(colours[label] for label in trials)
        returns = Panel(
            title,
            RETURN,
            PENDULUM_EPISODES,
            trials,
            SECOND_HALF,
            limits=(-1600, 0),
            colours=own_colours,
        )
        noise = Panel(
            "The noise in the score's weights",
            ADVANTAGES,
            PENDULUM_EPISODES,
            trials,
            TYPICAL,
            log=True,
            limits=(1, 3e4),
            median=True,
            colours=own_colours,
        )
        wrong_way = Panel(
            "The error in the direction of g",
            its_bias,
            LAMBDAS,
            {"angle to the true g": bias_by_lambda},
            Summary("at λ 0", FIRST.of),
            limits=(0, 150),
            median=True,
            colours=(COLOURS["sgd"],),
        )
        return [returns, noise, wrong_way]

    with_the_good_one: dict[str, Trial] = {
        "λ 0": trial(gae_lambda=0),
        "λ 0.9": lambda seed: run_with_a_critic(seed).measures,
        "λ 1": trial(gae_lambda=1),
        "no critic": trial(baseline="leave-one-out"),
    }
    with_the_poor_one = {
        "λ 0": trial(gae_lambda=0, baseline_args=POOR_CRITIC),
        "λ 1": trial(gae_lambda=1, baseline_args=POOR_CRITIC),
    }
    rows = [
        row("PPO with a good critic", with_the_good_one, GOOD_BIAS),
        row("PPO with a poor critic", with_the_poor_one, POOR_BIAS),
    ]
    return Experiment(8, rows, runs.starts(PENDULUM))


def trust() -> Experiment:
    variants: Variants = {}
    for kl in 0.02, 2:
        variants[f"natural, kl {kl}"] = {"agent": "natural", "agent_args": {"kl": kl}, "lr": 1}
    for lr in 0.0001, 0.01:
        variants[f"plain, η {lr}"] = {"agent": "reinforce", "lr": lr}
    trials = _trials({**PENDULUM, "opt": "sgd"}, variants, PENDULUM_EPISODES)
    return _on_pendulum("One step for each batch", trials, MOVES)


def clipping() -> Experiment:
    variants: Variants = {
        "1 epoch": {"agent_args": TEXTBOOK | {"epochs": 1}},
        "6 epochs": {"agent_args": TEXTBOOK | {"epochs": 6}},
        "6, unclipped": {"agent_args": {**TEXTBOOK, "epochs": 6, "epsilon": 1e9}},
    }
    trials = _trials(PENDULUM, variants, PENDULUM_EPISODES)
    return _on_pendulum("PPO", trials, MOVES)


EXPERIMENTS = {
    make.__name__: make()
    for make in (step, conditioning, batch, baselines, critic, trust, clipping)
}
