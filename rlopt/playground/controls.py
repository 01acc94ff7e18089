"""The page's controls, as a scene sets them, and the requests that they stand for."""

import tomllib
from html import escape
from pathlib import Path
from typing import Any

import marimo as mo

from rlopt.playground.updater import USER_PARTS, Request
from rlopt.settings.config import NAMES
from rlopt.settings.parts import label_of

LANDSCAPES, SCENES = tomllib.loads(
    Path(__file__).with_name("scenes.toml").read_text("utf-8")
).values()
CORE_OPTIMIZERS = ["sgd", "momentum", "ema", "nesterov", "adagrad", "rmsprop", "adam"]
RATES = [
    float(f"{digits}e{power}") for power in range(-5, 2) for digits in (1, 1.2, 1.5, 2, 3, 5, 7)
]
FACTORS = [float(f"{digits}e{power}") for power in range(-3, 3) for digits in (1, 2, 5)]
BETAS = [0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99]
BATCHES = {"1": 1, "4": 4, "16": 16, "64": 64, "exact": None}
TASKS = ["CartPole-v1", "Acrobot-v1", "Pendulum-v1", "MountainCarContinuous-v0", "FrozenLake-v1"]
USUAL = "the learner's own"


def optimizers() -> list[str]:
    return list(dict.fromkeys([*USER_PARTS.get("opts", []), *CORE_OPTIMIZERS]))


def race_controls(scene: dict[str, Any], landscape: str) -> Any:
    usual = LANDSCAPES[landscape]
    plain, normalized = usual["rates"]
    suited = {"sgd": plain, "momentum": plain / 5, "ema": plain, "nesterov": plain / 5}
    given = scene["opts"] if scene.get("landscape") == landscape else {}
    batch = list(BATCHES.values()).index(usual.get("batch"))
    controls: dict[str, Any] = {
        "batch": mo.ui.slider(0, len(BATCHES) - 1, value=batch, label="batch")
    }
    for opt in optimizers():
        rate = given.get(opt, suited.get(opt, normalized))
        nearest = min(RATES, key=lambda step: abs(step / rate - 1))
        row: dict[str, Any] = {
            "lr": mo.ui.slider(
                steps=RATES, value=nearest, show_value=True, label=_hidden(f"{opt} rate")
            )
        }
        if opt not in CORE_OPTIMIZERS:
            row["beta"] = mo.ui.number(0, 0.999, 0.001, None, label=_hidden(f"{opt} β"))
        elif opt not in ("sgd", "adagrad"):
            row["beta"] = mo.ui.slider(
                steps=BETAS, value=0.9, show_value=True, label=_hidden(f"{opt} β")
            )
        controls[opt] = mo.ui.dictionary(row | {"on": _checkbox(opt, scene)})
    return mo.ui.dictionary(controls)


def race_panel(landscape: Any, controls: Any) -> Any:
    rows = [
        [controls[opt]["on"], controls[opt]["lr"], controls[opt].elements.get("beta", "")]
        for opt in optimizers()
    ]
    sizes = '<span class="aside">1, 4, 16, 64 episodes, exact</span>'
    top = f'<div class="row">{landscape}</div><div class="row">{controls["batch"]}{sizes}</div>'
    return mo.Html(top + _grid([["", "rate", "β"], *rows], "three"))


def race_request(landscape: str, values: dict[str, Any], start: list[float]) -> Request:
    rules = {
        opt: (values[opt]["lr"], values[opt].get("beta"))
        for opt in optimizers()
        if values[opt]["on"]
    }
    batch = list(BATCHES.values())[values["batch"]]
    return {"view": "race", "landscape": landscape, "start": start, "batch": batch, "rules": rules}


def train_controls(scene: dict[str, Any]) -> Any:
    def menu(name: str, options: list[Any], label: str) -> Any:
        options = list(dict.fromkeys([*USER_PARTS.get(name, []), *options]))
        labels = {
            str(option).rpartition(":")[2] if ":" in str(option) else str(option): option
            for option in options
        }
        chosen = scene.get(name, {"batch": 16, "episodes": 640}.get(name, next(iter(labels))))
        return mo.ui.dropdown(labels, str(chosen), label=label, allow_select_none=False)

    settings = {
        "env": menu("env", TASKS, "task"),
        "agent": menu("agent", list(NAMES["agent"]), "learner"),
        "policy": menu("policy", ["linear", "mlp"], "policy"),
        "features": menu("features", list(NAMES["features"]), "features"),
        "baseline": menu("baseline", [USUAL, *NAMES["baseline"]], "baseline"),
        "batch": menu("batch", [1, 4, 16, 64], "batch"),
        "episodes": menu("episodes", [320, 640, 1600, 6400], "episodes"),
    }
    controls = {
        "settings": mo.ui.dictionary(settings),
        "seeds": menu("seeds", [20, 5, 50], "seeds"),
    }
    for opt in optimizers():
        factor = mo.ui.slider(
            steps=FACTORS, value=1, show_value=True, label=_hidden(f"{opt} factor")
        )
        controls[opt] = mo.ui.dictionary({"on": _checkbox(opt, scene), "factor": factor})
    controls["film"] = mo.ui.checkbox(label="play the policy")
    controls["percent"] = mo.ui.slider(
        0, 100, 5, 100, show_value=True, label=_hidden("percent of training")
    )
    return mo.ui.dictionary(controls)


def train_panel(controls: Any, button: Any) -> Any:
    menus = "".join(
        map(str, (menu.text for menu in [*controls["settings"].values(), controls["seeds"]]))
    )
    rows = [
        ["", "× its default rate"],
        *([controls[opt]["on"], controls[opt]["factor"]] for opt in optimizers()),
    ]
    rows += [["", "after this % of training"], [controls["film"], controls["percent"]]]
    return mo.Html(
        f'<div class="menus">{menus}</div>{_grid(rows, "two")}<div class="row">{button}</div>'
    )


def train_request(values: dict[str, Any], compare: bool) -> Request:
    return {
        "view": "train",
        "settings": {name: value for name, value in values["settings"].items() if value != USUAL},
        "factors": {opt: values[opt]["factor"] for opt in optimizers() if values[opt]["on"]},
        "seeds": values["seeds"],
        "filmed": values["percent"] if values["film"] else None,
        "compare": compare,
    }


def _checkbox(opt: str, scene: dict[str, Any]) -> Any:
    ticked = opt in scene["opts"] or opt in USER_PARTS.get("opts", [])
    return mo.ui.checkbox(
        ticked, label=f"<span>{escape(label_of(opt)).replace('_', '&#95;')}</span>"
    )


def _hidden(label: str) -> str:
    """For screen readers."""
    name = escape(label_of(label))
    return f'<span style="position:absolute;clip-path:inset(50%)">{name}</span>'


def _grid(rows: list[list[Any]], kind: str) -> str:
    cells = "".join(f"<div>{cell}</div>" for row in rows for cell in row)
    return f'<div class="rules {kind}">{cells}</div>'
