"""Draw what a policy does: one episode over time, and a map of its actions, beside any rule's."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.records.plots import COLOURS, GREY, save, style
from rlopt.rollout.tracing import Act, Trace
from rlopt.settings.parts import short_name
from rlopt.training import rules
from rlopt.training.numerics import repeatable
from rlopt.training.probing import Probe, grid_of, medians_of
from rlopt.training.result import Run

# The map covers the states of this many episodes, or of fewer if they have enough steps.
EPISODES = 30
ENOUGH_STEPS = 3000

# The picture shows at most so much.
MOST_OBSERVATIONS = 4  # numbers of an observation, over time
MOST_ACTIONS = 2  # numbers of an action
MOST_STEPS = 200  # of the episode
MOST_DOTS = 500  # visited states, on a map

BINS = 30  # of the histogram of visited states
SLIGHT = 0.05  # A number with less than this share of the greatest influence gets no axis.
LINES: dict[str, dict[str, Any]] = {
    "policy": {"color": COLOURS["adam"], "linewidth": 1.8},
    "rule": {"color": COLOURS["momentum"], "linewidth": 1.5, "linestyle": "--"},
}
MARKER_SIZES = {"policy": 7, "rule": 3}  # Where the two agree, both dots can be seen.
CHOICE_COLOURS = [
    "#56B4E9",
    "#E69F00",
    "#F0E442",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#0072B2",
    "#BBBBBB",
]


class Grid(NamedTuple):
    """These are the made-up states that the map shows."""

    varied: list[int]  # the one or two numbers of the observation that get an axis
    values: list[Array]  # along each of those axes


@dataclass
class Player:
    """This is what is drawn of the policy, or of the rule. States and actions are rows."""

    name: str
    states: Array  # of the first episode
    actions: Array
    rewards: list[float]
    visited: Array  # the states of all its episodes
    grid_actions: Array  # its action at each point of the grid

    @classmethod
    def of(cls, name: str, traces: list[Trace], grid_actions: Array, probe: Probe) -> "Player":
        first = traces[0]
        return cls(
            name=name,
            states=probe.states_of([first]),
            actions=np.array([probe.actions.row(action) for action in first.actions]),
            rewards=first.rewards,
            visited=probe.states_of(traces),
            grid_actions=grid_actions,
        )


class Behaviour(NamedTuple):
    """This is all that the picture is drawn from."""

    players: list[Player]  # the policy, and then any rule
    probe: Probe  # It has the names of the observation's and the action's numbers.
    ranked: list[int]  # the observation's numbers, with the most influential first
    grid: Grid


class ColourScale(NamedTuple):
    colours: Colormap | str
    norm: Normalize
    choices: Array | None = None  # These are listed beside the scale, if they are few.


def draw_the_policy(run: Run, path: Path, greedy: bool, rule: rules.Rule | None) -> None:
    """Save the picture, in the format that the path's ending names."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg") or not path.parent.is_dir():
        raise UserError(
            f"--picture must name a .png, .pdf or .svg file in a folder that exists, not {path}"
        )
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 10}):
        save(picture_of(run, greedy, rule), path, dpi=110)


def picture_of(run: Run, greedy: bool, rule: rules.Rule | None) -> Figure:
    """Return a figure with one episode on the left, and the map of the actions on the right."""
    behaviour = _observe(run, greedy, rule)

    n_observations = min(len(behaviour.ranked), MOST_OBSERVATIONS)
    height = max(6.5, 1.25 * (n_observations + 3))
    figure = Figure(figsize=(12.5, height), layout="constrained")
    halves = figure.add_gridspec(1, 2, width_ratios=[1, 1.15], wspace=0.04)
    left = figure.add_subfigure(halves[0])
    right = figure.add_subfigure(halves[1])

    kind = "greedy" if greedy else "sampled"
    is_cut = any(len(player.rewards) > MOST_STEPS for player in behaviour.players)
    part = f"The first {MOST_STEPS} steps" if is_cut else "One episode"
    _heading(left, f"{part} of {short_name(run.config.env)}, with {kind} actions")
    _draw_the_episode(left, behaviour)

    if len(behaviour.grid.varied) == 2:
        _heading(right, "The greedy action over the two observations that matter most")
        _draw_the_maps(right, behaviour)
    else:
        _heading(right, "The greedy action over the observation that matters most")
        _draw_the_curves(right, behaviour)
    right.supxlabel(_footnote(behaviour), fontsize=9, color="#555555")
    return figure


def _observe(run: Run, greedy: bool, rule: rules.Rule | None) -> Behaviour:
    """Let the policy and any rule play, and then ask each for its action all over a grid."""
    theta = np.asarray(run.theta)
    seed = run.config.seed
    with repeatable():
        actor = run.trained.actor()
        actor.greedy = greedy
        with contextlib.closing(actor.environment):
            acts: dict[str, Act] = {"policy": rules.policy_player(actor, theta, seed)}
            if rule:
                acts["rule"] = rules.rule_player(actor, rule)
            traces = {
                name: rules.traces_of(actor, act, seed, EPISODES, ENOUGH_STEPS)
                for name, act in acts.items()
            }
            probe = Probe(actor, theta, traces["policy"] + traces.get("rule", []))
            probe.observations.adopt_names(actor.environment, "observation_names")
            probe.actions.adopt_names(actor.environment, "action_names")

            ranked, varied = _by_influence(probe)
            values = probe.axes(varied)
            players = []
            for name, act in acts.items():
                # Each map keeps to its own player's states, which the other may never visit.
                states = grid_of(varied, values, medians_of(probe.states_of(traces[name])))
                masks = probe.masks_near(states)
                if name == "policy":
                    actions = probe.policys_actions(states, masks)
                else:
                    actions = probe.rules_actions(act, states, masks)
                players.append(Player.of(name, traces[name], actions, probe))
    return Behaviour(players, probe, ranked, Grid(varied, values))


def _by_influence(probe: Probe) -> tuple[list[int], list[int]]:
    """Return the observation's numbers in order of influence, and the one or two to be mapped."""
    influences = probe.influences()
    is_constant = np.ptp(probe.visited, axis=0) == 0
    # Among numbers of equal influence, those that never change come last.
    ranked = sorted(range(len(influences)), key=lambda i: (-influences[i], is_constant[i]))
    second_matters = len(ranked) > 1 and influences[ranked[1]] > SLIGHT * influences.max()
    varied = ranked[:2] if second_matters else ranked[:1]
    return ranked, varied


def _round_ticks(are_whole: bool, most: int = 6) -> MaxNLocator:
    """Return a locator that puts an axis's ticks at round numbers."""
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=are_whole, min_n_ticks=1)


def _heading(panel: SubFigure, text: str) -> None:
    panel.suptitle(text, x=0.02, horizontalalignment="left", fontsize=12, fontweight="bold")


def _draw_the_episode(panel: SubFigure, behaviour: Behaviour) -> None:
    """Draw a row over time for each observation and action that is shown, and one for rewards."""
    probe = behaviour.probe
    shown = behaviour.ranked[:MOST_OBSERVATIONS]
    observation_names = [probe.observations.names[i] for i in shown]
    titles = [*observation_names, *probe.actions.names[:MOST_ACTIONS], "reward"]
    are_whole = [*probe.is_whole[shown], *probe.actions.is_whole[:MOST_ACTIONS], False]
    rows = panel.subplots(len(titles), sharex=True)

    for player in behaviour.players:
        label = f"{player.name}, return {sum(player.rewards):.4g}"
        line = dict(LINES[player.name])
        if len(player.rewards) > MOST_STEPS / 3:  # Thick lines would run together.
            line["linewidth"] = 1
        series = [*player.states.T[shown], *player.actions.T[:MOST_ACTIONS], player.rewards]
        for axes, values in zip(rows, series):
            drawn = values[:MOST_STEPS]
            held = np.append(drawn, drawn[-1])  # Each value holds for one step, the last one too.
            axes.plot(held, drawstyle="steps-post", label=label, **line)

    for axes, title, is_whole in zip(rows, titles, are_whole):
        style(axes, title=title)
        axes.yaxis.set_major_locator(_round_ticks(is_whole, most=4))
        axes.margins(x=0, y=0.1)
    action_rows = rows[len(shown) : -1]
    for axes in action_rows:  # A tint tells the actions from the observations.
        axes.set_facecolor("#f4f7fa")
    rows[-1].set_xlabel("step")
    rows[-1].xaxis.set_major_locator(_round_ticks(are_whole=True, most=8))
    handles, labels = rows[0].get_legend_handles_labels()
    panel.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)


def _draw_the_maps(panel: SubFigure, behaviour: Behaviour) -> None:
    """Give each player a row of maps, with one for each number of the action."""
    players = behaviour.players
    actions = behaviour.probe.actions
    names = actions.names[:MOST_ACTIONS]
    maps = panel.subplots(len(players), len(names), sharex=True, sharey=True, squeeze=False)
    side = "right" if len(names) == 1 else "bottom"
    for k, name in enumerate(names):
        column = maps[:, k]
        everyones_actions = np.concatenate([player.grid_actions[:, k] for player in players])
        scale = _colour_scale(everyones_actions, actions.is_whole[k])
        for axes, player in zip(column, players):
            mesh = _colour_the_grid(axes, behaviour.grid, player.grid_actions[:, k], scale)
            _mark_the_visits(axes, player, behaviour)
        panel.colorbar(mesh, ax=column, label=name, ticks=scale.choices, location=side, aspect=30)


def _colour_the_grid(axes: Axes, grid: Grid, actions: Array, scale: ColourScale) -> QuadMesh:
    x_values, y_values = grid.values
    image = actions.reshape(len(x_values), len(y_values)).T
    return axes.pcolormesh(
        x_values,
        y_values,
        image,
        cmap=scale.colours,
        norm=scale.norm,
        shading="nearest",
        rasterized=True,
        alpha=0.8,
    )


def _mark_the_visits(axes: Axes, player: Player, behaviour: Behaviour) -> None:
    """Put dots on a map for a sample of the player's states, and label its axes."""
    probe = behaviour.probe
    across, up = behaviour.grid.varied
    dots = np.random.default_rng(0).permutation(player.visited)[:MOST_DOTS]
    axes.scatter(dots[:, across], dots[:, up], s=9, c="#222222", edgecolors="white", linewidths=0.4)
    style(axes, probe.observations.names[across], probe.observations.names[up], player.name)
    axes.grid(False)
    axes.label_outer()
    axes.xaxis.set_major_locator(_round_ticks(probe.is_whole[across]))
    axes.yaxis.set_major_locator(_round_ticks(probe.is_whole[up]))


def _colour_scale(actions: Array, are_whole: bool) -> ColourScale:
    """Return a colour for each of a few choices, or else a continuous scale."""
    low = np.nanmin(actions)
    high = np.nanmax(actions)
    if are_whole and high - low < len(CHOICE_COLOURS):
        choices = np.arange(low, high + 1)
        edges = np.append(choices, high + 1) - 0.5
        colours = ListedColormap(CHOICE_COLOURS[: len(choices)])
        return ColourScale(colours, BoundaryNorm(edges, len(choices)), choices)
    if low < 0 < high:  # The scale is centred, so that an action of 0 is pale.
        largest = max(-low, high)
        return ColourScale("coolwarm", Normalize(-largest, largest))
    return ColourScale("YlGnBu", Normalize(low, high))


def _draw_the_curves(panel: SubFigure, behaviour: Behaviour) -> None:
    """Draw each number of the action over one observation, above a histogram of the visits."""
    probe = behaviour.probe
    (varied,) = behaviour.grid.varied
    (values,) = behaviour.grid.values
    is_whole = probe.is_whole[varied]
    names = probe.actions.names[:MOST_ACTIONS]
    heights = [3] * len(names) + [1]
    *rows, histogram = panel.subplots(len(heights), sharex=True, height_ratios=heights)

    for k, axes in enumerate(rows):
        for player in behaviour.players:
            line = LINES[player.name] | {"markersize": MARKER_SIZES[player.name]}
            if is_whole:  # There are no states between whole numbers, so those get dots.
                line |= {"linestyle": "none", "marker": "o"}
            axes.plot(values, player.grid_actions[:, k], label=player.name, **line)
        style(axes, title=names[k])
        axes.yaxis.set_major_locator(_round_ticks(probe.actions.is_whole[k]))
    rows[0].legend(loc="lower right", bbox_to_anchor=(1, 0.99), ncols=2, frameon=False)

    bins: int | Array = BINS
    if is_whole and np.ptp(values) < 2 * BINS:  # Each number gets a bar of its own.
        bins = np.arange(values[0] - 0.5, values[-1] + 1)
    policy = behaviour.players[0]
    histogram.hist(policy.visited[:, varied], bins, color=GREY, rwidth=0.85)
    style(histogram, probe.observations.names[varied], title="the policy's steps there")
    histogram.xaxis.set_major_locator(_round_ticks(is_whole, most=10))


def _footnote(behaviour: Behaviour) -> str:
    """Say what the map holds fixed."""
    probe = behaviour.probe
    n_varied = len(behaviour.grid.varied)
    sentences = ["Dots are states that were visited."] if n_varied == 2 else []
    fixed = behaviour.ranked[n_varied:]
    for player in behaviour.players if fixed else ():
        medians = medians_of(player.visited)
        listed = [f"{probe.observations.names[i]} = {medians[i]:.3g}" for i in fixed[:3]]
        if len(fixed) > len(listed):
            listed.append(f"and {len(fixed) - len(listed):,} more")
        sentences.append(f"Held at the {player.name}'s medians: {', '.join(listed)}.")
    if probe.actor.masked:
        sentences.append("Each point has the action mask of the nearest state that was visited.")
    return "\n".join(sentences)
