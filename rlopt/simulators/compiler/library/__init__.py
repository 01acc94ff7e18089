"""These are the translations of Python's and NumPy's functions. Importing them registers them.

Many are plain Python, which is translated like a user's own. There, `raise` means "give up".
"""

from rlopt.simulators.compiler.library import (  # noqa: F401
    attributes,
    collections,
    draws,
    numbers,
    numpy_algebra,
    numpy_arrays,
    numpy_reductions,
    numpy_shapes,
    numpy_sorting,
    operators,
    other_calls,
    vector_draws,
)
