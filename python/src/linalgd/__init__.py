"""NumPy and SciPy's dense linear algebra on the GPUs of a linalgd server.

gpu = linalgd.connect("http://gpu-node:8080")
L = gpu.cholesky(A)                              # arrays in, arrays out
K = gpu.put(A)                                   # any handle in, handles out
x = gpu.cho_solve(gpu.cho_factor(K), y).get()
"""

from ._client import Client, connect
from ._errors import CancelledError, Error, InputError, LinAlgError, LinAlgWarning, NotFoundError, TimeLimitError
from ._handle import Handle
from ._job import Job
from ._numpy import SlogdetResult
from ._plan import Plan, Value

__version__ = "0.1.0"

__all__ = [
    "CancelledError",
    "Client",
    "Error",
    "Handle",
    "InputError",
    "Job",
    "LinAlgError",
    "LinAlgWarning",
    "NotFoundError",
    "Plan",
    "SlogdetResult",
    "TimeLimitError",
    "Value",
    "connect",
]
