import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import distance

cvx = cv2.cvx


def assert_covariance(actual: np.ndarray, expected: np.ndarray) -> None:
    deviations = np.sqrt(np.diag(expected))
    assert actual.shape == expected.shape
    assert np.abs((actual - expected) / np.outer(deviations, deviations)).max() <= 1e-12


@pytest.fixture
def samples(rng) -> np.ndarray:
    return rng.normal(size=(300, 5)) @ rng.normal(size=(5, 5)) + 10


def test_matrix(arrays, samples) -> None:
    covar, mean = cvx.covariance(arrays.wrap(samples))
    assert_covariance(arrays.result(covar), np.cov(samples.T))
    assert_allclose(arrays.result(mean), samples.mean(axis=0, keepdims=True), rtol=1e-13)


def test_image_with_mask(arrays, rng) -> None:
    image = rng.integers(0, 256, (20, 30, 3), np.uint8)
    mask = rng.integers(0, 2, (20, 30), np.uint8)
    covar, _ = cvx.covariance(arrays.wrap(image), mask=mask, ddof=0)
    assert_covariance(arrays.result(covar), np.cov(image[mask != 0].T, ddof=0))


def test_one_dimensional_weights(arrays, samples, rng) -> None:
    counts, trust = rng.integers(0, 4, len(samples)), rng.random(len(samples))
    covar, _ = cvx.covariance(arrays.wrap(samples), weights=counts, reliabilities=trust)
    assert_covariance(arrays.result(covar), np.cov(samples.T, fweights=counts, aweights=trust))


@pytest.mark.parametrize("view", [np.s_[::2], np.s_[::-1], np.s_[:, 1:4], np.s_[:, ::2]])
def test_views(samples, view) -> None:
    assert_covariance(cvx.covariance(samples[view])[0], np.cov(samples[view].T))


def test_layout_of_numpy(samples) -> None:
    assert_covariance(cvx.covariance(samples.T, layout=cvx.SAMPLES_IN_COLS)[0], np.cov(samples.T))


def test_a_given_output_is_filled(samples) -> None:
    covar = np.zeros((5, 5))
    assert cvx.covariance(samples, covar)[0] is covar
    assert_covariance(covar, np.cov(samples.T))


def test_relatives(arrays, samples) -> None:
    data, expected = arrays.wrap(samples), np.cov(samples.T)
    assert_allclose(arrays.result(cvx.correlation(data)), np.corrcoef(samples.T), atol=1e-12)
    assert_covariance(arrays.result(cvx.crossCovariance(data, data)[0]), expected)
    second = arrays.result(cvx.covarianceOfSets(data, 2)[0])[5:]
    assert_covariance(second, np.cov(samples[150:].T))
    variance = arrays.result(cvx.covarianceOfRects(data, [(1, 2, 3, 4)])[0])
    assert_allclose(variance, samples[2:6, 1:4].var(ddof=1), rtol=1e-12)
    scatter, _ = cvx.calcCovarMatrix(data, None, cv2.COVAR_NORMAL | cv2.COVAR_ROWS)
    assert_covariance(arrays.result(scatter), expected * (len(samples) - 1))


def test_accumulator_merges_and_survives_a_file(arrays, samples, tmp_path) -> None:
    first, second, loaded = (cvx.CovarianceAccumulator() for _ in range(3))
    first.add(arrays.wrap(samples[:100]))
    second.add(arrays.wrap(samples[100:]))
    first.merge(second)

    path = str(tmp_path / "moments.yml")
    storage = cv2.FileStorage(path, cv2.FILE_STORAGE_WRITE)
    first.write(storage)
    storage.release()
    storage = cv2.FileStorage(path, cv2.FILE_STORAGE_READ)
    loaded.read(storage.root())
    assert (loaded.count(), loaded.variables()) == samples.shape
    assert_covariance(loaded.result()[0], np.cov(samples.T))


def test_pca(arrays, samples) -> None:
    data = arrays.wrap(samples)
    pca = cvx.PCA(data)
    variances = np.linalg.eigvalsh(np.cov(samples.T, ddof=0))[::-1]
    assert_allclose(pca.eigenvalues.ravel(), variances, atol=1e-11)
    assert_allclose(arrays.result(pca.backProject(pca.project(data))), samples, atol=1e-11)
    assert_allclose(np.cov(arrays.result(pca.whiten(data)).T, ddof=0), np.eye(5), atol=1e-9)
    assert cvx.PCA(data, maxComponents=2).eigenvectors.shape == (2, 5)
    kept = np.searchsorted(np.cumsum(variances) / variances.sum(), 0.9) + 1
    assert len(cvx.PCA(data, None, cv2.PCA_DATA_AS_ROW, 0.9).eigenvectors) == kept


def test_mahalanobis(arrays, samples) -> None:
    mean, covar = samples.mean(axis=0), np.cov(samples.T)
    expected = distance.cdist(samples, [mean], "mahalanobis", VI=np.linalg.inv(covar))
    data = arrays.wrap(samples)
    assert_allclose(arrays.result(cvx.mahalanobis(data, mean, covar)), expected, rtol=1e-9)
    metric = cvx.MahalanobisMetric(mean, covar)
    assert_allclose(arrays.result(metric.distances(data)), expected, rtol=1e-9)


def test_errors_name_the_argument(samples) -> None:
    with pytest.raises(cv2.error, match="samples is empty"):
        cvx.covariance(None)
    with pytest.raises(cv2.error, match="weights is"):
        cvx.covariance(samples, weights=np.ones(3))
