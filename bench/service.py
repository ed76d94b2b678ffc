"""Starts linalgd with its default settings and sends it arrays."""

import contextlib
import http.client
import io
import json
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _relay(log: Iterable[str]) -> None:
    sys.stderr.writelines(line for line in log if '"level":"INFO"' not in line)


@contextlib.contextmanager
def running(program: str) -> Iterator["Service"]:
    command = [program, "--listen", "127.0.0.1:0", "--devices", "gpu0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr is not None
        try:
            for line in server.stderr:
                if '"msg":"listening"' in line:
                    threading.Thread(target=_relay, args=(server.stderr,), daemon=True).start()
                    yield Service(json.loads(line)["url"].removeprefix("http://"))
                    return
                _relay([line])
            raise SystemExit("linalgd did not start")
        finally:
            server.terminate()
            server.wait()


class Service:
    def __init__(self, address: str) -> None:
        self._connection = http.client.HTTPConnection(address)

    def device(self) -> dict[str, Any]:
        self._connection.request("GET", "/v1/devices")
        return dict(json.load(self._connection.getresponse())["devices"][0])

    def run(self, op: str, operands: dict[str, Array]) -> tuple[list[Array], dict[str, float]]:
        """Sends C-order npy parts, and returns the outputs and the job's timing."""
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
        return outputs, json.loads(reply.headers["Linalgd-Job"])["timing"]
