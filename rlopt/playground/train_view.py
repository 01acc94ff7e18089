"""Answer a request to train: with curves over seeds, then the fair comparison, and then a film."""

import time
from dataclasses import replace
from typing import Any

from rlopt.command_line import shell_command
from rlopt.intervals import mean_interval
from rlopt.playground.answers import Answer, Show
from rlopt.playground.curves import curve_of, settings_of, setup_of, shared_settings
from rlopt.playground.film import send_film
from rlopt.playground.panels import Figure, Key, baseline_in_words, colours_of, key_for
from rlopt.playground.scenes import Train, Trainee, script_for
from rlopt.playground.train_panels import Team, diagnostic_panel, endings_panel, returns_panel
from rlopt.settings import flag
from rlopt.settings.parts import label_of

SECONDS_BETWEEN_DRAFTS = 1.0
SECONDS_BETWEEN_COUNTS = 0.3


def figure_of(scene: Train) -> Figure:
    teams = _teams(scene)
    for team in teams:
        team.curves = [curve_of(team.trainee, seed) for seed in range(scene.seeds)]
    return _figure(scene, teams)


def answer(scene: Train, compare: bool, show: Show) -> None:
    """Show the curves, with a draft now and then if they are slow to come."""
    teams = _teams(scene)
    shown_at = time.monotonic()
    for seed in range(scene.seeds):
        if seed and time.monotonic() > shown_at + SECONDS_BETWEEN_DRAFTS:
            show(_drawn(scene, teams) | {"progress": f"Training: {seed} of {scene.seeds} seeds"})
            shown_at = time.monotonic()
        for team in teams:
            team.curves.append(curve_of(team.trainee, seed))
            show()
    show(_drawn(scene, teams))

    if compare:
        _compare(scene, show)
    for trainee in scene.trainees:
        if trainee.label == scene.filmed:
            send_film(trainee, scene.filmed_after, show)


def _teams(scene: Train) -> list[Team]:
    """Return the teams in the order for drawing: first those that the last change replaced."""
    replaced = [trainee for trainee in scene.earlier if trainee not in scene.trainees]
    colours = colours_of([trainee.label for trainee in [*scene.trainees, *replaced]])
    return [
        Team(trainee, colours[trainee.label], is_earlier=trainee in replaced)
        for trainee in [*replaced, *scene.trainees]
    ]


def _figure(scene: Train, teams: list[Team]) -> Figure:
    panels = [returns_panel(teams)]
    for name in scene.panels:
        panels.append(endings_panel(teams) if name == "endings" else diagnostic_panel(name, teams))
    return Figure("Learning curves", panels, [_key(team, teams) for team in teams])


def _drawn(scene: Train, teams: list[Team]) -> Answer:
    commands = [
        shell_command("python", "-m", "rlopt.train", *_flags(settings_of(trainee)), "--seed", 0)
        for trainee in scene.trainees
    ]
    values: dict[str, object] = {"percent": scene.filmed_after}
    for team in teams:
        values[f"factor.{team.trainee.label}"] = team.trainee.factor
        values[f"colour.{team.trainee.label}"] = team.colour
    return {
        "figure": _figure(scene, teams),
        "values": values,
        "scores": [_scores(team) for team in teams if not team.is_earlier],
        "filmed": scene.filmed,
        "script": script_for(replace(scene, filmed=None, filmed_after=100)),
        "commands": commands,
    }


def _key(team: Team, teams: list[Team]) -> Key:
    trainee = team.trainee
    facts = [f"step size {settings_of(trainee)['lr']:g}"]
    if team.n_diverged:
        facts.append(f"{team.n_diverged} diverged")
    everyones = [_circumstances(other.trainee) for other in teams]
    key = key_for(
        trainee.label, team.colour, team.is_earlier, facts, _circumstances(trainee), everyones
    )
    return replace(key, is_dashed=team.is_earlier)


def _circumstances(trainee: Trainee) -> dict[str, str]:
    baseline = label_of(str(setup_of(trainee).config.baseline))
    return {
        "agent": label_of(trainee.agent),
        "policy": f"{label_of(trainee.policy)} policy",
        "features": f"{label_of(trainee.features)} features",
        "batch": f"batch of {trainee.batch}",
        "baseline": baseline_in_words(baseline),
    }


def _scores(team: Team) -> dict[str, Any]:
    returns = team.returns
    return {
        "label": team.trainee.label,
        "colour": team.colour,
        "cells": {
            "step size": f"{settings_of(team.trainee)['lr']:g}",
            "mean return [95% interval]": mean_interval(returns.mean(axis=1)).text(),
            "over the last 100 episodes": mean_interval(team.endings).text(),
            "worst seed's last 100": f"{team.endings.min():.4g}",
            "seeds whose numbers overflowed": f"{team.n_diverged} of {len(returns)}",
        },
    }


def _compare(scene: Train, show: Show) -> None:
    from rlopt.comparison.runner import compare_optimizers  # This is slow to load.

    shown_at = 0.0

    def follow(done: int, expected: int) -> None:
        nonlocal shown_at
        if time.monotonic() > shown_at + SECONDS_BETWEEN_COUNTS:
            show({"comparing": f"Tuning and comparing: {done:,} runs so far"})
            shown_at = time.monotonic()

    opts = [trainee.opt for trainee in scene.trainees]
    settings = shared_settings(scene.trainees[0])
    follow(0, 0)
    result = compare_optimizers(opts, **settings, callback=follow, quiet=True)
    command = shell_command("python", "-m", "rlopt.compare", "--opts", *opts, *_flags(settings))
    show({"verdict": list(result.verdict), "command": command})


def _flags(settings: dict[str, Any]) -> list[object]:
    words: list[object] = []
    for name, value in settings.items():
        words += [flag(name), value]
    return words
