"""Draw what a policy does: one episode over time, and a map of its actions, beside any rule's."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.records.plots import COLOURS, GREY, save, style
from rlopt.rollout.actor import Actor
from rlopt.rollout.tracing import Act, Trace
from rlopt.settings.parts import short_name
from rlopt.training import rules
from rlopt.training.numerics import repeatable
from rlopt.training.probing import Probe
from rlopt.training.result import Run

EPISODES = 30  # whose states decide what the map covers,
ENOUGH_STEPS = 3000  # unless fewer of them have this many steps
MOST_OBSERVATIONS = 4  # that are drawn over time
MOST_ACTIONS = 2  # numbers of an action that are drawn
MOST_STEPS = 200  # of the episode that are drawn
MOST_DOTS = 500
BINS = 30
SLIGHT = 0.05  # A number with less than this share of the greatest influence gets no axis.
LINES: dict[str, dict[str, Any]] = {
    "policy": {"color": COLOURS["adam"], "linewidth": 1.8},
    "rule": {"color": COLOURS["momentum"], "linewidth": 1.5, "linestyle": "--"},
}
OPTIONS = ["#56B4E9", "#E69F00", "#F0E442", "#009E73", "#CC79A7", "#D55E00", "#0072B2", "#BBBBBB"]


@dataclass
class Player:
    """This is what is drawn of the policy, or of the rule. States and actions are rows."""

    name: str
    states: Array  # of the first episode
    actions: Array
    rewards: list[float]
    visited: Array  # the states of all its episodes
    mapped: Any = None  # its actions in the states of the map

    @classmethod
    def of(cls, name: str, traces: list[Trace], probe: Probe) -> "Player":
        first = traces[0]
        actions = np.array([probe.actions.row(action) for action in first.actions])
        return cls(name, probe.states_of([first]), actions, first.rewards, probe.states_of(traces))


def draw_the_policy(run: Run, path: Path, greedy: bool, rule: rules.Rule | None) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg") or not path.parent.is_dir():
        raise UserError(
            f"--picture must name a .png, .pdf or .svg file in a folder that exists, not {path}"
        )
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 10}):
        save(picture_of(run, greedy, rule), path, dpi=110)


def picture_of(run: Run, greedy: bool, rule: rules.Rule | None) -> Figure:
    theta = np.asarray(run.theta)
    seed = run.config.seed
    with repeatable(), contextlib.closing((actor := run.trained.actor()).environment):
        actor.greedy = greedy
        acts: dict[str, Act] = {"policy": rules.policy_player(actor, theta, seed)}
        if rule:
            acts["rule"] = rules.rule_player(actor, rule)
        traces = {
            name: rules.traces_of(actor, act, seed, EPISODES, ENOUGH_STEPS)
            for name, act in acts.items()
        }
        probe = Probe(actor, theta, traces["policy"] + traces.get("rule", []))
        _adopt_the_tasks_names(probe, actor)
        players = [Player.of(name, traces[name], probe) for name in traces]

        ranked, varied = _by_influence(probe)
        ticks, states = probe.grid(varied)
        masks = probe.masks_near(states)
        players[0].mapped = probe.policys_actions(states, masks)
        if rule:
            players[1].mapped = probe.rules_actions(acts["rule"], states, masks)

    height = max(6.5, 1.25 * (min(len(ranked), MOST_OBSERVATIONS) + 3))
    figure = Figure(figsize=(12.5, height), layout="constrained")
    halves = figure.add_gridspec(1, 2, width_ratios=[1, 1.15], wspace=0.04)
    left = figure.add_subfigure(halves[0])
    right = figure.add_subfigure(halves[1])
    kind = "greedy" if greedy else "sampled"
    is_cut = any(len(player.rewards) > MOST_STEPS for player in players)
    part = f"The first {MOST_STEPS} steps" if is_cut else "One episode"
    _heading(left, f"{part} of {short_name(run.config.env)}, with {kind} actions")
    _draw_the_episode(left, players, ranked[:MOST_OBSERVATIONS], probe)
    matter = "the two observations that matter" if varied[1:] else "the observation that matters"
    _heading(right, f"The greedy action over {matter} most")
    if len(varied) == 2:
        _draw_the_maps(right, players, varied, ticks, probe)
    else:
        _draw_the_curves(right, players, varied[0], ticks[0], probe)
    right.supxlabel(_footnote(probe, ranked, varied), fontsize=9, color="#555555")
    return figure


def _by_influence(probe: Probe) -> tuple[list[int], list[int]]:
    """Return the observation's numbers in order of influence, and the one or two to be mapped."""
    influences = probe.influences()
    is_constant = np.ptp(probe.visited, axis=0) == 0
    ranked = np.lexsort((is_constant, -influences)).tolist()
    second_matters = len(ranked) > 1 and influences[ranked[1]] > SLIGHT * influences.max()
    return ranked, ranked[:2] if second_matters else ranked[:1]


def _marks(are_whole: bool, most: int = 6) -> MaxNLocator:
    """Return what puts an axis's ticks at round numbers."""
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=are_whole, min_n_ticks=1)


def _adopt_the_tasks_names(probe: Probe, actor: Actor) -> None:
    """Label the numbers as the task does, if it has `observation_names` or `action_names`."""
    with actor.environment.rehearsal() as twin:
        layers = twin.layers()
    for word, components in ("observation", probe.observations), ("action", probe.actions):
        for layer in reversed(layers):
            names = getattr(layer, f"{word}_names", None)
            if isinstance(names, list | tuple) and len(names) == len(components.names):
                components.names = [str(name) for name in names]


def _heading(panel: Any, text: str) -> None:
    panel.suptitle(text, x=0.02, horizontalalignment="left", fontsize=12, fontweight="bold")


def _draw_the_episode(panel: Any, players: list[Player], shown: list[int], probe: Probe) -> None:
    action_names = probe.actions.names[:MOST_ACTIONS]
    labels = [*(probe.observations.names[i] for i in shown), *action_names, "reward"]
    are_whole = [probe.is_whole[i] for i in shown]
    are_whole += [*probe.actions.is_whole[:MOST_ACTIONS], False]
    rows = panel.subplots(len(labels), sharex=True)
    for player in players:
        series = [*player.states.T[shown], *player.actions.T[:MOST_ACTIONS], player.rewards]
        label = f"{player.name}, return {sum(player.rewards):.4g}"
        for axes, values in zip(rows, series):  # Each value holds for one step.
            drawn = values[:MOST_STEPS]
            line = LINES[player.name] | ({"linewidth": 1} if len(drawn) > MOST_STEPS / 3 else {})
            axes.plot(np.append(drawn, drawn[-1]), drawstyle="steps-post", label=label, **line)
    for axes, label, is_whole in zip(rows, labels, are_whole):
        style(axes, title=label)
        axes.yaxis.set_major_locator(_marks(is_whole, most=4))
        axes.margins(x=0, y=0.1)
    for axes in rows[len(shown) : -1]:  # A tint tells the actions from the observations.
        axes.set_facecolor("#f4f7fa")
    rows[-1].set_xlabel("step")
    rows[-1].xaxis.set_major_locator(_marks(True, most=8))
    handles, names = rows[0].get_legend_handles_labels()
    panel.legend(handles, names, loc="outside lower center", ncols=2, frameon=False)


def _draw_the_maps(
    panel: Any, players: list[Player], varied: list[int], ticks: list[Array], probe: Probe
) -> None:
    """Give each player a row of maps, with one for each number of the action."""
    names = probe.actions.names[:MOST_ACTIONS]
    grid = panel.subplots(len(players), len(names), sharex=True, sharey=True, squeeze=False)
    across, up = varied
    for k, name in enumerate(names):
        taken = np.concatenate([player.mapped[:, k] for player in players])
        colours, options = _colours(taken, probe.actions.is_whole[k])
        for axes, player in zip(grid[:, k], players):
            actions = player.mapped[:, k].reshape(len(ticks[0]), len(ticks[1])).T
            mesh = axes.pcolormesh(
                *ticks, actions, shading="nearest", rasterized=True, alpha=0.8, **colours
            )
            dots = np.random.default_rng(0).permutation(player.visited)[:MOST_DOTS]
            axes.scatter(*dots.T[varied], s=9, c="#222222", edgecolors="white", linewidths=0.4)
            style(axes, probe.observations.names[across], probe.observations.names[up], player.name)
            axes.grid(False)
            axes.label_outer()
            for axis, i in (axes.xaxis, across), (axes.yaxis, up):
                axis.set_major_locator(_marks(probe.is_whole[i]))
        side = "right" if len(names) == 1 else "bottom"
        panel.colorbar(mesh, ax=grid[:, k], label=name, ticks=options, location=side, aspect=30)


def _colours(actions: Array, are_whole: bool) -> tuple[dict[str, Any], Array | None]:
    """Return the keywords that colour these actions, and the options to list if they are few."""
    low = np.nanmin(actions)
    high = np.nanmax(actions)
    if are_whole and high - low < len(OPTIONS):
        options = np.arange(low, high + 1)
        edges = np.append(options, high + 1) - 0.5
        colours = ListedColormap(OPTIONS[: len(options)])
        return {"cmap": colours, "norm": BoundaryNorm(edges, len(options))}, options
    if low < 0 < high:  # Doing nothing is pale.
        largest = max(-low, high)
        return {"cmap": "coolwarm", "norm": Normalize(-largest, largest)}, None
    return {"cmap": "YlGnBu", "norm": Normalize(low, high)}, None


def _draw_the_curves(
    panel: Any, players: list[Player], varied: int, ticks: Array, probe: Probe
) -> None:
    names = probe.actions.names[:MOST_ACTIONS]
    *rows, visits = panel.subplots(
        len(names) + 1, sharex=True, height_ratios=[3] * len(names) + [1]
    )
    is_whole = probe.is_whole[varied]
    marks: dict[str, Any] = {"linestyle": "none", "marker": "o"} if is_whole else {}
    for k, (axes, name) in enumerate(zip(rows, names)):
        for player, size in zip(players, (7, 3)):
            line = LINES[player.name] | marks
            axes.plot(ticks, player.mapped[:, k], label=player.name, markersize=size, **line)
        style(axes, title=name)
        axes.yaxis.set_major_locator(_marks(probe.actions.is_whole[k]))
    rows[0].legend(loc="lower right", bbox_to_anchor=(1, 0.99), ncols=2, frameon=False)
    bins: Any = BINS
    if is_whole and np.ptp(ticks) < 2 * BINS:  # Each number gets a bar of its own.
        bins = np.arange(ticks[0] - 0.5, ticks[-1] + 1)
    visits.hist(players[0].visited[:, varied], bins, color=GREY, rwidth=0.85)
    style(visits, probe.observations.names[varied], title="the policy's steps there")
    visits.xaxis.set_major_locator(_marks(is_whole, most=10))


def _footnote(probe: Probe, ranked: list[int], varied: list[int]) -> str:
    """Say what the map holds fixed."""
    sentences = ["Dots are states that were visited."] if len(varied) == 2 else []
    others = ranked[len(varied) :]
    held = [f"{probe.observations.names[i]} = {probe.medians[i]:.3g}" for i in others[:3]]
    if held:
        more = f", and {len(others) - 3:,} more" if len(others) > 3 else ""
        sentences.append(f"Held at their medians: {', '.join(held)}{more}.")
    if probe.actor.masked:
        sentences.append("Each point has the action mask of the nearest state that was visited.")
    return "\n".join(sentences)
