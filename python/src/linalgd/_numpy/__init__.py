"""NumPy's dispatch on handles: np.exp(h) and np.sum(h) come here, and run on the server.

A counterpart is a function with NumPy's name, arguments and defaults, written with the array API namespace. Importing
its module registers it. A call that no counterpart can serve downloads its operands, and NumPy computes it.
"""

from . import (
    creation,
    einsum,
    elementwise,
    fft,
    linalg,
    polynomials,
    reductions,
    searching,
    shapes,
    splitting,
    statistics,
)
from .functions import call_function
from .ufuncs import call_ufunc

__all__ = [
    "call_function", "call_ufunc", "creation", "einsum", "elementwise", "fft", "linalg", "polynomials", "reductions",
    "searching", "shapes", "splitting", "statistics",
]  # fmt: skip
