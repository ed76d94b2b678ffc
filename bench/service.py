"""Starts linalgd for a benchmark, with its default settings but for the flags given."""

import contextlib
import json
import pathlib
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator

BIN = pathlib.Path(__file__).parent.parent / "bin"


def _relay(log: Iterable[str]) -> None:
    sys.stderr.writelines(line for line in log if '"level":"INFO"' not in line)


@contextlib.contextmanager
def running(program: pathlib.Path, *flags: str) -> Iterator[str]:
    """Yields the server's URL."""
    command = [str(program), "--listen", "127.0.0.1:0", "--devices", "gpu0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr is not None
        try:
            for line in server.stderr:
                if '"msg":"listening"' in line:
                    threading.Thread(target=_relay, args=(server.stderr,), daemon=True).start()
                    yield json.loads(line)["url"]
                    return
                _relay([line])
            raise SystemExit("linalgd did not start")
        finally:
            server.terminate()
            server.wait()
