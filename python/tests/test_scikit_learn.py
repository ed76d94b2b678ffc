"""scikit-learn runs unchanged on handles, agrees with NumPy, and leaves the data on the server."""

import functools

import numpy as np
import pytest
import sklearn
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import linalgd
import linalgd.array_api as xp
from expressions import traffic


@pytest.fixture(autouse=True)
def dispatch(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    with sklearn.config_context(array_api_dispatch=True):
        yield


def scale(points, labels):
    scaler = StandardScaler()
    return scaler.fit_transform(points), scaler.mean_, scaler.var_


def classify(points, labels):
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(points, labels)
    return model[-1].coef_, model[-1].classes_, model.predict_proba(points), model.predict(points)


def classify_in_two(points, labels):
    return classify(points, labels % 2)


def kernels(points, labels):
    return rbf_kernel(points, points[:20]), rbf_kernel(points[:50], gamma=0.01)


def principal_components(points, labels, **options):
    # Unequal spreads tell the components apart.
    points = points * 0.7 ** np.arange(points.shape[1])
    model = PCA(**{"n_components": 4, "random_state": 0} | options)
    scores = model.fit_transform(points)
    restored = model.inverse_transform(model.transform(points))
    return scores, restored, model.components_, model.explained_variance_ratio_, model.score_samples(points)


def ridge(points, labels):
    model = Ridge(alpha=10, solver="svd").fit(points, points[:, 0] + labels)
    return model.coef_, model.intercept_, model.predict(points)


def discriminants(points, labels):
    model = LinearDiscriminantAnalysis().fit(points, labels)
    # The sign of each direction is that of a singular vector.
    return model.coef_, model.predict_proba(points), model.predict(points), abs(model.transform(points))


PCA_OPTIONS = [
    {"svd_solver": "auto"},
    {"svd_solver": "full", "n_components": 0.9, "whiten": True},
    {"svd_solver": "covariance_eigh"},
    {"svd_solver": "randomized", "power_iteration_normalizer": "QR"},
]
ANALYSES = [scale, classify, classify_in_two, kernels, ridge, discriminants] + [
    pytest.param(functools.partial(principal_components, **each), id=f"pca_{each['svd_solver']}")
    for each in PCA_OPTIONS
]


@pytest.mark.parametrize("analysis", ANALYSES)
def test_agrees_with_numpy_and_does_not_download_the_data(only_client, random, analysis):
    points = random.normal(3, 2, (20_000, 30))
    labels = np.argmax(points[:, :3] + 4 * random.standard_normal((len(points), 3)), axis=1)
    handles = only_client.put(points), only_client.put(labels)
    with traffic(only_client) as moved:
        results = analysis(*handles)
    # That leaves room for the records of the jobs, but not for the points.
    assert 0 < moved["sent"] < points.nbytes / 20
    for actual, expected in zip(results, analysis(points, labels), strict=True):
        assert isinstance(actual, linalgd.Handle)
        np.testing.assert_allclose(actual.get(), expected, rtol=1e-7, atol=1e-9, strict=True)


def test_arrays_move_between_namespaces(gpu):
    values = np.arange(6.0).reshape(2, 3)[:, ::-1]
    x = xp.from_dlpack(values, device=gpu)
    assert np.from_dlpack(x).flags.writeable
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(x, copy=False)
    for back in (np.from_dlpack(x, device="cpu"), np.asarray(x, device="cpu"), xp.asarray(values, device=gpu).get()):
        np.testing.assert_array_equal(back, values, strict=True)


def test_labels_may_stay_in_numpy(gpu, random):
    points = random.standard_normal((200, 2))
    labels = np.where(points[:, 0] > 0, "east", "west")
    predicted = LogisticRegression().fit(gpu.put(points), labels).predict(gpu.put(points))
    np.testing.assert_array_equal(predicted, LogisticRegression().fit(points, labels).predict(points))
