import gc
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

cvx, ocl = cv2.cvx, cv2.cvx.ocl
SMALL = 1 << 20


@pytest.fixture(params=["device", "disabled"])
def pool(request, device):
    return ocl.DevicePool(device.selector if request.param == "device" else ["disabled"])


def test_jobs_run_on_the_pools_devices(two_devices) -> None:
    pool = ocl.DevicePool("portable")
    assert pool.size() == 2
    names, both = set(), threading.Barrier(2, timeout=60)

    def job(_: int) -> None:
        names.add(ocl.currentDevice().name)
        both.wait()

    assert pool.forEach(2, job) is None
    assert names == {device.name for device in pool.devices()}


def test_a_jobs_exception_is_raised_as_it_is(pool) -> None:
    with pytest.raises(ZeroDivisionError) as raised:
        pool.forEach(5, lambda index: 1 / (index - 2))
    assert raised.traceback[-1].name == "<lambda>"
    assert isinstance(pool.submit(lambda: {}["key"]).exception(60), KeyError)
    assert pool.submit(lambda: (1, 2)).result(60) == (1, 2)


def test_bad_arguments_are_named(pool) -> None:
    for call, message in [
        (lambda: ocl.DevicePool("::no-such-device"), "no-such-device"),
        (lambda: ocl.DevicePool(None), "selectors must be"),
        (lambda: ocl.DevicePool([]), "selectors is empty"),
        (lambda: pool.forEach(1, 5), "job must be a function"),
        (lambda: pool.submit(None), "job must be a function"),
        (lambda: pool.accumulate(np.eye(3), None), "accumulator is None"),
        (lambda: pool.filterInTiles(np.eye(3), (0, 0), lambda tile: None), "returned None"),
        (lambda: ocl.FramePipeline(abs, 0), "capacity is 0"),
    ]:
        with pytest.raises(cv2.error, match=message):
            call()


def test_statistics_in_chunks(pool, rng) -> None:
    samples, shares = rng.normal(size=(100_000, 4)), []
    done, covar, mean = pool.covariance(samples, memoryBudget=SMALL, progress=shares.append)
    assert done is True and shares[-1] == 1 and len(shares) > 1
    assert_allclose(covar, np.cov(samples.T), atol=1e-12)
    assert_allclose(mean[0], samples.mean(axis=0), atol=1e-12)

    accumulator = cvx.CovarianceAccumulator()
    assert not pool.accumulate(samples, accumulator, progress=lambda done: False)
    with pytest.raises(ZeroDivisionError):
        pool.covariance(samples, progress=lambda done: 1 / 0)
    assert accumulator.count() == 0
    assert pool.accumulate(samples, accumulator, mask=samples[:, :1] > 0)
    assert accumulator.count() == (samples[:, 0] > 0).sum()


def test_filters_in_tiles(pool, rng) -> None:
    image, tiles = rng.random((600, 500), np.float32), []

    def dilate(tile):
        tiles.append(type(tile))
        return cv2.dilate(tile, None)

    done, result = pool.filterInTiles(image, (1, 1), dilate, memoryBudget=SMALL)
    assert done and len(tiles) > 1
    assert set(tiles) == {np.ndarray if pool.devices()[0].selector == "disabled" else cv2.UMat}
    assert_array_equal(result, ndimage.maximum_filter(image, 3))

    kernel = rng.random((3, 5))
    done, result = pool.convolve(image, kernel, memoryBudget=SMALL)
    assert_allclose(result, ndimage.convolve(image, kernel, mode="mirror"), atol=5e-6 * 15)


def test_a_pipeline_keeps_the_order_and_outlives_an_exception(rng) -> None:
    frames = [rng.integers(0, 100, (20 + i, 30, 3), np.uint8) for i in range(7)]

    def work(frame):
        assert isinstance(frame, cv2.UMat)
        return cv2.add(frame, frame) if len(frame.get()) != 22 else {}["key"]

    pipeline, results = ocl.FramePipeline(work, capacity=3), []

    def pop() -> None:
        try:
            results.append(pipeline.pop())
        except KeyError:
            results.append(None)

    for frame in frames:
        if pipeline.full():
            pop()
        pipeline.push(frame)
    assert pipeline.size() == 3
    with pytest.raises(cv2.error, match="full"):
        pipeline.push(frames[0])
    while not pipeline.empty():
        pop()

    pipeline = None
    assert results[2] is None
    for i in 0, 1, 3, 4, 5, 6:
        assert_array_equal(results[i], frames[i] * 2, strict=True)


def test_a_pipeline_refuses_a_second_thread() -> None:
    go = threading.Event()
    pipeline = ocl.FramePipeline(lambda frame: go.wait(60) and frame)
    pipeline.push(np.eye(2))

    def pop():
        try:
            return pipeline.pop().tolist()
        except cv2.error as error:
            go.set()
            return "another thread" in str(error)

    with ThreadPoolExecutor(2) as threads:
        outcomes = [future.result() for future in [threads.submit(pop), threads.submit(pop)]]
    assert True in outcomes and [[1, 0], [0, 1]] in outcomes


def test_a_job_may_drop_its_own_pool() -> None:
    owners, go = [ocl.DevicePool("disabled")], threading.Event()
    future = owners[0].submit(lambda: go.wait(60) and owners.clear())
    go.set()
    assert future.result(60) is None and not owners


def test_dropping_a_pipeline_waits_and_frees_its_function() -> None:
    seen = []

    def work(frame):
        seen.append(frame)
        return frame

    pipeline, reference = ocl.FramePipeline(work), weakref.ref(work)
    for _ in range(3):
        pipeline.push(np.eye(2))
    del pipeline, work
    gc.collect()
    assert len(seen) == 3 and reference() is None


class Owner:
    """In a cycle with its pipeline, whose work is its method."""

    def __init__(self, before_each=lambda: None) -> None:
        self.before_each, self.pipeline = before_each, ocl.FramePipeline(self.work)

    def work(self, frame):
        self.before_each()
        return frame


def is_collected(reference) -> bool:
    """Gives the frames in flight time to end."""
    deadline = time.monotonic() + 20
    while reference() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
        gc.collect()
    return reference() is None


def test_a_pipeline_and_its_owner_are_collected() -> None:
    owner = Owner()
    owner.pipeline.push(np.eye(2))
    with pytest.raises(cv2.error, match="is empty"):
        owner.pipeline.push(None)
    gc.collect()
    assert_array_equal(owner.pipeline.pop(), np.eye(2))
    reference = weakref.ref(owner)
    del owner
    gc.collect()
    assert reference() is None


def test_an_exception_that_was_not_popped_keeps_no_owner() -> None:
    keys = iter("abc")
    owner = Owner(lambda: {}[next(keys)])
    for _ in range(3):
        owner.pipeline.push(np.eye(2))
    for key in "ab":
        with pytest.raises(KeyError, match=key):
            owner.pipeline.pop()
    reference = weakref.ref(owner)
    del owner
    assert is_collected(reference)


def test_frames_in_flight_keep_the_owner_whole() -> None:
    go, ran = threading.Event(), []
    owner = Owner(lambda: ran.append(go.wait(60) and gc.collect() >= 0))
    for _ in range(3):
        owner.pipeline.push(np.eye(2))
    reference = weakref.ref(owner)
    del owner
    gc.collect()
    assert reference() is not None
    go.set()
    assert is_collected(reference) and ran == [True] * 3


def test_a_pipeline_may_be_subclassed() -> None:
    class Doubler(ocl.FramePipeline):
        def __init__(self) -> None:
            super().__init__(self.work)

        def work(self, frame):
            return cv2.add(frame, frame)

    pipeline = Doubler()
    pipeline.push(np.eye(5))
    assert_array_equal(pipeline.pop(), 2 * np.eye(5))
    reference = weakref.ref(pipeline)
    del pipeline
    gc.collect()
    assert reference() is None


def test_python_ends_after_the_jobs(device) -> None:
    program = f"""
import time, numpy, {cv2.__name__} as cv2
ocl = cv2.cvx.ocl
ocl.selectDevice({device.selector!r})
def slowly(frame=None):
    time.sleep(0.2)
    print("ran", flush=True)
    return frame
pool, pipeline = ocl.DevicePool({device.selector!r}), ocl.FramePipeline(slowly)
for _ in range(2):
    pool.submit(slowly)
    pipeline.push(numpy.eye(2))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120)
    assert output.count("ran") == 4
