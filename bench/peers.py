"""Baselines for the client: NumPy arrays in and new NumPy arrays out, through CuPy or PyTorch in this process."""

from collections.abc import Callable
from typing import Any

import cupy as cp
import cupyx.scipy.linalg
import numpy as np
import torch

Implementation = Callable[..., list[Any]]


def listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple) else [results]


def with_cupy(function: str) -> Implementation:
    compute = {
        "matmul": cp.matmul,
        "cholesky": cp.linalg.cholesky,
        "lu_factor": lambda a: cupyx.scipy.linalg.lu_factor(a, overwrite_a=True, check_finite=False),
        "solve": cp.linalg.solve,
    }[function]
    # Results keep their memory order, so that CuPy is not charged for a transposition.
    return lambda *arrays: [cp.asnumpy(x, order="A") for x in listed(compute(*map(cp.asarray, arrays)))]


def _on_card(function: str, *tensors: Any) -> list[Any]:
    results = listed((torch.matmul if function == "matmul" else getattr(torch.linalg, function))(*tensors))
    # PyTorch's pivots count from 1.
    return [x - 1 if x.dtype == torch.int32 else x for x in results]


def with_torch(function: str) -> Implementation:
    return lambda *arrays: [x.cpu().numpy() for x in _on_card(function, *(torch.from_numpy(a).cuda() for a in arrays))]


def with_pinned_torch(function: str) -> Implementation:
    """Every copy to and from the card goes through pinned buffers that are made once."""
    buffers: dict[tuple[str, int], Any] = {}

    def pinned(key: tuple[str, int], like: Any) -> Any:
        if key not in buffers:
            buffers[key] = torch.empty(like.shape, dtype=like.dtype, pin_memory=True)
        return buffers[key]

    def run(*arrays: Any) -> list[Any]:
        tensors = [torch.from_numpy(a) for a in arrays]
        inputs = [pinned(("in", i), t).copy_(t).cuda(non_blocking=True) for i, t in enumerate(tensors)]
        staged = [pinned(("out", i), x).copy_(x, non_blocking=True) for i, x in enumerate(_on_card(function, *inputs))]
        torch.cuda.synchronize()
        return [torch.from_numpy(np.empty_like(x.numpy())).copy_(x).numpy() for x in staged]

    return run
