"""The ways in which a part can describe itself to the compiled code that plays episodes.

You can skip this file on a first reading. Playing is far faster in compiled code, which cannot
call NumPy. So a feature map or a network may have a method `compiled_form` that returns one of
the descriptions below. rlopt checks that the description gives the same numbers as the part
itself, and plays in plain Python if it does not.
"""

from typing import NamedTuple

from agents.episodes import Array
from agents.interfaces import Shapes


class Affine(NamedTuple):
    """The features are (x - centre) / scale, followed by a constant 1."""

    centre: Array | float
    scale: Array | float


class Tiles(NamedTuple):
    """The features are the hashed tiles of agents/tiles.py, which explains these arrays."""

    centre: Array
    resolution: Array
    shifts: Array
    multipliers: Array


class OneHot(NamedTuple):
    """The features are a state's one-hot and a constant 1, and they never change."""

    n_states: int


class Layers(NamedTuple):
    """The network multiplies by matrices of these shapes, with an activation between each two."""

    shapes: Shapes
    activation: str = "tanh"  # or "relu"
    biases: bool = False  # whether each hidden layer is followed by a constant 1


TanhLayers = Layers  # This name suits the form that is given only its shapes.

Form = Affine | Tiles | OneHot | Layers
