"""Holds handles and computes on them until SIGUSR2, and checks every result. Any warning or error ends it."""

import pickle
import signal
import sys
import threading
import warnings

import numpy as np

import linalgd

warnings.simplefilter("error")
stop = threading.Event()
signal.signal(signal.SIGUSR2, lambda *_: stop.set())
me = f"client{sys.argv[1]}"
random = np.random.default_rng(int(sys.argv[1]))
gpu = linalgd.connect()

# The balancer spreads these over the replicas.
arrays = [random.integers(-9, 10, (200, 200)).astype(float) + 2000 * np.eye(200) for _ in range(9)]
handles = [gpu.put(a, persist=i % 3 == 0, name=f"{me}-{i}" if i % 2 else None) for i, a in enumerate(arrays)]
large = random.integers(-9, 10, (750, 750)).astype(float)
total, expected = gpu.put(np.zeros((200, 200))), np.zeros((200, 200))
turn = 0
while not stop.is_set():
    turn += 1
    i, j = random.integers(len(arrays), size=2)
    total, expected = total + handles[i] @ handles[j], expected + arrays[i] @ arrays[j]
    assert np.array_equal(total.get(), expected)

    plan = gpu.plan()
    job = plan.submit(plan.solve(handles[i], arrays[j][0]))
    # An array of this size travels in parts.
    assert np.array_equal(gpu.add(large, alpha=turn), turn * large)
    assert np.allclose(arrays[i] @ job.result().get(), arrays[j][0])

    gpu.put(np.array([turn]), name=me, persist=turn % 2 == 0)
    assert gpu.open(me).get().tolist() == [turn]
    assert np.array_equal(pickle.loads(pickle.dumps(handles[j])).get(), arrays[j])
    print("turn", flush=True)

for i, (handle, array) in enumerate(zip(handles, arrays, strict=True)):
    assert np.array_equal(handle.get(), array)
    assert np.array_equal(gpu.open(f"{me}-{i}" if i % 2 else handle.id).get(), array)
