"""Baselines with no server: cuBLAS and cuSOLVER calls on data that is already on the card, and pinned copies.

All are timed by CUDA events. Each method of Libraries returns its milliseconds and its outputs.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import cupy as cp
import numpy as np

# CUDA_R_64F, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N and CUSOLVER_EIG_RANGE_I.
FLOAT64, LOWER, NO_TRANS, RANGE_BY_INDEX = 1, 0, 0, 1002
DATA_TYPES = {"float32": 0, "float64": FLOAT64, "complex64": 4, "complex128": 5}


def milliseconds(work: Callable[[], object]) -> float:
    start, end = cp.cuda.Event(), cp.cuda.Event()
    cp.cuda.Device().synchronize()
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(cp.cuda.get_elapsed_time(start, end))


def pinned_rates(size: int) -> tuple[float, float]:
    """GB/s to the card and back: the best of several copies of one pinned buffer."""
    host, card = cp.cuda.alloc_pinned_memory(size), cp.cuda.alloc(size)
    up = min(milliseconds(lambda: card.copy_from_host_async(host.ptr, size)) for _ in range(5))
    down = min(milliseconds(lambda: card.copy_to_host_async(host.ptr, size)) for _ in range(5))
    return size / up / 1e6, size / down / 1e6


def _pointer(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.data.ptr)


class Libraries:
    """Handles and workspaces are made outside the timed region, as NVIDIA's samples make them."""

    def __init__(self) -> None:
        major = cp.cuda.runtime.runtimeGetVersion() // 1000
        # CuPy has found and loaded the libraries by the time that it has made their handles.
        self._blas_handle = ctypes.c_void_p(cp.cuda.device.get_cublas_handle())
        self._solver_handle = ctypes.c_void_p(cp.cuda.device.get_cusolver_handle())
        self._blas = ctypes.CDLL(f"libcublas.so.{major}")
        self._solver = ctypes.CDLL(f"libcusolver.so.{major - 1}")
        self._params = ctypes.c_void_p()
        self._call(self._solver, "cusolverDnCreateParams", ctypes.byref(self._params))

    @staticmethod
    def _call(library: ctypes.CDLL, name: str, *args: object) -> None:
        if status := getattr(library, name)(*args):
            raise SystemExit(f"{name} returned {status}")

    def versions(self) -> dict[str, str]:
        def read(library: ctypes.CDLL, name: str) -> str:
            parts = [ctypes.c_int() for _ in range(3)]
            for which, part in enumerate(parts):
                self._call(library, name, which, ctypes.byref(part))
            return ".".join(str(part.value) for part in parts)

        return {"cublas": read(self._blas, "cublasGetProperty"), "cusolver": read(self._solver, "cusolverGetProperty")}

    def gemm(self, a: Any, b: Any) -> tuple[float, list[Any]]:
        n, c = len(a), cp.empty_like(a, order="F")
        a, b = cp.asfortranarray(a), cp.asfortranarray(b)
        one, zero = ctypes.byref(ctypes.c_double(1)), ctypes.byref(ctypes.c_double(0))
        args = (NO_TRANS, NO_TRANS, n, n, n, one, _pointer(a), n, _pointer(b), n, zero, _pointer(c), n)
        return milliseconds(lambda: self._call(self._blas, "cublasDgemm_v2", self._blas_handle, *args)), [c]

    def factor_in_place(self, op: str, a: Any) -> tuple[float, list[Any]]:
        """potrf or getrf, of a's memory as a matrix in Fortran order."""
        n, dtype = ctypes.c_int64(len(a)), DATA_TYPES[a.dtype.name]
        if op == "potrf":
            return self._factorize("cusolverDnXpotrf", (LOWER, n, dtype, _pointer(a), n), (), dtype), [a]
        pivots = cp.empty(len(a), np.int64)
        took = self._factorize("cusolverDnXgetrf", (n, n, dtype, _pointer(a), n), (_pointer(pivots),), dtype)
        return took, [a, pivots - 1]

    def potrf(self, a: Any) -> tuple[float, list[Any]]:
        took, (factor,) = self.factor_in_place("potrf", a.copy(order="F"))
        return took, [cp.tril(factor)]

    def getrf(self, a: Any) -> tuple[float, list[Any]]:
        return self.factor_in_place("getrf", a.copy(order="F"))

    def gesv(self, a: Any, b: Any) -> tuple[float, list[Any]]:
        """getrf and then getrs, for a float64 vector b."""
        took, (lu, pivots) = self.getrf(a)
        x, n, info, from_one = b.copy(), ctypes.c_int64(len(b)), cp.zeros(1, np.int32), pivots + 1
        head = (self._solver_handle, self._params, NO_TRANS, n, ctypes.c_int64(1))
        args = (FLOAT64, _pointer(lu), n, _pointer(from_one), FLOAT64, _pointer(x), n, _pointer(info))
        return took + milliseconds(lambda: self._call(self._solver, "cusolverDnXgetrs", *head, *args)), [x]

    def potrs(self, factor: Any, b: Any) -> tuple[float, list[Any]]:
        """factor is lower and in Fortran order."""
        x, n, info = b.copy(), ctypes.c_int64(len(b)), cp.zeros(1, np.int32)
        args = (LOWER, n, ctypes.c_int64(1), FLOAT64, _pointer(factor), n, FLOAT64, _pointer(x), n, _pointer(info))
        head = (self._solver_handle, self._params)
        return milliseconds(lambda: self._call(self._solver, "cusolverDnXpotrs", *head, *args)), [x]

    def syevd(self, a: Any, vectors: int) -> tuple[float, list[Any]]:
        """The eigenvalues and this many of the lowest eigenvectors. It calls syevdx for only some."""
        n, dtype, real = ctypes.c_int64(len(a)), DATA_TYPES[a.dtype.name], a.real.dtype
        v, w = a.copy(order="F"), cp.empty(len(a), real)
        matrix, values = (LOWER, n, dtype, _pointer(v), n), (DATA_TYPES[real.name], _pointer(w))
        if vectors in (0, len(a)):
            took = self._factorize("cusolverDnXsyevd", (int(vectors > 0), *matrix, *values), (), dtype)
            return took, [w, v[:, :vectors]]
        unused, found = ctypes.byref(ctypes.c_double()), ctypes.byref(ctypes.c_int64())
        wanted = (unused, unused, ctypes.c_int64(1), ctypes.c_int64(vectors), found)
        took = self._factorize("cusolverDnXsyevdx", (1, RANGE_BY_INDEX, *matrix, *wanted, *values), (), dtype)
        return took, [w[:vectors], v[:, :vectors]]

    def _factorize(self, name: str, matrix: tuple[object, ...], pivots: tuple[object, ...], dtype: int) -> float:
        head = (self._solver_handle, self._params, *matrix)
        on_card, on_host = ctypes.c_size_t(), ctypes.c_size_t()
        self._call(self._solver, f"{name}_bufferSize", *head, dtype, ctypes.byref(on_card), ctypes.byref(on_host))
        work, info = cp.empty(on_card.value, np.uint8), cp.zeros(1, np.int32)
        tail = (dtype, _pointer(work), on_card, ctypes.create_string_buffer(on_host.value), on_host, _pointer(info))
        took = milliseconds(lambda: self._call(self._solver, name, *head, *pivots, *tail))
        if info[0] != 0:
            raise SystemExit(f"{name} gave info = {info[0]}")
        return took
