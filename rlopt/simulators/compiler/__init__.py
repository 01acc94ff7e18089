"""This package translates plain Python on numbers to LLVM's assembly language.

It runs a function's bytecode once, with stand-ins for the numbers that are not yet known. Whatever
can be worked out at once is, and the rest is written down as instructions. Three rules make the
result mean what Python means:

- Every number keeps its type, even where that differs between branches. The type of a result is
  found by asking Python and NumPy themselves.
- Wherever Python might raise an error or give another number, the compiled code *gives up*. Its
  caller then does the same work again in plain Python.
- Anything that has no translation here is `Unsupported`, and nothing is compiled.

Read `writer.py`, `values.py` and `scalars.py` first, then `interpreter.py`.
"""
