"""Starts linalgd for a benchmark, with its default settings but for the flags given, and sends it jobs."""

import contextlib
import http.client
import io
import json
import pathlib
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

BIN = pathlib.Path(__file__).parent.parent / "bin"


def _relay(log: Iterable[str]) -> None:
    sys.stderr.writelines(line for line in log if '"level":"INFO"' not in line)


@contextlib.contextmanager
def running(program: pathlib.Path, *flags: str, device: str = "gpu0") -> Iterator[str]:
    """Yields the server's URL."""
    command = [str(program), "--listen", "127.0.0.1:0", "--devices", device, *flags]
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


class Service:
    """Sends each job as one request with its operands in the body, so the job's timing includes their copy to the card."""

    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def device(self) -> dict[str, Any]:
        self._connection.request("GET", "/v1/devices")
        return dict(json.load(self._connection.getresponse())["devices"][0])

    def run(self, op: str, operands: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Sends C-order npy parts, and returns the outputs and the job."""
        boundary = "linalgd-benchmark-0a1b2c3d4e5f"
        pieces: list[bytes | memoryview] = []
        for name, array in operands.items():
            head = io.BytesIO()
            head.write(f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'.encode())
            np.lib.format.write_array_header_1_0(head, np.lib.format.header_data_from_array_1_0(array))
            pieces += [head.getvalue(), array.data.cast("B"), b"\r\n"]
        pieces.append(f"--{boundary}--\r\n".encode())
        headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Content-Length": str(sum(map(len, pieces))),
        }
        self._connection.request("POST", f"/v1/{op}", iter(pieces), headers)
        reply = self._connection.getresponse()
        if reply.status != 200:
            raise SystemExit(reply.read().decode())
        loaded = np.load(io.BytesIO(reply.read()))
        outputs = [loaded] if isinstance(loaded, np.ndarray) else [loaded[name] for name in loaded.files]
        return outputs, json.loads(reply.headers["Linalgd-Job"])
