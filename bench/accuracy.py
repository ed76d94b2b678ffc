"""Compares the errors of the decompositions with those of SciPy's LAPACK, in the same precision, on hard matrices.

It prints the worst case of each operation. It fails if an error is over ten times LAPACK's and over ten eps, if a job
warns, or if a method fails its check. It runs on any device.
"""

import argparse
import collections
import itertools
import pathlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg

import service

LIMIT = 10
LAPACK: dict[str, Any] = {
    "qr": lambda a: scipy.linalg.qr(a, mode="economic"),
    "svd": lambda a: scipy.linalg.svd(a, full_matrices=False),
    "eigh": lambda a: scipy.linalg.eigh(a, driver="evd"),
    "eig": scipy.linalg.eig,
}


def ones(m: int, n: int, _: np.dtype[Any]) -> Iterator[tuple[str, Any, float]]:
    """Its sums have equal terms, so either side's error is anything from 0 to n·eps, by the luck of its rounding."""
    yield "ones", np.ones((m, n)), 1


def hard_matrices(m: int, n: int, dtype: np.dtype[Any]) -> Iterator[tuple[str, Any, float]]:
    """Each with its name and a scale. Those with a chosen spectrum are Hermitian if they are square."""
    random, eps, p = np.random.default_rng(m * n), float(np.finfo(dtype).eps), min(m, n)

    def gaussian(*shape: int) -> Any:
        return random.standard_normal(shape) + (1j * random.standard_normal(shape) if dtype.kind == "c" else 0)

    g, left, places = gaussian(m, n), np.linalg.qr(gaussian(m, p))[0], np.arange(p)
    right = left if m == n else np.linalg.qr(gaussian(n, p))[0]
    spectra = {
        "graded": np.geomspace(1, 4 * eps, p),
        "moderately graded": np.geomspace(1, 100 * eps**0.5, p),
        "clustered": 1 + eps * places,
        "repeated": 1 + places % 2,
        "rank 1": places < 1,
        "half rank": places < p // 2,
    }
    i, j = np.ogrid[:m, :n]
    glue = np.where(np.maximum(i, j) % 21 == 0, eps**0.5, 1)
    matrices = {name: left * s @ right.conj().T for name, s in spectra.items()} | {
        "Gaussian": g,
        "zero": 0 * g,
        "identity": np.eye(m, n),
        "glued Wilkinson": (i == j) * abs(i % 21 - 10) + (abs(i - j) == 1) * glue,
        "Kahan": np.sin(1.2) ** i * ((i == j) - np.cos(1.2) * (j > i)),
        "kernel": np.exp(-50 * (i / m - j / n) ** 2),
    }
    yield from ((name, a, 1) for name, a in matrices.items())
    extreme = 1e30 if eps > 1e-10 else 1e200
    yield from (("huge", g, extreme), ("tiny", g, 1 / extreme))


def errors(op: str, a: Any, outputs: Any, scale: float) -> dict[str, float]:
    """In eps, relative to the Frobenius norms of a and of the identity."""
    eps, wide = float(np.finfo(a.dtype).eps), [x.astype(np.result_type(x, np.float64)) for x in (a, *outputs)]
    a, first, second = wide[0] / scale, wide[1], wide[2]
    if op == "qr":
        residual, bases = first @ (second / scale) - a, [first]
    elif op == "svd":
        residual, bases = first * (second / scale) @ wide[3] - a, [first, wide[3].T]
    else:
        residual, bases = a @ second - second * (first / scale), [second][: op == "eigh"]
    found = {"residual": float(np.linalg.norm(residual) / (np.linalg.norm(a) or 1) / eps)}
    for q in bases:
        loss = np.linalg.norm(q.conj().T @ q - np.eye(q.shape[1])) / q.shape[1] ** 0.5 / eps
        found["orthogonality"] = max(found.get("orthogonality", 0), float(loss))
    return found


class Survey:
    def __init__(self, server: service.Service) -> None:
        self.server = server
        # For each operation and kind of error: its ratio to LAPACK's, or to eps if that is more, and a description.
        self.worst: dict[tuple[str, str], tuple[float, str]] = collections.defaultdict(lambda: (0, ""))
        self.fallbacks: collections.Counter[str] = collections.Counter()
        self.faults: list[str] = []

    def run(self, op: str, a: Any, case: str) -> list[Any]:
        outputs, job = self.server.run(op, {"a": np.ascontiguousarray(a)})
        fallbacks = job["steps"][0].get("fallbacks", [])
        self.fallbacks.update(f"{f['method']} ({f['reason']})" for f in fallbacks)
        self.faults += [f"{op} of {case}: {f['method']}: {f['detail']}" for f in fallbacks if "detail" in f]
        if job["warnings"] or job["attempts"] > 1:
            self.faults.append(f"{op} of {case}: {job['warnings']}, in {job['attempts']} attempts")
        return outputs

    def try_matrices(self, matrices: Iterator[tuple[str, Any, float]], dtype: np.dtype[Any]) -> None:
        for (name, matrix, scale), op in itertools.product(matrices, LAPACK):
            m, n = matrix.shape
            if op.startswith("eig") and m != n:
                continue
            a = ((matrix + matrix.conj().T) / 2 if op == "eigh" else matrix) * scale
            a, case = a.astype(dtype), f"{name}, {m}×{n} {dtype}"
            theirs, results = errors(op, a, LAPACK[op](a), scale), {op: self.run(op, a, case)}
            if op != "eig" and min(m, n) <= 128 and m * n <= 512**2:
                results[f"{op}, batched"] = [x[1] for x in self.run(op, np.stack([a, a]), f"a batch of {case}")]
            for path, outputs in results.items():
                for kind, error in errors(op, a, outputs, scale).items():
                    ratio = error / max(1, theirs[kind])
                    text = f"{error:.1f} | {theirs[kind]:.1f} | {case}"
                    self.worst[path, kind] = max(self.worst[path, kind], (ratio, text))
                    if not ratio <= LIMIT:
                        self.faults.append(f"the {kind} of {path}: {text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--device", default="gpu0")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64", "complex64", "complex128"])
    shapes = "3x3 21x21 32x32 33x33 64x64 65x65 128x128 129x129 513x513 300x70 70x300 20000x16 16x20000"
    parser.add_argument("--shapes", nargs="+", default=shapes.split(), metavar="ROWSxCOLS")
    parser.add_argument("--ones", dest="matrices", action="store_const", const=ones, default=hard_matrices)
    options = parser.parse_args()

    with service.running(options.server, device=options.device) as url:
        survey = Survey(service.Service(url))
        for dtype, shape in itertools.product(options.dtypes, options.shapes):
            rows, cols = map(int, shape.split("x"))
            survey.try_matrices(options.matrices(rows, cols, np.dtype(dtype)), np.dtype(dtype))
    print("| operation | error | worst ratio | linalgd, eps | LAPACK, eps | matrix |\n|---|---|--:|--:|--:|---|")
    for (path, kind), (ratio, text) in sorted(survey.worst.items()):
        print(f"| {path} | {kind} | {ratio:.1f} | {text} |")
    print(f"\nMethods that gave way: {dict(survey.fallbacks)}")
    if survey.faults:
        raise SystemExit("\n".join(survey.faults))


if __name__ == "__main__":
    main()
