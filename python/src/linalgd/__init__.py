"""NumPy and SciPy's dense linear algebra on the GPUs of a linalgd server.

gpu = linalgd.connect("http://gpu-node:8080")
L = gpu.cholesky(A)                              # arrays in, arrays out
K = gpu.put(A)                                   # any handle in, handles out
x = gpu.cho_solve(gpu.cho_factor(K), y).get()
"""

# The package is in layers, and each imports only from those before it: _workers, _errors, _types and _convert;
# _transport; _storage; _graph; _operations, which is generated; _array; _linalg; _functions; _plan, _tables and _client;
# array_api; _numpy. A handle imports the last two when it first needs them.

from ._array.handle import Handle
from ._client import Client, connect
from ._errors import (
    CancelledError,
    DownloadWarning,
    Error,
    InputError,
    LinAlgError,
    LinAlgWarning,
    NotFoundError,
    TimeLimitError,
)
from ._functions.decompositions import EighResult, EigResult, QRResult, SVDResult
from ._functions.numpy_linalg import SlogdetResult
from ._graph.job import Job
from ._plan import Plan
from ._tables import Table

__version__ = "0.1.0"

# A plan's values are handles too.
Value = Handle

__all__ = [
    "CancelledError",
    "Client",
    "DownloadWarning",
    "EigResult",
    "EighResult",
    "Error",
    "Handle",
    "InputError",
    "Job",
    "LinAlgError",
    "LinAlgWarning",
    "NotFoundError",
    "Plan",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "Table",
    "TimeLimitError",
    "Value",
    "connect",
]

# Tracebacks and pickles then name linalgd.Error, and not the private module that defines it.
for _name in __all__:
    globals()[_name].__module__ = __name__
