"""Check that a policy can be exported, and write it in the format that a file's name asks for."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from agents.compiled_forms import OneHot
from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.exporting import python_file
from rlopt.exporting.recipe import Recipe
from rlopt.rollout.actor import Actor

TRIALS = 12  # observations on which the written network is compared with the trained one


def check_the_path(path: Path) -> None:
    """Refuse a path that cannot be written, or that holds the user's own code."""
    suffix = path.suffix.lower()
    if suffix not in (".py", ".onnx") or not path.parent.is_dir() or path.is_dir():
        raise UserError(f"export needs a .py or .onnx file in a folder that exists, not {path}")
    if suffix == ".onnx" and not importlib.util.find_spec("onnx"):
        raise UserError("an .onnx file needs the package onnx: python -m pip install onnx")
    holds_code = suffix == ".py" and path.exists() and path.stat().st_size > 0
    if holds_code and not path.read_bytes().startswith(python_file.FIRST_WORDS):
        raise UserError(f"{path} exists, and is no exported policy: name another file")


def write(actor: Actor, theta: Array, title: str, path: Path) -> None:
    recipe = Recipe.of(actor, theta, title)
    source = python_file.source_of(recipe)
    if not _computes_the_same(source, recipe, actor, theta):
        raise UserError(
            "this policy cannot be exported: its features or its network are not what their "
            "compiled forms say"
        )
    if path.suffix.lower() == ".onnx":
        from rlopt.exporting.onnx_file import model_of

        content = model_of(recipe)
    else:
        content = source.encode("ascii")
    try:
        path.write_bytes(content)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from error


def _computes_the_same(source: str, recipe: Recipe, actor: Actor, theta: Array) -> bool:
    """Run the written network beside the trained one, since a part's form is only its own word."""
    written: dict[str, Any] = {}
    exec(source, written)
    observations = _typical_observations(recipe)
    expected, _ = actor.policy.network.forward(theta, actor.features(observations))
    found = np.transpose([written["network"](x) for x in observations.T.tolist()])
    if not recipe.choices:
        expected = expected[: len(found)]  # The other rows are the log standard deviations.
    elif len(expected) < len(found):
        found = found[1::2]  # A sigmoid has only the second logit of each pair.
    return found.shape == expected.shape and np.allclose(found, expected, rtol=1e-5, atol=1e-6)


def _typical_observations(recipe: Recipe) -> Array:
    """Return (D, TRIALS) flattened observations, of about the size that the features expect."""
    rng = np.random.default_rng(0)
    if isinstance(recipe.features, OneHot):
        return rng.integers(recipe.features.n_states, size=(1, TRIALS)).astype(float)
    centre, factor = recipe.units()
    spread = 1 / np.where(factor == 0, 1, factor)
    sizes = np.geomspace(0.3, 10, TRIALS)
    return centre[:, None] + spread[:, None] * rng.normal(0, sizes, (recipe.size, TRIALS))
