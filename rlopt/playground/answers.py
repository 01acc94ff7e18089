"""An answer is a message from a worker to the page."""

import json
from typing import Any, Protocol

import numpy as np

Answer = dict[str, Any]


class Show(Protocol):
    def __call__(self, answer: Answer | None = None) -> None:
        """Send the page an answer, if one is given. This raises if the page has moved on."""


def as_json(answer: Answer) -> str:
    return json.dumps(answer, default=_plain, allow_nan=False, separators=(",", ":"))


def _plain(value: object) -> object:
    """Turn an array into a list, with None where a number is not finite. The rest are records."""
    if isinstance(value, np.ndarray | np.generic):
        numbers = np.asarray(value, dtype=object)
        numbers[~np.isfinite(value)] = None
        return numbers.tolist()
    return vars(value)
