"""The arrays that cvx's functions take beyond those of OpenCV's."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

cvx = cv2.cvx


def test_a_mask_may_be_bool(arrays, rng) -> None:
    image = rng.random((20, 30, 3))
    mask = (rng.random((20, 60)) > 0.5)[:, ::2]
    covar, _ = cvx.covariance(arrays.wrap(image), mask=mask)
    assert_allclose(arrays.result(covar), np.cov(image[mask].T), atol=1e-13)

    total = cvx.ocl.Reduction("x", "x").run([arrays.wrap(image)], mask=mask)
    assert_allclose(arrays.unwrap(total).ravel(), image[mask].sum(axis=0))


def test_an_image_may_be_bool(rng) -> None:
    image = rng.random((20, 30)) > 0.6
    count, labels = cvx.connectedComponents(image, connectivity=4)
    assert_array_equal(labels, ndimage.label(image)[0])
    assert count == labels.max() + 1
    assert_array_equal(cvx.dilate(image, None), ndimage.maximum_filter(image, 3))
    assert_array_equal(cvx.ocl.Elementwise("x", "2 + 3 * x").run([image]), np.where(image, 5, 2))


@pytest.mark.parametrize("bands", [200, 600])
def test_a_cube_is_an_ordinary_argument(arrays, rng, bands) -> None:
    cube = rng.random((12, 10, bands), np.float32)
    mask = rng.random((12, 10)) > 0.2
    covar, mean = cvx.covariance(arrays.wrap(cube), mask=mask)
    assert_allclose(arrays.result(covar), np.cov(cube[mask].T), atol=1e-6)
    assert_allclose(arrays.result(mean)[0], cube[mask].mean(axis=0), atol=1e-6)
    assert_array_equal(arrays.unwrap(arrays.wrap(cube)), cube)


def test_a_list_may_hold_bool(rng) -> None:
    image, kernel = rng.random((20, 30)), rng.random((3, 5)) > 0.3
    first, second = cvx.createConvolverBank([kernel, ~kernel]).applyBank(image)
    assert_allclose(first, ndimage.convolve(image, kernel, mode="mirror"), atol=1e-12)
    assert_allclose(second, ndimage.convolve(image, ~kernel, mode="mirror"), atol=1e-12)


def test_a_banks_results_are_not_copied(rng) -> None:
    image = rng.random((20, 30, 3))
    bank = cvx.createConvolverBank([np.ones((1, 1)), np.full((1, 1), 2.0)])
    first = bank.applyBank(image)
    assert not any(result.flags.owndata for result in first)
    dst = [np.empty_like(image), np.empty_like(image)]
    assert all(a is b for a, b in zip(bank.applyBank(-image, dst), dst, strict=True))
    bank.applyBank(image + 1)
    assert_array_equal([*first, *dst], [image, 2 * image, -image, -2 * image])


def test_rows_may_overlap(rng) -> None:
    windows = np.lib.stride_tricks.sliding_window_view(rng.random(100), 5)
    mask = cv2.UMat(np.ones((len(windows), 1), np.uint8))
    covar, _ = cvx.covariance(windows, mask=mask)
    assert cvx.lastExecution().openCL
    assert_allclose(covar.get(), np.cov(windows.T), atol=1e-13)


@pytest.mark.parametrize("whole", [(6, 1), (1, 6), (6, 5), (6, 1, 1), (6, 1, 3), (6, 5, 3)])
def test_any_axis_may_be_broadcast(rng, whole) -> None:
    values = rng.random(whole, np.float32) + 1
    for axis in range(len(whole)):
        view = np.broadcast_to(values[(slice(None),) * axis + (slice(1),)], whole)
        _, result = cvx.threshold(view, 0.5, 1, cv2.THRESH_TOZERO)
        assert_allclose(result.reshape(whole), view, rtol=0)


def test_a_numpy_kernel_stays_on_the_host(rng) -> None:
    image, kernel = cv2.UMat(rng.random((20, 30), np.float32)), rng.random((3, 3))
    cvx.filter2D(image, -1, kernel)
    with cvx.ocl.Trace() as trace:
        result = cvx.filter2D(image, -1, kernel)
    assert cvx.lastExecution().openCL and sum(row.trips for row in trace.functions()) == 0
    assert_allclose(result.get(), ndimage.correlate(image.get(), kernel, mode="mirror"), atol=4e-5)


def test_a_constructor_raises_opencvs_error() -> None:
    with pytest.raises(cv2.error, match="is empty"):
        cvx.Convolver(None)


def test_none_is_no_storage() -> None:
    with pytest.raises(cv2.error, match="storage is not open"):
        cvx.CovarianceAccumulator().write(None)


def test_the_umat_of_another_opencv_is_named() -> None:
    foreign = type("UMat", (), {})()
    with pytest.raises(cv2.error, match=r"src is a UMat of another OpenCV.*get\(\)"):
        cvx.blur(foreign, (3, 3))
    with pytest.raises(cv2.error, match="argument 1 is a UMat of another OpenCV"):
        cvx.ocl.Elementwise("x", "x").run([foreign])
