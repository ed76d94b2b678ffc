"""Compares the CPU back end with NumPy and SciPy, in one run. It needs no GPU.

For one large matrix it takes the job's compute_ms. For a batch of small ones it times the client's whole call, and for
an expression on resident arrays the whole request.
"""

import argparse
import dataclasses
import pathlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy
import scipy.linalg

import cpu_decompositions
import linalgd
import linalgd.array_api
import service
from cpu_decompositions import REST_SECONDS
from problems import PASS_MARK, checked, draw

OPS = ("gemm", "potrf", "getrf")

BATCHES = ("100000x2", "100000x3", "100000x4", "20000x8", "10000x16", "2000x32")
# Each function of the client, its peer, and the names of its operands in draw_batch.
FUNCTIONS: dict[str, tuple[Callable[..., Any], list[str]]] = {
    "matmul": (np.matmul, ["general", "definite"]),
    "cholesky": (np.linalg.cholesky, ["definite"]),
    "solve": (np.linalg.solve, ["general", "sides"]),
    "inv": (np.linalg.inv, ["general"]),
    "slogdet": (np.linalg.slogdet, ["general"]),
    "det": (np.linalg.det, ["general"]),
    "add": (np.add, ["general", "definite"]),
    "lu_factor": (scipy.linalg.lu_factor, ["general"]),
    "solve_triangular": (scipy.linalg.solve_triangular, ["upper", "sides"]),
}

# Each is a function of a namespace and three matrices.
EXPRESSIONS: dict[str, Callable[[Any, Any, Any, Any], Any]] = {
    "a + b": lambda xp, a, b, c: a + b,
    "a * b + c": lambda xp, a, b, c: a * b + c,
    "exp(-a*a/2)*a + 1": lambda xp, a, b, c: xp.exp(-a * a / 2) * a + 1,
    "sum(a, axis=0)": lambda xp, a, b, c: xp.sum(a, axis=0),
    "sum(a, axis=1)": lambda xp, a, b, c: xp.sum(a, axis=1),
    "sum(a * b)": lambda xp, a, b, c: xp.sum(a * b),
}
EXPRESSION_SHAPE = (4000, 2500)


@dataclasses.dataclass(frozen=True)
class Comparison:
    """The times of one operation, in milliseconds, and the worst scaled residual of linalgd's results."""

    op: str
    n: int
    compute_ms: list[float]
    scipy_ms: list[float]
    residual: float

    @property
    def best_ratio(self) -> float:
        return min(self.compute_ms) / min(self.scipy_ms)

    @property
    def median_ratio(self) -> float:
        return statistics.median(self.compute_ms) / statistics.median(self.scipy_ms)


def with_scipy(op: str, operands: dict[str, Any]) -> tuple[float, list[Any]]:
    a, start = operands["a"], time.perf_counter()
    if op == "gemm":
        # The transposes are in Fortran order, so SciPy copies nothing.
        outputs = [scipy.linalg.blas.dgemm(1, operands["b"].T, a.T).T]
    elif op == "potrf":
        outputs = [scipy.linalg.cholesky(a, lower=True)]
    else:
        outputs = list(scipy.linalg.lu_factor(a))
    return (time.perf_counter() - start) * 1e3, outputs


def compare(server: service.Service, op: str, n: int, repeats: int) -> Comparison:
    """Times a server's CPU device and SciPy in turns, after one warm-up, and checks every result."""
    operands, ours, theirs, worst = draw(np, op, n), [], [], 0.0
    for _ in range(1 + repeats):
        time.sleep(REST_SECONDS)
        outputs, job = server.run(op, operands)
        time.sleep(REST_SECONDS)
        scipy_ms, scipy_outputs = with_scipy(op, operands)
        ours.append(job["timing"]["compute_ms"])
        theirs.append(scipy_ms)
        worst = max(worst, checked(np, "linalgd's", op, operands, outputs))
        checked(np, "SciPy's", op, operands, scipy_outputs)
    return Comparison(op, n, ours[1:], theirs[1:], worst)


def report(program: pathlib.Path, n: int = 2048, repeats: int = 9) -> Iterator[str]:
    """Starts a server, and yields the lines of a Markdown table as they are measured."""
    with service.running(program, device="cpu") as url:
        server = service.Service(url)
        device = server.device()
        yield f"{device['model']}; linalgd has {device['libraries']}, against SciPy {scipy.__version__}"
        yield f"float64, C order, the best of {repeats} after a warm-up\n"
        yield "| op | n | compute_ms | SciPy ms | ratio | ratio of medians | residual |"
        yield "|---|--:|--:|--:|--:|--:|--:|"
        for op in OPS:
            c = compare(server, op, n, repeats)
            yield (
                f"| {op} | {n} | {min(c.compute_ms):.1f} | {min(c.scipy_ms):.1f} "
                f"| {c.best_ratio:.2f} | {c.median_ratio:.2f} | {c.residual:.2g} |"
            )


def draw_batch(count: int, n: int, dtype: str) -> dict[str, Any]:
    """Every matrix is well conditioned, so that two right answers are close. The general ones need row swaps."""
    random = np.random.default_rng(n)
    noise = random.uniform(-1, 1, (count, n, n)).astype(dtype)
    if noise.dtype.kind == "c":
        noise.imag = random.uniform(-1, 1, noise.shape)
    dominant = noise + 2 * n * np.eye(n, dtype=dtype)
    order = random.permuted(np.tile(np.arange(n), (count, 1)), axis=1)
    return {
        # Scaled so that the determinant is in range in single precision.
        "general": np.take_along_axis(dominant, order[:, :, None], axis=1) / (2 * n),
        "definite": (dominant + dominant.conj().swapaxes(1, 2)) / 2,
        "upper": np.triu(dominant),
        "sides": noise[:, :, :1].copy(),
    }


def require_close(function: str, n: int, got: Any, want: Any) -> None:
    pairs = zip(got, want, strict=True) if isinstance(want, tuple | list) else [(got, want)]
    for ours, theirs in pairs:
        eps = 0 if theirs.dtype.kind == "i" else np.finfo(theirs.dtype).eps
        if ours.shape != theirs.shape or not abs(ours - theirs).max() <= PASS_MARK * n * eps * abs(theirs).max():
            raise SystemExit(f"linalgd's {function} of order {n} differs from its peer's")


def compare_batch(client: linalgd.Client, function: str, matrices: dict[str, Any], repeats: int) -> str:
    """Times the client and its peer in turns, after one warm-up, checks every result, and returns a row."""
    peer, names = FUNCTIONS[function]
    operands = [matrices[name] for name in names]
    count, n, _ = operands[0].shape
    ours, theirs, compute = [], [], []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        got = getattr(client, function)(*operands)
        middle = time.perf_counter()
        want = peer(*operands)
        theirs.append((time.perf_counter() - middle) * 1e3)
        ours.append((middle - start) * 1e3)
        assert client.last_job is not None
        compute.append(client.last_job["timing"]["compute_ms"])
        require_close(function, n, got, want)
    best, peers_best = min(ours[1:]), min(theirs[1:])
    cells = f"{best:.1f} | {min(compute[1:]):.1f} | {peers_best:.1f} | {best / peers_best:.2f}"
    return f"| `{function}` | {count}×{n}×{n} | {cells} |"


def report_batches(
    program: pathlib.Path, functions: Sequence[str], batches: Sequence[str], dtype: str, repeats: int
) -> Iterator[str]:
    """Starts a server, and yields the lines of a Markdown table as they are measured."""
    with service.running(program, device="cpu") as url, linalgd.connect(url) as client:
        yield f"\n{dtype}, NumPy in and NumPy out with the checks on, the best of {repeats} after a warm-up"
        yield f"The peers are NumPy {np.__version__} and SciPy {scipy.__version__}\n"
        yield "| function | batch | linalgd ms | of which compute_ms | peer ms | ratio |"
        yield "|---|---|--:|--:|--:|--:|"
        for batch in batches:
            count, n = map(int, batch.split("x"))
            matrices = draw_batch(count, n, dtype)
            for function in functions:
                yield compare_batch(client, function, matrices, repeats)


def compare_expression(client: linalgd.Client, name: str, local: Any, resident: list[Any], repeats: int) -> str:
    """Times the server and NumPy in turns, after one warm-up, checks the last result, and returns a row."""
    ours, theirs, compute = [], [], []
    for _ in range(1 + repeats):
        # Neither side is timed while it frees its last result.
        got: Any = None
        want: Any = None
        start = time.perf_counter()
        got = EXPRESSIONS[name](linalgd.array_api, *resident)
        client.synchronize()
        middle = time.perf_counter()
        want = EXPRESSIONS[name](np, *local)
        theirs.append((time.perf_counter() - middle) * 1e3)
        ours.append((middle - start) * 1e3)
        assert client.last_job is not None
        compute.append(client.last_job["timing"]["compute_ms"])
    np.testing.assert_allclose(np.asarray(got.get()), want, rtol=1e-13)
    best, numpys_best = min(ours[1:]), min(theirs[1:])
    return f"| `{name}` | {best:.1f} | {min(compute[1:]):.1f} | {numpys_best:.1f} | {best / numpys_best:.2f} |"


def report_expressions(program: pathlib.Path, repeats: int) -> Iterator[str]:
    """Starts a server, and yields the lines of a Markdown table as they are measured."""
    with service.running(program, device="cpu") as url, linalgd.connect(url) as client:
        local = np.random.default_rng(0).random((3, *EXPRESSION_SHAPE))
        resident = [client.put(matrix) for matrix in local]
        yield f"\nResident float64 arrays of shape {EXPRESSION_SHAPE}, the best of {repeats} after a warm-up\n"
        yield f"| expression | linalgd ms | of which compute_ms | NumPy {np.__version__} ms | ratio |"
        yield "|---|--:|--:|--:|--:|"
        for name in EXPRESSIONS:
            yield compare_expression(client, name, local, resident, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--size", type=int, default=2048, help="the decompositions take half of it")
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--only", choices=["large", "decompositions", "batches", "expressions"], help="just one table")
    parser.add_argument("--functions", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    parser.add_argument("--batches", nargs="+", default=BATCHES, metavar="COUNTxORDER")
    parser.add_argument("--dtype", default="float64", help="of the decompositions and the batches")
    options = parser.parse_args()
    tables = {
        "large": report(options.server, options.size, options.repeats),
        "decompositions": cpu_decompositions.report(options.server, options.size // 2, options.dtype, options.repeats),
        "batches": report_batches(options.server, options.functions, options.batches, options.dtype, options.repeats),
        "expressions": report_expressions(options.server, options.repeats),
    }
    for name, table in tables.items():
        if options.only in (None, name):
            for line in table:
                print(line, flush=True)


if __name__ == "__main__":
    main()
