"""Turn PyTorch's and JAX's values into NumPy arrays and back, for rollback and checkpoints.

Such a value can exist only once its library is loaded, so looking for one imports nothing.
"""

import functools
import importlib
import sys
from typing import Any

import numpy as np

TORCH_KINDS = ("Tensor", "Generator", "dtype", "device", "Size")
JAX_PACKAGES = ("jax", "jaxlib")


def kind_of(value: Any) -> str | None:
    """Return one of TORCH_KINDS for PyTorch's values, "jax" for JAX's arrays, or else None."""
    its_class: Any = type(value)
    kind = _kind_of_class(its_class)
    if kind == "jax" and not isinstance(value, sys.modules["jax"].Array):
        return None
    return kind


def is_jitted(value: Any) -> bool:
    """Say whether this is a function that JAX has wrapped, as `jax.jit` does."""
    return _package_of(type(value)) in JAX_PACKAGES and callable(value)


def to_numpy(value: Any) -> tuple[list[Any], np.ndarray]:
    """Return a description that JSON can hold, and an array. `from_numpy` takes the two."""
    kind = kind_of(value)
    if kind == "Tensor":
        try:
            numbers = value.numpy(force=True)
        except TypeError:  # NumPy has no bfloat16, and no sparse arrays.
            numbers = value.to_dense().double().numpy(force=True)
        return [kind, str(value.dtype), value.requires_grad], numbers.copy("K")
    if kind == "Generator":
        return [kind], value.get_state().numpy()
    if kind == "jax":
        return _from_jax(value)
    return [kind], np.array(value if kind == "Size" else str(value))


def from_numpy(description: list[Any], array: np.ndarray, fresh: Any) -> Any:
    """Undo `to_numpy`. A tensor or a generator that is given as `fresh` is filled in and kept."""
    kind, *details = description
    if kind in ("jax", "key"):
        return _to_jax(kind, details[0], array, details[1])
    torch = importlib.import_module("torch")
    if kind == "dtype":
        return _torch_dtype(str(array))
    if kind == "Size":
        return torch.Size(array.tolist())
    if kind == "device":
        return torch.device(str(array))
    numbers = torch.from_numpy(array.copy("K"))
    if kind == "Generator":
        return (fresh if kind_of(fresh) == kind else torch.Generator()).set_state(numbers)
    dtype, requires_grad = details
    numbers = numbers.to(_torch_dtype(dtype))
    if kind_of(fresh) != kind:
        return numbers.requires_grad_(requires_grad)
    _fill(fresh, numbers)
    return fresh


def can_change(value: Any) -> bool:
    """Say whether this is a tensor or a generator. The other kinds never change in place."""
    return kind_of(value) in ("Tensor", "Generator")


def classes_beside(kind: type) -> list[type]:
    """Return the classes of a PyTorch rule's own package, whose objects its state may hold."""
    torch = sys.modules.get("torch")
    if not (torch and issubclass(kind, torch.optim.Optimizer)):
        return []
    packages = {_package_of(base) for base in kind.__mro__} - {"torch", *sys.stdlib_module_names}
    modules = [sys.modules[name] for name in list(sys.modules) if name.split(".")[0] in packages]
    members = [member for module in modules for member in vars(module).values()]
    return [item for item in members if isinstance(item, type) and _package_of(item) in packages]


def _package_of(kind: type) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


@functools.lru_cache(256)  # Every update's snapshot asks this of all that an optimizer holds.
def _kind_of_class(kind: type) -> str | None:
    for name in TORCH_KINDS:
        if issubclass(kind, getattr(sys.modules.get("torch"), name, ())):
            return name
    return "jax" if _package_of(kind) in JAX_PACKAGES else None


def _torch_dtype(name: str) -> Any:
    torch = sys.modules["torch"]
    dtype = getattr(torch, name.removeprefix("torch."))
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"{name} is not a type of number")
    return dtype


def _fill(tensor: Any, numbers: Any) -> None:
    """Write in place where that is possible, so that views of the tensor stay views of it."""
    fits = tensor.shape == numbers.shape and tensor.dtype == numbers.dtype
    if fits and tensor.stride() == numbers.stride():
        tensor.data.copy_(numbers)
    else:
        tensor.data = numbers


def _from_jax(value: Any) -> tuple[list[Any], np.ndarray]:
    jax = sys.modules["jax"]
    if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        algorithm = str(jax.random.key_impl(value))
        return ["key", algorithm, False], np.asarray(jax.random.key_data(value))
    numbers = np.asarray(value)
    if numbers.dtype.kind == "V":  # NumPy has no bfloat16.
        numbers = numbers.astype(np.float32)
    return ["jax", value.dtype.name, value.weak_type], numbers


def _to_jax(kind: str, name: str, array: np.ndarray, is_weak: bool) -> Any:
    """A weak number is one that came from Python, and takes the precision of what it meets."""
    jax = importlib.import_module("jax")
    if kind == "key":
        return jax.random.wrap_key_data(array, impl=name)
    with jax.enable_x64(array.dtype.itemsize >= 8):
        if is_weak and array.ndim == 0:
            return jax.numpy.asarray(array.item())
        return jax.numpy.asarray(array, name)
