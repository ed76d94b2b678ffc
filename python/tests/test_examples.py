"""The notebooks and the manual's examples run, against the package as pip installs it."""

import os
import re
import shutil
import subprocess
import sys

import nbformat
import numpy as np
import pytest
import scipy.io

import linalgd
from conftest import ROOT, serving
from expressions import traffic


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A server of their own, since examples leave matrices stored."""
    with serving("--data-dir", tmp_path_factory.mktemp("data")) as url:
        yield url


@pytest.fixture(scope="module")
def environment(url, tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "python", source, dirs_exist_ok=True)
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", site, source], check=True)
    assert (site / "linalgd" / "py.typed").exists()
    return os.environ | {"PYTHONPATH": str(site), "LINALGD_URL": url}


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE))


# For each notebook, a last cell that checks its results.
NOTEBOOK_CHECKS = {
    "gaussian_process": """
cross, noisy = kernel(points, grid, length, amplitude), kernel(points, points, length, amplitude) + noise**2 * np.eye(n)
exact = cross.T @ np.linalg.solve(noisy, np.column_stack([values, cross]))
np.testing.assert_allclose([mean, deviation**2], [exact[:, 0], amplitude**2 - exact[:, 1:].diagonal()], atol=1e-8)
assert fit.success and 0.9 < noise / true_noise < 1.1 and losses[-1] < losses[0]
""",
    "pca_regression": """
assert float(abs(X @ Vh[:k].T - scores).max()) < 1e-9 and np.isclose(variances.sum(), float(X.var(0, ddof=1).sum()))
assert float(abs(X[train].T @ (X[train] @ weights - y[train])).max()) < 1e-10 * rows
assert abs(float(weights[0] + weights[1] - weights[-1])) < 1e-10
assert k == true_factors and 0.9 < error / true_noise < 1.1 and 0.9 < reduced_error / true_noise < 1.1
""",
}


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "examples").glob("*.ipynb")))
def test_notebook(environment, url, tmp_path, name):
    notebook = nbformat.read(ROOT / "examples" / f"{name}.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell(NOTEBOOK_CHECKS[name]))
    nbformat.write(notebook, tmp_path / "copy.ipynb")
    command = [sys.executable, "-c", "from nbclient.cli import main; main()", "--inplace", tmp_path / "copy.ipynb"]
    with linalgd.connect(url) as gpu, traffic(gpu) as moved:
        subprocess.run(command, env=environment, check=True, timeout=300)
    # A kernel matrix has 2.9 MB, and the table 5.1 MB. What travels is samples, plans and jobs' records.
    assert moved["received"] + moved["sent"] < 500_000
    shown = [
        output.get("data", {})
        for cell in nbformat.read(tmp_path / "copy.ipynb", 4).cells
        for output in cell.get("outputs", [])
    ]
    assert any("image/png" in data for data in shown) and any(
        "linalgd.Handle" in data.get("text/html", "") for data in shown
    )


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/arrays.md", "docs/decompositions.md", "docs/large.md"]
)
def test_python_in_the_manual(environment, page):
    code = blocks(page, "python")
    assert "linalgd.connect" in code
    subprocess.run([sys.executable, "-c", code], env=environment, check=True, timeout=120)


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_curl_in_the_manual(environment, url, tmp_path):
    """The tutorial runs first, since the other pages use its files and variables."""
    pages = ["docs/tutorial.md", "docs/curl.md", "docs/api.md", "docs/formats.md", "docs/decompositions.md"]
    commands = [blocks(page, "sh") for page in pages] + re.findall(r"(?m)^curl .*", blocks("README.md", "sh"))
    script = re.sub(r"(http://)?localhost:8080", url, "\n".join(commands))
    scipy.io.mmwrite(tmp_path / "A.mtx", np.eye(1000) + 1)
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    strict = 'curl() { command curl --fail-with-body "$@"; }\n'
    subprocess.run(
        ["bash", "-euo", "pipefail", "-c", strict + script],
        env=environment | {"PATH": path},
        cwd=tmp_path,
        check=True,
        timeout=120,
    )
    assert (tmp_path / "back.raw").read_bytes() == (tmp_path / "A.raw").read_bytes()

    tutorial = blocks("docs/tutorial.md", "python")
    subprocess.run([sys.executable, "-c", tutorial], env=environment, cwd=tmp_path, check=True, timeout=120)

    command, shown = blocks("docs/tutorial.md", "console").removeprefix("$ ").splitlines()
    reply = subprocess.check_output(["bash", "-c", command], env=environment | {"url": url}, text=True)
    assert all(piece in reply for piece in shown.split("…"))
