"""Runs one function of the client, and prints the process's peak memory divided by the size of its input and output."""

import pathlib
import re
import sys

import numpy as np

import linalgd

PASS_MARK = 30


def main(url: str, function: str, n: int) -> None:
    random = np.random.default_rng(n)
    a, probe = random.random((n, n)), random.standard_normal(n)
    gpu = linalgd.connect(url, progress=False)
    if function == "matmul":
        b = random.random((n, n))
        result = gpu.matmul(a, b)
        held, got, want = a.nbytes + b.nbytes + result.nbytes, result @ probe, a @ (b @ probe)
    else:
        # Only the lower triangle is read, so a need not be made symmetric, which would take a second matrix.
        a.flat[:: n + 1] += n
        result = gpu.cholesky(a)
        held, got = a.nbytes + result.nbytes, result @ (probe @ result)
        want = np.array([row[:i] @ probe[:i] for i, row in enumerate(a)])
        for i, row in enumerate(a):
            want[: i + 1] += row[: i + 1] * probe[i]
    if not abs(got - want).sum() <= PASS_MARK * n * np.finfo(float).eps * abs(want).sum():
        raise SystemExit(f"linalgd's {function} is wrong")
    # Unlike getrusage's figure, this one is not inherited from the parent.
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())
    print(int(peak_kib) * 1024 / held)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
