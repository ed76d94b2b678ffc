"""Turns the server's problems (its JSON error bodies) into exceptions, and a job's warnings into Python warnings."""

from __future__ import annotations

import functools
import json
import os
import sys
import warnings
from collections.abc import Mapping
from types import FrameType
from typing import Any

import numpy as np

from ._call_site import names_on_line

# A call that downloads this much in all, without having been asked to, gives a warning.
DOWNLOAD_WARNING_BYTES = 1 << 20
# These convert their operands with numpy.asarray, and then compute in this process.
_LOCAL_LIBRARIES = ("scipy", "sklearn")
# A line that names one of these asks for the download.
_CONVERSIONS = frozenset(("array", "asarray", "asanyarray"))


class Error(Exception):
    """A problem that the server reported. Each of its fields is an attribute too, as in `error.batch_index`."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(problem)
        self.problem = dict(problem)

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["problem"][name]
        except KeyError:
            raise AttributeError(name) from None

    def __str__(self) -> str:
        prose = ("title", "detail", "hint", "cuda")
        facts = ", ".join(f"{name}={value}" for name, value in self.problem.items() if name not in prose)
        lines = [self.problem.get("detail", "")]
        if "title" in self.problem:
            lines[0] = f"{self.problem['title']}: {lines[0]}"
        if "hint" in self.problem:
            lines.append(f"  hint: {self.problem['hint']}")
        if "cuda" in self.problem:
            lines.append(f"  cuda: {json.dumps(self.problem['cuda'])}")
        return "\n".join([*lines, f"  {facts}"])


class InputError(Error, ValueError):
    """The request was at fault: a shape, a parameter, a size, or NaN where none may be."""


class LinAlgError(Error, np.linalg.LinAlgError):
    """The matrix is singular, not symmetric or not positive definite, or an iteration on it did not converge."""


class NonFiniteError(InputError, LinAlgError):
    """A matrix has NaN or Inf, in an operation for which NumPy raises LinAlgError."""


class NotFoundError(InputError, LookupError):
    """A matrix or a job has been deleted, has expired, or was lost when the server restarted."""


class OutOfRangeError(InputError, IndexError):
    """An array of indices has one that is out of range."""


class TooLargeError(InputError, MemoryError):
    """An array or a job is over one of the server's limits."""


class TimeLimitError(Error, TimeoutError):
    """The job ran past its `timeout`."""


class CancelledError(Error):
    """The job was cancelled."""


class LinAlgWarning(RuntimeWarning):
    """A job succeeded, but its result may be inaccurate or incomplete. `code` is the server's name for the reason."""

    code = ""


class DownloadWarning(UserWarning):
    """A function of NumPy, SciPy or scikit-learn could not run on the server, so it downloaded large operands."""


_EXCEPTIONS: dict[str, type[Error]] = {
    **dict.fromkeys(("singular", "not_positive_definite", "not_symmetric", "not_converged"), LinAlgError),
    **dict.fromkeys(("not_found", "gone"), NotFoundError),
    "index_out_of_range": OutOfRangeError,
    "too_large": TooLargeError,
    "timeout": TimeLimitError,
    "cancelled": CancelledError,
}


def from_problem(problem: Mapping[str, Any]) -> Error:
    if problem["code"] == "non_finite" and problem.get("op") in ("eig", "eigh", "lstsq", "svd"):
        return NonFiniteError(problem)
    otherwise = InputError if problem["status"] in (400, 413, 416, 422) else Error
    return _EXCEPTIONS.get(problem["code"], otherwise)(problem)


def from_reply(status: int, body: bytes) -> Error:
    """The exception for an error reply. The body may also be something other than a problem, such as a proxy's page."""
    try:
        return from_problem({"status": status, **json.loads(body)})
    except (ValueError, KeyError, TypeError):
        return Error({"status": status, "code": "http_error", "detail": f"HTTP {status}: {body[:200]!r}"})


@functools.cache
def _warning_class_with_base(category: type[Warning]) -> type[LinAlgWarning]:
    return type("LinAlgWarning", (LinAlgWarning, category), {"__module__": "linalgd"})


def issue_warning(code: str, detail: str) -> None:
    # A script's filter for SciPy's LinAlgWarning should match ours too. Such a script has imported scipy.linalg.
    scipy_class = getattr(sys.modules.get("scipy.linalg"), "LinAlgWarning", None)
    issued = (_warning_class_with_base(scipy_class) if scipy_class else LinAlgWarning)(f"{code}: {detail}")
    issued.code = code
    warnings.warn(issued, stacklevel=caller_level())


def warn_of_download(cause: str, nbytes: int, level: int) -> None:
    """level is the stacklevel that the caller would give."""
    advice = "call .get() first to silence this"
    text = f"{cause}, so {nbytes / 2**20:.1f} MiB are downloaded and it runs in this process; {advice}"
    warnings.warn(text, DownloadWarning, stacklevel=level + 1)


def warn_unless_download_is_explicit(nbytes: int) -> None:
    """For __array__, which NumPy calls in the same way for numpy.asarray(x) as for a function that converts x."""
    modules, level = [], 3
    frame: FrameType | None = sys._getframe(2)
    while frame and _package(frame) in ("numpy", *_LOCAL_LIBRARIES):
        modules.append(frame.f_globals["__name__"])
        frame, level = frame.f_back, level + 1
    if library := next((name for name in reversed(modules) if name.startswith(_LOCAL_LIBRARIES)), None):
        warn_of_download(f"this call of {library.partition('.')[0]} does not use the server", nbytes, level)
    elif any(name.startswith("numpy.testing") for name in modules):
        return
    elif frame and _package(frame) != "linalgd" and _CONVERSIONS.isdisjoint(names_on_line(frame)):
        warn_of_download("this line converts a handle to a NumPy array", nbytes, level)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def caller_level() -> int:
    """The stacklevel of the first frame outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, level = frame.f_back, level + 1
    return level
