"""Lists of matrices and of jobs, which show as tables."""

from __future__ import annotations

import datetime
import html
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ._array.display import size_text
from ._errors import caller_level
from ._transport.encoding import as_text
from ._transport.progress_bar import printable
from ._transport.session import Session, with_query

Row: TypeAlias = dict[str, Any]
# Each column's heading, and what gives its cell.
Columns: TypeAlias = Mapping[str, Callable[[Row], str]]

PAGE_SIZE = 1000
MAX_SHOWN_ROWS = 100


class Table(list[Row]):
    """A list of the server's descriptions, as dicts, the newest first. `pandas.DataFrame` takes it."""

    def __init__(self, rows: list[Row], noun: str, columns: Columns) -> None:
        super().__init__(rows)
        self._noun, self._columns = noun, columns

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def _cells(self) -> list[list[str]]:
        """The headings, and then the rows. A column that is empty is left out."""
        rows = self[:MAX_SHOWN_ROWS]
        columns = [[heading, *(printable(cell(row)) for row in rows)] for heading, cell in self._columns.items()]
        return [list(line) for line in zip(*(column for column in columns if any(column[1:])), strict=True)]

    def _footer(self) -> str:
        if len(self) > MAX_SHOWN_ROWS:
            return f"and {len(self) - MAX_SHOWN_ROWS} more"
        return "" if self else f"no {self._noun}"

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
        return "\n".join([*lines, self._footer()]).rstrip()

    def _repr_html_(self) -> str:
        def row(tag: str, line: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in line) + "</tr>"

        if not self:
            return f"<p>{self._footer()}</p>"
        headings, *lines = self._cells()
        body = "".join(row("td", line) for line in lines)
        return f"<table><thead>{row('th', headings)}</thead><tbody>{body}</tbody></table>{self._footer()}"


def _field(name: str) -> Callable[[Row], str]:
    return lambda row: str(row.get(name) or "")


def _local_time(text: str | None) -> str:
    if not text:
        return ""
    # Python 3.10 reads neither nanoseconds nor "Z".
    zone = "+00:00" if text.endswith("Z") else text[-6:]
    return datetime.datetime.fromisoformat(text[:19] + zone).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def _operations(job: Row) -> str:
    if progress := job.get("progress"):
        return f"{progress['op']} (step {progress['step'] + 1} of {progress['steps']})"
    ops = job.get("ops") or list(dict.fromkeys(step["op"] for step in job.get("steps") or ()))
    return ", ".join(ops if len(ops) <= 3 else [*ops[:3], "..."])


_COLUMNS: dict[str, Columns] = {
    "matrices": {
        "tenant": _field("tenant"),
        "name": _field("name"),
        "shape": lambda row: str(tuple(row["shape"])),
        "dtype": _field("dtype"),
        "size": lambda row: size_text(row["bytes"]),
        "state": lambda row: "persisted" if row["persisted"] and row["state"] == "ready" else row["state"],
        "used": lambda row: _local_time(row.get("used_at")),
        "expires": lambda row: _local_time(row["expires_at"]) or "never",
        "id": _field("id"),
    },
    "jobs": {
        "tenant": _field("tenant"),
        "state": _field("state"),
        "operations": _operations,
        "done": lambda row: f"{row['progress']['fraction']:.0%}" if "progress" in row else "",
        "error": lambda row: row.get("error", {}).get("code", ""),
        "device": _field("device"),
        "created": lambda row: _local_time(row["created_at"]),
        "id": _field("id"),
    },
}


def read_table(session: Session, noun: str, query: Mapping[str, str | None]) -> Table:
    """Reads every page of the list of "matrices" or of "jobs"."""
    rows: list[Row] = []
    unavailable: set[str] = set()
    cursor = None
    while True:
        page = session.json("GET", with_query(f"/v1/{noun}", as_text({**query, "limit": PAGE_SIZE, "cursor": cursor})))
        rows += page["items"]
        unavailable.update(page.get("unavailable", ()))
        if not (cursor := page["next"]):
            break
    if unavailable:
        text = f"the list lacks the {noun} of the replicas that did not answer: {', '.join(sorted(unavailable))}"
        warnings.warn(text, RuntimeWarning, stacklevel=caller_level())
    return Table(rows, noun, _COLUMNS[noun])
