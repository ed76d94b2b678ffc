"""Turns what the caller gave into an array or a number.

numpy.asarray silently drops a mask or a unit, and wraps a sparse matrix as one object. Such inputs are refused here.
"""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._types import Array

# The common types that need no inspection.
_PLAIN_TYPES = frozenset((float, int, complex, bool, np.ndarray, np.float64, np.float32, np.int64, np.complex128))
_KIND_NAMES = {"U": "strings", "S": "strings", "T": "strings", "M": "datetimes", "m": "time spans", "V": "records"}
# NumPy's limit. It also ends the search of a list that contains itself.
_MAX_AXES = 64


class UnsupportedInput(TypeError, ValueError):
    """An input that has no meaning as a dense array. NumPy raises TypeError for one, and SciPy ValueError."""


def as_array(x: Any, not_numeric: type[Exception] = TypeError) -> Array:
    """x as a plain array of numbers, not copied if it is one. not_numeric is raised for any other dtype."""
    if type(x) is not np.ndarray:
        _refuse_lossy_input(x)
        # Check the result too: a netCDF variable, for example, converts to a masked array.
        converted = np.asanyarray(x)
        _refuse_lossy_input(converted)
        array = np.asarray(converted)
    else:
        array = x
    if array.dtype.kind in "biufc":
        return array
    if array.dtype.kind in "OUS" and array.ndim == 0:
        advice = ": for a stored matrix, pass gpu.open(name)" if isinstance(x, str) else ""
        raise not_numeric(f"a {type(array.item()).__name__} is not an array of numbers{advice}")
    holds = _KIND_NAMES.get(array.dtype.kind, "Python objects")
    raise not_numeric(
        f"this {type(x).__name__} holds {holds} (dtype {array.dtype}), not numbers: convert it to float64 or complex128"
    )


def as_number(x: Any, name: str) -> float | complex:
    """A scalar of any type as a double. It is complex only if it has an imaginary part."""
    if type(x) is float:
        return x
    if isinstance(x, np.generic) or not isinstance(x, numbers.Number):
        x = as_array(x)
        if x.size != 1:
            raise TypeError(f"{name} must be a number, not an array of shape {x.shape}")
        x = x.item()
    number = complex(x)
    return number if number.imag else number.real


def _refuse_lossy_input(x: Any, depth: int = 0) -> None:
    kind = type(x)
    if kind in _PLAIN_TYPES or isinstance(x, str | bytes | memoryview):
        return
    if isinstance(x, Sequence):
        if depth > _MAX_AXES:
            raise UnsupportedInput(f"this {kind.__name__} is nested more than {_MAX_AXES} deep")
        if not all(each in _PLAIN_TYPES or issubclass(each, np.generic) for each in set(map(type, x))):
            for item in x:
                _refuse_lossy_input(item, depth + 1)
    elif hasattr(kind, "todense"):
        raise UnsupportedInput(f"a sparse matrix ({kind.__name__}) is not supported: make it dense, as with .toarray()")
    elif np.any(np.asarray(_attribute(x, "mask"), bool)):
        raise UnsupportedInput(
            "a masked array's hidden entries would be used as numbers: fill them first, as with .filled(0)"
        )
    elif units := [unit for name in ("unit", "units") if (unit := _attribute(x, name)) is not None]:
        raise UnsupportedInput(
            f"this {kind.__name__} has units ({units[0]}), which would be dropped: pass its .value or .magnitude"
        )
    elif kind.__module__.startswith("pandas") and _has_na(x):
        raise UnsupportedInput(
            f"this pandas {kind.__name__} has missing values (NA): fill them first, as with .fillna(0).astype(float)"
        )


def _attribute(x: Any, name: str) -> Any:
    """x.name, or None if that is a DataFrame's column (which only __getattr__ gives) or its method `mask`."""
    value = getattr(x, name, None) if inspect.getattr_static(x, name, None) is not None else None
    return None if callable(value) and name == "mask" else value


def _has_na(x: Any) -> bool:
    """Whether a nullable column lacks a value. NaN in a plain column is a number like any other."""
    columns = [column for _, column in x.items()] if getattr(x, "ndim", 0) == 2 else [x]
    return any(hasattr(getattr(c, "dtype", None), "na_value") and c.isna().any() for c in columns)
