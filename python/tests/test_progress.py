"""Watching a long job: its progress, its bar, and awaiting it."""

import asyncio
import io
import os
import sys
import threading

import nbclient
import nbformat
import numpy as np
import pytest

import linalgd
from conftest import ROOT, eventually, long_work, rest, slow
from linalgd._graph import awaiting
from linalgd._transport import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def cancel_all(gpu):
    for job in gpu.jobs(["queued", "running"]):
        rest(gpu, "DELETE", f"/v1/jobs/{job['id']}")


def test_job_has_progress_while_it_runs(gpu):
    plan = gpu.plan()
    job = plan.submit(long_work(plan))
    eventually(lambda: (job.progress or {}).get("step", 0) > 1)
    now = job.progress
    assert now["op"] == "inv" and now["steps"] > 1000 and 0 < now["fraction"] < 1
    assert "inv (step " in repr(gpu.jobs("running"))
    assert job.cancel() and job.progress is None


def flush(gpu):
    x = gpu.put(np.eye(1500))
    for _ in range(400):
        x = x @ x
    return x.sum().item()


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(flush, marks=slow),
        lambda gpu: gpu.eig(gpu.put(np.random.default_rng(0).random((2500, 2500))), outputs="w", store=False),
        pytest.param(lambda gpu: (plan := gpu.plan()).run(long_work(plan)), marks=slow),
        lambda gpu: (plan := gpu.plan()).submit(long_work(plan)).result(),
    ],
    ids=["flush", "single call", "run", "result"],
)
def test_long_call_shows_a_bar_on_a_terminal(url, monkeypatch, call):
    monkeypatch.setattr(progress, "BAR_AFTER_SECONDS", 0.1)
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())

    def cancel_once_shown():
        try:
            eventually(lambda: ", step " in terminal.getvalue())
        finally:
            cancel_all(gpu)

    with linalgd.connect(url) as gpu:
        canceller = threading.Thread(target=cancel_once_shown)
        canceller.start()
        with pytest.raises(linalgd.CancelledError):
            call(gpu)
        canceller.join()
    *_, last, blank, end = terminal.getvalue().split("\r")
    assert "% [" in last and blank == " " * len(last) and not end


@pytest.mark.parametrize(("stream", "wanted"), [(Terminal, True), (Terminal, False), (io.StringIO, True)])
def test_short_calls_show_nothing_and_share_one_thread(url, monkeypatch, stream, wanted):
    def watchers():
        return {thread for thread in threading.enumerate() if thread.name == "linalgd progress"}

    monkeypatch.setattr(progress, "BAR_AFTER_SECONDS", 600)
    monkeypatch.setattr(sys, "stderr", output := stream())
    is_watched = wanted and stream is Terminal
    with linalgd.connect(url, progress=wanted) as gpu:
        before = watchers()
        for _ in range(20):
            gpu.det([[2]])
        assert len(watchers() - before) <= is_watched and ("tag" in gpu.last_job) == is_watched
    eventually(lambda: not watchers())
    assert not output.getvalue()


@slow
def test_long_call_shows_a_bar_in_a_notebook_without_tqdm(gpu, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT / "python" / "src"), str(ROOT / "python" / "tests")]))
    setup = f"""
import sys, linalgd, conftest
sys.modules["tqdm"] = None
plan = linalgd.connect("{gpu.url}").plan()
"""
    call = """
try:
    plan.run(conftest.long_work(plan))
except linalgd.CancelledError:
    pass
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in (setup, call)])
    shown = []

    class Watching(nbclient.NotebookClient):
        def process_message(self, message, cell, index):
            if "<progress" in (markup := message["content"].get("data", {}).get("text/html", "")):
                shown.append((index, markup))
                cancel_all(gpu)
            return super().process_message(message, cell, index)

    Watching(notebook, timeout=120).execute()
    assert shown[0][0] == 1 and "inv, step " in shown[0][1]
    assert [output["data"]["text/html"] for output in notebook.cells[1].outputs] == [""]


def test_many_jobs_are_awaited_at_once_and_cancelled_with_their_tasks(gpu, monkeypatch):
    monkeypatch.setattr(awaiting, "MAX_WAITS", 2)
    monkeypatch.setattr(awaiting, "TURN_SECONDS", 0.02)
    plan = gpu.plan()

    async def main():
        quick = [plan.submit(plan.add([k], alpha=2)) for k in range(20)]
        failing, endless = plan.submit(plan.cholesky([[-1]])), [plan.submit(long_work(plan)) for _ in range(2)]
        tasks = [asyncio.ensure_future(job) for job in endless]
        assert [x.item() for x in await asyncio.gather(*quick)] == list(range(0, 40, 2))
        assert await quick[1] is quick[1].result()
        with pytest.raises(linalgd.LinAlgError):
            await failing
        for task in tasks:
            assert task.cancel()
        await asyncio.wait(tasks)
        return endless

    assert [job.state for job in asyncio.run(main())] == ["cancelled"] * 2
