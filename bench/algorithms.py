"""Times each of linalgd's own algorithms against the library that it competes with, and prints Markdown tables."""

import argparse
import pathlib
from collections.abc import Callable, Iterator

import batches
import cpu
import linalgd
import lu
import service
import streamed

Table = Callable[[pathlib.Path], Iterator[str]]


def _with_server(table: Callable[[linalgd.Client, int], Iterator[str]], repeats: int) -> Table:
    def lines(server: pathlib.Path) -> Iterator[str]:
        with service.running(server) as url, linalgd.connect(url, progress=False) as gpu:
            yield from table(gpu, repeats)

    return lines


def main() -> None:
    tables: dict[str, Table] = {
        "batches": _with_server(batches.table, 15),
        "getrf": _with_server(lu.getrf_table, 7),
        "refine": _with_server(lu.refine_table, 5),
        "streamed": streamed.report,
        "cpu": cpu.report,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    options = parser.parse_args()
    for name in options.only:
        for line in tables[name](options.server):
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
