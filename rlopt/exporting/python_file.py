"""Write a recipe as one Python file that needs only the standard library.

Whatever came from the user goes through `ascii`, and so stays a literal.
"""

import numbers
import textwrap
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from agents import tiles
from agents.compiled_forms import OneHot, Tiles
from rlopt.errors import UserError
from rlopt.exporting.recipe import Recipe
from rlopt.rollout.components import Leaf

TEMPLATE = Path(__file__).with_name("policy.py.jinja")
FIRST_WORDS = b'"""A policy that rlopt trained'  # of every file that the template gives
WIDTH = 100


def source_of(recipe: Recipe) -> str:
    environment = jinja2.Environment(
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"literal": literal, "place": _place}
    template = environment.from_string(TEMPLATE.read_text(encoding="utf-8"))
    return template.render(
        recipe=recipe,
        kind=type(recipe.features).__name__,
        tiles=tiles,
        about=_about(recipe),
        constants=_constants(recipe),
        shape=list(recipe.action_space.shape),
        is_whole=recipe.action_space.dtype.kind != "f",
    )


def literal(value: Any, indent: str = "") -> str:
    """Return Python's text for plain data, in lines of a readable length."""
    inner = indent + "    "
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        lines = [f"{inner}{key!a}: {literal(item, inner)}," for key, item in value.items()]
        return "\n".join(["{", *lines, indent + "}"])
    if not isinstance(value, list) or not value:
        return ascii(value)
    if not isinstance(value[0], numbers.Real):
        lines = [f"{inner}{literal(item, inner)}," for item in value]
        return "\n".join(["[", *lines, indent + "]"])
    text = ascii(value)
    if len(text) + len(indent) < WIDTH - 2:
        return text
    lines = textwrap.wrap(
        text[1:-1] + ",",
        WIDTH,
        initial_indent=inner,
        subsequent_indent=inner,
        break_on_hyphens=False,
    )
    return "\n".join(["[", *lines, indent + "]"])


def _place(leaf: Leaf) -> str:
    """Return the expression that takes this leaf out of an observation."""
    for key in leaf.path:
        if type(key) not in (str, int):
            raise UserError(
                f"this policy cannot be exported: the key {key!r} is no text or integer"
            )
    return "observation" + "".join(f"[{key!a}]" for key in leaf.path)


def _about(recipe: Recipe) -> dict[str, str]:
    names = {"their order": "; ".join(recipe.observation_names)} if recipe.observation_names else {}
    return {
        "run": recipe.title,
        "observations": " ".join(str(recipe.observation_space).split()),
        **names,
        "actions": " ".join(str(recipe.action_space).split()),
    }


def _constants(recipe: Recipe) -> dict[str, Any]:
    """Return the file's numbers, by their names there."""
    constants: dict[str, Any] = {}
    if recipe.choices:
        constants["OPTIONS"] = list(recipe.choices)
        constants["FIRST_OPTIONS"] = recipe.first_actions()
    else:
        constants |= zip(["MIDDLE", "HALF_RANGE", "LOW", "HIGH"], recipe.box)
    if not isinstance(recipe.features, OneHot):
        constants["CENTRE"], constants["FACTOR"] = recipe.units()

    first, *later = recipe.matrices
    if isinstance(recipe.features, Tiles):
        constants["SHIFTS"] = recipe.features.shifts
        constants["MULTIPLIERS"] = recipe.features.multipliers
        used = np.flatnonzero(first.any(axis=0)).tolist()
        constants["TILE_WEIGHTS"] = {slot: tiles.VALUE * first[:, slot] for slot in used}
    elif isinstance(recipe.features, OneHot):
        constants["STATE_SUMS"] = first[:, :-1].T + first[:, -1]
    else:
        constants["FIRST_LAYER"] = first
    if later:
        constants["LATER_LAYERS"] = later
    return constants
