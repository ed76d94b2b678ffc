"""Names, persisting a handle, and the lists of matrices and jobs."""

import copy
import pickle
import uuid

import numpy as np
import pytest

import linalgd
import linalgd.array_api as xp
from conftest import eventually, long_work, rest, running, serving, stored_ids
from linalgd import _tables

A = np.array([[4.0, 2], [2, 10]])


@pytest.fixture
def name(gpu):
    """A name that no other test has. Whatever starts with it is deleted afterwards."""
    yield (prefix := "n" + uuid.uuid4().hex)
    for row in gpu.matrices():
        if row.get("name", "").startswith(prefix):
            rest(gpu, "DELETE", f"/v1/matrices/{row['id']}")


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with serving("--data-dir", tmp_path_factory.mktemp("data")) as url:
        yield url


def test_named_matrix_outlives_its_handle_its_client_and_its_process(gpu, name):
    script = f"""
import linalgd, numpy as np
with linalgd.connect() as gpu:
    gpu.put([1], name="{name}.freed").free()
    closed = gpu.put(np.eye(803), name="{name}.closed")
exited = (2 * linalgd.connect().put([2])).rename("{name}.exited")
"""
    with running(script, gpu.url) as program:
        assert program.wait(60) == 0
    assert [gpu.open(f"{name}.{how}").get().sum() for how in ("freed", "closed", "exited")] == [1, 803, 4]
    assert [row["expires_at"] for row in gpu.matrices()] == [None] * 3
    gpu.delete(f"{name}.freed")
    with pytest.raises(linalgd.NotFoundError):
        gpu.open(f"{name}.freed")


def test_handles_keep_their_values_when_the_name_moves(gpu, name):
    with linalgd.connect(gpu.url) as other:
        first, opened = gpu.put([1], name=name), other.open(name)
        assert first.name == opened.name == name
        second, id = gpu.put([2], name=name), first.id
        assert (first.name, opened.name, second.name, other.open(name).item()) == (None, None, name, 2)
        first.free()
        assert opened.item() == 1
        opened.free()
        eventually(lambda: id not in stored_ids(gpu))


def test_naming_a_handle_moves_no_values_and_makes_no_copy(gpu, name, sent):
    a = np.eye(803)
    held = gpu.put(a)
    sent.clear()
    assert held.rename(name).id == gpu.open(name).id and stored_ids(gpu) == {held.id}
    assert not sent.plans
    also = gpu.put(held, name=name + ".also")
    cut = gpu.put(held + 1, triangle="lower", name=name + ".cut")
    assert (held.name, also.name, cut.name) == (name, name + ".also", name + ".cut")
    assert sent.bytes < 10_000 and not [request for request in sent.requests if "/data" in request]
    assert np.array_equal(cut.get(), np.tril(a + 1))
    gpu.delete(also)
    assert held.name == name and np.array_equal(held.get(), a)


def assigned(source):
    target = source.device.put(0 * A)
    target[...] = source
    return target


@pytest.mark.parametrize(
    "copy_of",
    [
        lambda h: h.copy(),
        copy.deepcopy,
        np.copy,
        lambda h: h.astype("float64"),
        lambda h: xp.asarray(h, copy=True),
        lambda h: h.device.put(h),
        lambda h: pickle.loads(pickle.dumps(h.copy())),
        assigned,
    ],
)
def test_copy_and_its_original_are_named_and_deleted_apart(gpu, name, copy_of):
    gpu.put(A, name=name)
    renamed = copy_of(gpu.open(name))
    assert renamed.name is None and renamed.rename(name + ".copy").name == name + ".copy"
    gpu.delete(name + ".copy")
    gpu.delete(copy_of(gpu.open(name)))
    gpu.delete((with_id := copy_of(gpu.open(name))).id)
    assert gpu.open(name).tolist() == A.tolist()
    del with_id

    unnamed = gpu.put(A)
    copies = copy_of(gpu.open(name)), copy_of(unnamed)
    for each in copies:
        each.device.delete(name if each is copies[0] else unnamed)
    assert [each.tolist() for each in copies] == 2 * [A.tolist()]


@pytest.mark.parametrize("copy_of", [lambda h: h.copy(), copy.deepcopy, np.copy, lambda h: h.device.put(h), assigned])
def test_copy_outlives_an_original_that_another_client_deletes(gpu, name, copy_of):
    original = gpu.put(A)
    copies = [copy_of(original), copy_of(original.rename(name)), copy_of(gpu.open(name))]
    gpu.synchronize()
    rest(gpu, "DELETE", f"/v1/matrices/{name}")
    assert [each.tolist() for each in copies] == 3 * [A.tolist()]

    unnamed = gpu.put(A)
    pickled = pickle.dumps(copy_of(unnamed))
    gpu.delete(unnamed)
    assert pickle.loads(pickled).tolist() == A.tolist()


@pytest.mark.parametrize("asks_for_ids", [False, True])
@pytest.mark.parametrize(
    "view_of",
    [
        lambda h: h[1:],
        lambda h: h.T,
        lambda h: h[0:2],
        lambda h: h.T.T,
        lambda h: h.reshape(2, 2),
        lambda h: h.real,
    ],
)
def test_each_view_is_named_apart_from_its_base_and_from_equal_views(gpu, name, view_of, asks_for_ids):
    held = gpu.put(A, name=name)
    views = [view_of(held), view_of(held), view_of(gpu.open(name)), pickle.loads(pickle.dumps(view_of(held)))]
    ids = [view.id for view in views if asks_for_ids]
    for k, view in enumerate(views):
        assert view.name is None and view.rename(f"{name}.{k}").name == f"{name}.{k}"
    assert held.id not in ids and ids[:1] in ([], [views[0].id])
    gpu.delete(f"{name}.1")
    gpu.delete(views[2])
    gpu.delete(views[3].id)
    gpu.delete(view_of(held).id)
    assert {row.get("name") for row in gpu.matrices()} - {None} == {name, name + ".0"}
    assert gpu.open(name).tolist() == A.tolist() and gpu.open(name + ".0").tolist() == view_of(A).tolist()


def test_views_are_named_apart_once_their_base_has_gone(gpu, name):
    held = gpu.put(A)
    early, flat = held[:].rename(name + ".early"), held.reshape(-1)
    del held
    gpu.delete(flat.reshape(A.shape).rename(name).name)
    assert flat.tolist() == A.ravel().tolist() and early.name == name + ".early"


def test_view_is_named_again_after_its_name_was_deleted(gpu, name):
    view = gpu.put(A).T.rename(name)
    gpu.delete(name)
    assert view.name is None and gpu.open(view.id).tolist() == A.T.tolist()
    assert view.rename(name).name == name and gpu.open(name).tolist() == A.T.tolist()


def test_copy_takes_over_the_matrix_of_an_original_that_has_gone(gpu, name, sent):
    only = gpu.put(A).copy()
    assert only.rename(name).id == gpu.open(name).id and not sent.plans


def test_views_assignments_and_recorded_work(gpu, name):
    held = gpu.put(A)
    row = held[1]
    assert row.name is None and row.rename(name) is row and (row.name, held.name) == (name, None)
    assert held.rename(name + ".old").rename(name + ".whole").name == name + ".whole"
    held[1] = 0
    assert (row.name, held.name) == (None, None)
    assert gpu.open(name).tolist() == [2, 10] and gpu.open(name + ".whole").tolist() == A.tolist()
    assert {row.get("name") for row in gpu.matrices()} - {None} == {name, name + ".whole"}

    doubled = 2 * gpu.open(name)
    gpu.delete(name)
    assert doubled.tolist() == [4, 20]
    gpu.delete(held.T.rename(name))
    assert held.sum().rename(name).item() == gpu.open(name).item() == 6
    with gpu.open(name) as last:
        assert last.rename(None).name is None and last.item() == 6


def test_operations_and_plans_name_their_outputs(gpu, name):
    factor = gpu.potrf(A, name=name)
    assert factor.name == name and gpu.open(name).tolist() == [[2, 0], [1, 3]]
    lu, piv = gpu.getrf(2 * factor, name=[None, name])
    assert (lu.name, piv.name) == (None, name)
    assert gpu.inv(np.eye(803), name=name).id == gpu.open(name).id

    plan = gpu.plan()
    early = plan.add(A, alpha=2)
    late = early + 1
    for run in (plan.run, lambda *values, **options: plan.submit(*values, **options).result()):
        results = run(late, early.T, early, name=(name + ".late", None, name))
        assert [each.name for each in results] == [name + ".late", None, name]
        assert gpu.open(name).tolist() == (2 * A).tolist() and results[1].tolist() == (2 * A).T.tolist()
        assert rest(gpu, "GET", f"/v1/matrices/{name}")["expires_at"] is None


def test_submitted_job_names_its_output_though_nobody_collects_it(gpu, name):
    with linalgd.connect(gpu.url) as leaver:
        plan = leaver.plan()
        plan.submit(plan.inv(4 * np.eye(803)), name=name)
    eventually(lambda: [row.get("name") for row in gpu.matrices()] == [name])
    assert gpu.open(name).get().max() == 0.25


def test_call_that_fails_leaves_the_name_where_it_was(gpu, name):
    kept, plan = gpu.put(A, name=name).id, gpu.plan()
    value = plan.add(A)
    for kind, message, call in [
        (linalgd.LinAlgError, "positive", lambda: gpu.potrf(-A, name=name)),
        (linalgd.LinAlgError, "positive", lambda: plan.run(plan.potrf(-A), name=name)),
        (linalgd.LinAlgError, "positive", lambda: plan.submit(plan.potrf(-A), name=name).result()),
        # The tests make every warning an error.
        (linalgd.LinAlgWarning, "singular", lambda: gpu.getrf(0 * A, name=[name, None])),
        (linalgd.Error, "data-dir", lambda: gpu.put(A).persist(name)),
        (ValueError, "there are 2", lambda: gpu.getrf(A, name=name)),
        (ValueError, "cannot be a name", lambda: gpu.getrf(A, name=[name, "a,b"])),
        (ValueError, "both be named", lambda: gpu.getrf(A, name=[name, name])),
        (ValueError, "two names", lambda: plan.run(value, value, name=[name, "other"])),
        (ValueError, "store=False", lambda: gpu.potrf(A, name=name, store=False)),
        (TypeError, "plan's run", lambda: plan.potrf(A, name=name)),
        (ValueError, "run the plan", lambda: value.rename(name)),
        (TypeError, "rename", lambda: gpu.cholesky(A, name=name)),
        (TypeError, "gpu.open", lambda: gpu.potrf(name)),
        (TypeError, "string", lambda: gpu.put(A, name=3)),
        (ValueError, "empty", lambda: gpu.delete("")),
        *((ValueError, "cannot be a name", lambda bad=bad: gpu.put(A, name=bad)) for bad in ("", "1a", "NaN", kept)),
    ]:
        if message != "data-dir" or not gpu.info()["persistence"]:
            with pytest.raises(kind, match=message):
                call()
            assert gpu.open(name).id == kept
    eventually(lambda: stored_ids(gpu) == {kept})


def test_persist_keeps_the_id_and_the_name(tmp_path):
    with serving("--data-dir", tmp_path) as url, linalgd.connect(url) as gpu:
        held = gpu.put(A)
        id = held.id
        assert held.persist() is held and held.id == id and gpu.last_job is None
        (held + 1).persist("recorded")
        gpu.put(A)[0].persist("row")
        gpu.put(A, name="put", persist=True)
        gpu.add(A, name="sum", persist=True)
        held.free()
    with serving("--data-dir", tmp_path) as url, linalgd.connect(url) as gpu:
        assert len(gpu.matrices()) == 5
        for key, want in {id: A, "recorded": A + 1, "row": A[0], "put": A, "sum": A}.items():
            assert np.array_equal(gpu.open(key).get(), want)


def test_persisted_handle_outlives_its_name_and_its_source_outlives_it(disk):
    with linalgd.connect(disk) as gpu:
        source = gpu.put(A)
        gpu.delete(gpu.put(source, persist=True))
        first = gpu.put(source, persist=True, name="checkpoint")
        assert rest(gpu, "GET", f"/v1/matrices/{gpu.put([0], name='checkpoint').id}")["persisted"]
        assert rest(gpu, "GET", f"/v1/matrices/{first.id}")["persisted"] is False
        assert first.tolist() == source.tolist() == A.tolist()


def test_lists_have_every_page_and_show_as_tables(gpu, name, monkeypatch):
    assert repr(gpu.matrices()) == "no matrices"
    monkeypatch.setattr(_tables, "PAGE_SIZE", 2)
    monkeypatch.setattr(_tables, "MAX_SHOWN_ROWS", 3)
    held = [gpu.put([k]) for k in range(4)] + [gpu.put(A, name=name)]
    table = gpu.matrices()
    assert [row["id"] for row in table] == [each.id for each in reversed(held)]
    assert pickle.loads(pickle.dumps(table)) == table
    headings, newest, _, _, footer = repr(table).splitlines()
    assert headings.split() == ["name", "shape", "dtype", "size", "state", "used", "expires", "id"]
    assert newest.split()[:6] == [name, "(2,", "2)", "float64", "32", "bytes"] and footer == "and 2 more"
    table[0]["tenant"] = "<b>\x1b[2J"
    assert "<td>&lt;b&gt;\\x1b[2J</td>" in table._repr_html_() and "\x1b" not in repr(table)


def test_admin_lists_and_deletes_another_tenants(tmp_path):
    (tmp_path / "tokens").write_text("ada q7Lw2xVd9KpR4mZs\nroot Hb3nT8cYf5JgA1uE role=admin\n")
    with (
        serving("--token-file", tmp_path / "tokens") as url,
        linalgd.connect(url, token="q7Lw2xVd9KpR4mZs") as ada,
        linalgd.connect(url, token="Hb3nT8cYf5JgA1uE") as root,
    ):
        ada.potrf(A, name="factor")
        plan = ada.plan()
        job = plan.submit(long_work(plan))
        assert [row["id"] for row in root.jobs(["queued", "running"], tenant="ada")] == [job.id]
        assert root.cancel(job.id, tenant="ada")
        with pytest.raises(linalgd.CancelledError, match="by an admin"):
            job.result()
        assert "potrf" in repr(ada.jobs("succeeded")) and len(ada.jobs()) == 2
        assert not root.jobs() and not root.matrices() and "ada" in repr(root.matrices(tenant="*"))
        with pytest.raises(linalgd.Error, match="forbidden"):
            ada.matrices(tenant="root")
        root.delete("factor", tenant="ada")
        assert not ada.matrices()
