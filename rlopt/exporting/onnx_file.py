"""Write a recipe as an ONNX model. It takes N observations at once, and computes in float64."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from agents import tiles
from agents.compiled_forms import OneHot, Tiles
from agents.episodes import Array
from rlopt.exporting.recipe import Recipe
from rlopt.rollout.components import Leaf
from rlopt.rollout.masks import KEY

OPSET = 17
IR_VERSION = 8  # the oldest that has that opset, so that older runtimes can read the file


class Graph:
    """This collects a model's nodes. A value in it is known by its name."""

    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def input(self, name: str, dtype: Any, shape: tuple[int, ...]) -> str:
        """Declare an input, and return it as N rows of float64."""
        while any(name == earlier.name for earlier in self.inputs):
            name += "_"
        self.inputs.append(_declared(name, dtype, shape))
        rows = self.apply("Reshape", name, np.array([-1, np.prod(shape)], np.int64))
        return self.cast(rows, np.float64)

    def apply(self, operator: str, *operands: str | Array, **attributes: Any) -> str:
        """Add a node, and return its result. An operand that is an array becomes a constant."""
        names = [item if isinstance(item, str) else self._constant(item) for item in operands]
        result = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def cast(self, value: str, dtype: Any) -> str:
        return self.apply("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, value: str, start: int, stop: int) -> str:
        return self.apply("Slice", value, _whole([start]), _whole([stop]), _whole([1]))

    def _constant(self, array: Array) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name


def model_of(recipe: Recipe) -> bytes:
    graph = Graph()
    observed = [graph.input(_name_of(leaf), *_type_of(leaf.space)) for leaf in recipe.leaves]
    sums = _first_layer(graph, recipe, observed)
    for matrix in recipe.matrices[1:]:
        units = graph.apply(recipe.activation.title(), sums)
        sums = _layer(graph, units, matrix, recipe.biases)
    if recipe.masked:
        allowed = graph.cast(_mask(graph, recipe, observed), bool)
        sums = graph.apply("Where", allowed, sums, np.array(-np.inf))
    action = _choices(graph, recipe, sums) if recipe.choices else _in_the_box(graph, recipe, sums)

    dtype, shape = _type_of(recipe.action_space)
    action = graph.apply("Reshape", graph.cast(action, dtype), _whole([-1, *shape]))
    graph.nodes.append(helper.make_node("Identity", [action], ["action"]))
    outputs = [_declared("action", dtype, shape)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", graph.inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="rlopt",
        doc_string=recipe.title.encode(errors="backslashreplace").decode(),
    )
    onnx.checker.check_model(model)
    return model.SerializeToString()


def _first_layer(graph: Graph, recipe: Recipe, observed: list[str]) -> str:
    matrix = recipe.matrices[0]
    if isinstance(recipe.features, OneHot):
        first_state = recipe.leaves[0].options()[0].start
        states = graph.apply("Sub", graph.cast(observed[0], np.int64), _whole(first_state))
        states = graph.apply("Reshape", states, _whole([-1]))
        return graph.apply("Gather", matrix[:, :-1].T + matrix[:, -1], states)

    centre, factor = recipe.units()
    offsets = graph.apply("Sub", _flattened(graph, recipe, observed), centre)
    scaled = graph.apply("Mul", offsets, factor)
    if isinstance(recipe.features, Tiles):
        active = _active_tiles(graph, recipe.features, scaled)
        weights = graph.apply("Gather", tiles.VALUE * matrix.T, active)
        return graph.apply("ReduceSum", weights, _whole([1]), keepdims=0)
    return _layer(graph, scaled, matrix, biases=True)


def _flattened(graph: Graph, recipe: Recipe, observed: list[str]) -> str:
    """Return the inputs side by side, with each choice as a one-hot."""
    pieces = []
    for leaf, value in zip(recipe.leaves, observed):
        if not leaf.options():
            pieces.append(value)
        for k, options in enumerate(leaf.options()):
            taken = graph.cast(graph.columns(value, k, k + 1), np.int64)
            pieces.append(graph.cast(graph.apply("Equal", taken, _whole(options)), np.float64))
    return graph.apply("Concat", *pieces, axis=1)


def _active_tiles(graph: Graph, form: Tiles, scaled: str) -> str:
    """Return the (N, grids) features that are on, as agents/tiles.py finds them."""
    eighths = graph.cast(graph.apply("Floor", scaled), np.int64)
    shifted = graph.apply(
        "Add", graph.apply("Unsqueeze", eighths, _whole([1])), _whole(form.shifts)
    )
    coordinates = graph.apply("Div", _in_32_bits(graph, shifted), _whole(tiles.TILINGS))
    terms = _in_32_bits(graph, graph.apply("Mul", coordinates, _whole(form.multipliers)))
    hashed = _in_32_bits(graph, graph.apply("ReduceSum", terms, _whole([2]), keepdims=0))
    slots = graph.apply("Div", hashed, _whole(2 ** (32 - tiles.SLOT_BITS)))
    return graph.apply("Add", slots, _whole(tiles.SLOTS * np.arange(tiles.TILINGS)))


def _in_32_bits(graph: Graph, value: str) -> str:
    return graph.apply("Mod", value, _whole(2**32))


def _layer(graph: Graph, inputs: str, matrix: Array, biases: bool) -> str:
    if not biases:
        return graph.apply("MatMul", inputs, matrix.T)
    return graph.apply("Add", graph.apply("MatMul", inputs, matrix[:, :-1].T), matrix[:, -1])


def _mask(graph: Graph, recipe: Recipe, observed: list[str]) -> str:
    if not recipe.observes_its_mask:
        return graph.input(KEY, bool, (sum(recipe.choices),))
    pieces = [value for leaf, value in zip(recipe.leaves, observed) if leaf.path[0] == KEY]
    return graph.apply("Concat", *pieces, axis=1)


def _choices(graph: Graph, recipe: Recipe, logits: str) -> str:
    chosen = []
    start = 0
    for count in recipe.choices:
        chosen.append(graph.apply("ArgMax", graph.columns(logits, start, start + count), axis=1))
        start += count
    return graph.apply("Add", graph.apply("Concat", *chosen, axis=1), recipe.first_actions())


def _in_the_box(graph: Graph, recipe: Recipe, means: str) -> str:
    middle, half_range, low, high = recipe.box
    numbers = graph.apply("Add", graph.apply("Mul", means, half_range), middle)
    numbers = graph.apply("Min", graph.apply("Max", numbers, low), high)
    return numbers if recipe.action_space.dtype.kind == "f" else graph.apply("Round", numbers)


def _name_of(leaf: Leaf) -> str:
    return ".".join(map(str, ("observation", *leaf.path)))


def _type_of(space: Any) -> tuple[Any, tuple[int, ...]]:
    return space.dtype, tuple(map(int, space.shape))


def _declared(name: str, dtype: Any, shape: tuple[int, ...]) -> Any:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["N", *shape])


def _whole(numbers: Any) -> Array:
    return np.array(numbers, np.int64)
