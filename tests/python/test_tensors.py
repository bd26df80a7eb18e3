"""DLPack. The tests of CUDA need its driver, or the fake one that scripts/routes/wheel builds."""

import ctypes
import faulthandler
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_int64, c_size_t, c_uint8, c_uint16, c_void_p, py_object

import numpy as np
import pytest
from conftest import code_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

cvx = pytest.importorskip("cvx")
SHAPES = [(7,), (40, 50), (1, 9), (40, 50, 3), (4, 5, 200), (2, 3, 4, 5), (700, 600)]


class DLManagedTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int * 2),
        ("ndim", c_int),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", ctypes.POINTER(c_int64)),
        ("byte_offset", c_size_t),
        ("context", c_void_p),
        ("deleter", c_void_p),
    ]


def unwrap(capsule) -> DLManagedTensor:
    function = ctypes.PYFUNCTYPE(ctypes.POINTER(DLManagedTensor), py_object, ctypes.c_char_p)
    return function(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor").contents


class Cuda:
    """The least of a tensor library, on CUDA's driver."""

    def __init__(self, device: int) -> None:
        self.device, self.driver, context = device, ctypes.CDLL("libcuda.so.1"), c_void_p()
        assert self.driver.cuDevicePrimaryCtxRetain(byref(context), device) == 0
        assert self.driver.cuCtxPushCurrent_v2(context) == 0

    def copy(self, to: int, source: int, size: int) -> None:
        assert self.driver.cuMemcpyAsync(c_void_p(to), c_void_p(source), c_size_t(size), None) == 0
        assert self.driver.cuStreamSynchronize(None) == 0

    def tensor(self, array: np.ndarray, index=...):
        """A tensor that is `array[index]`, in a copy of all of `array`."""
        memory, view = c_void_p(), array[index]
        assert self.driver.cuMemAlloc_v2(byref(memory), c_size_t(array.nbytes)) == 0
        self.copy(memory.value, array.ctypes.data, array.nbytes)
        sizes = c_int64 * view.ndim
        managed = DLManagedTensor(
            *(memory, (2, self.device), view.ndim),
            *({"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}[view.dtype.kind], 8 * view.itemsize, 1),
            *(sizes(*view.shape), sizes(*(step // view.itemsize for step in view.strides))),
            view.ctypes.data - array.ctypes.data,
        )
        wrap = ctypes.PYFUNCTYPE(py_object, c_void_p, ctypes.c_char_p, c_void_p)
        methods = {
            "__dlpack_device__": lambda _: tuple(managed.device),
            "__dlpack__": lambda _, stream: wrap(("PyCapsule_New", ctypes.pythonapi))(
                byref(managed), b"dltensor", None
            ),
        }
        return type("Tensor", (), methods)()

    def array(self, capsule) -> np.ndarray:
        tensor = unwrap(capsule)
        kind = {0: "i", 1: "u", 2: "f", 6: "b"}[tensor.code]
        array = np.empty(tensor.shape[: tensor.ndim], f"{kind}{tensor.bits // 8}")
        assert tuple(tensor.device) == (2, self.device)
        assert (
            tuple(step * array.itemsize for step in tensor.strides[: tensor.ndim]) == array.strides
        )
        self.copy(array.ctypes.data, tensor.data + tensor.byte_offset, array.nbytes)
        return array


@pytest.fixture
def cuda():
    status = cvx.ocl.cudaStatus()
    if status.device < 0:
        pytest.skip(status.reason)
    assert status.sharesMemory == (os.environ.get("CVX_CUDA_SHARING") != "disabled"), status.reason
    library = Cuda(status.device)
    yield library
    library.driver.cuCtxPopCurrent_v2(byref(c_void_p()))


@pytest.fixture
def lent(cuda):
    """A UMat of zeros in shared memory."""
    if not cvx.ocl.cudaStatus().sharesMemory:
        pytest.skip("nothing is lent")
    return cvx.from_dlpack(cuda.tensor(np.zeros((600, 700), np.float32)))


@pytest.fixture
def torch(cuda):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


@pytest.mark.parametrize("shape", SHAPES)
def test_on_the_host(rng, shape) -> None:
    array = rng.random(shape)
    with cvx.ocl.DeviceScope("disabled"):
        umat = cvx.from_dlpack(array)
    assert umat.__dlpack_device__() == (1, 0)
    assert_array_equal(np.from_dlpack(umat), array, strict=True)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float16, np.float64])
def test_in_and_out(cuda, rng, shape, dtype) -> None:
    array = (rng.integers(0, 5, shape) * 25).astype(dtype)
    umat = cvx.from_dlpack(cuda.tensor(array))
    assert_array_equal(np.asarray(umat), array, strict=True)
    assert umat.__dlpack_device__() == (2, cuda.device)
    assert_array_equal(cuda.array(umat.__dlpack__()), array, strict=True)


def test_rows_may_have_gaps(cuda, rng) -> None:
    array, part = rng.random((30, 40, 3)), np.s_[3:25:2, 5:30]
    assert_array_equal(cvx.from_dlpack(cuda.tensor(array, part)), array[part])
    roi = cvx.UMat(cvx.UMat(array), (3, 25), (5, 30))
    assert_array_equal(cuda.array(roi.__dlpack__()), array[3:25, 5:30])


@pytest.mark.parametrize("as_cupy", [False, True])
def test_reversed_rows_are_packed(cuda, rng, as_cupy) -> None:
    array = rng.random((30, 40), np.float32)
    tensor = cuda.tensor(array, np.s_[::-1])
    if as_cupy:  # It divides the stride in bytes as an unsigned number.
        unwrap(tensor.__dlpack__(None)).strides[0] = (2**64 - array.strides[0]) // array.itemsize
    tensor.copy = lambda: cuda.tensor(array[::-1].copy())
    assert_array_equal(cvx.from_dlpack(tensor), array[::-1])


def test_a_tensor_is_an_argument_and_a_large_result_is_lent(cuda, rng) -> None:
    array = rng.random((600, 700), np.float32)
    result = cvx.dilate(cvx.flip(cuda.tensor(array), 0), None)
    assert cvx.lastExecution().openCL
    lent, copied = result.__dlpack__(), result.__dlpack__(copy=True)
    dilated, eroded = ndimage.maximum_filter(array[::-1], 3), ndimage.minimum_filter(array, 3)
    assert_array_equal(cuda.array(lent), dilated)

    cvx.erode(cvx.UMat(array), None, dst=result)
    assert_array_equal(cuda.array(result.__dlpack__()), eroded)
    del result
    cvx.flip(cuda.tensor(array), 1)
    assert_array_equal(cuda.array(copied), dilated)
    assert_array_equal(cuda.array(lent), eroded if cvx.ocl.cudaStatus().sharesMemory else dilated)


def test_a_custom_kernels_large_result_is_lent(cuda, lent) -> None:
    result = cvx.ocl.Elementwise("x", "x + 2").run([lent])
    assert (cuda.array(result.__dlpack__(copy=False)) == 2).all()


def queue_ones(cuda: Cuda, capsule) -> None:
    """Leaves work pending on the tensor of `lent`."""
    ones = cuda.tensor(np.ones((600, 700), np.float32)).__dlpack__(None)
    to, source = (c_void_p(unwrap(each).data) for each in (capsule, ones))
    assert cuda.driver.cuMemcpyAsync(to, source, c_size_t(600 * 700 * 4), None) == 0


def test_a_call_waits_for_the_work_on_a_lent_umat(cuda, lent) -> None:
    capsule = lent.__dlpack__(copy=False)
    queue_ones(cuda, capsule)
    assert cvx.flip(lent, 0).get().min() == 1


@pytest.mark.parametrize(
    "write",
    [
        lambda src, dst: cvx.ocl.Elementwise("x", "x").run([src], dst),
        lambda src, dst: cvx.createConvolverBank([np.ones((1, 1))]).applyBank(src, [dst]),
    ],
    ids=["custom", "bank"],
)
def test_a_lent_dst_is_written_after_the_work_on_it(cuda, lent, write) -> None:
    capsule, twos = lent.__dlpack__(copy=False), cvx.UMat(600, 700, cvx.CV_32F, (2,))
    queue_ones(cuda, capsule)
    write(twos, lent)
    cvx.cv2.ocl.finish()
    assert cuda.driver.cuStreamSynchronize(None) == 0
    assert (cuda.array(capsule) == 2).all()


@pytest.mark.parametrize("prototype", [ctypes.PYFUNCTYPE, ctypes.CFUNCTYPE], ids=["gil", "no gil"])
def test_freeing_a_tensor_waits_for_a_callback_in_python(cuda, capfd, prototype) -> None:
    capsule = cvx.UMat(np.eye(4)).__dlpack__()
    tensor, started, ended = unwrap(capsule), threading.Event(), threading.Event()
    rename = ctypes.PYFUNCTYPE(c_int, py_object, ctypes.c_char_p)
    assert rename(("PyCapsule_SetName", ctypes.pythonapi))(capsule, b"used_dltensor") == 0

    @ctypes.CFUNCTYPE(None, c_void_p)
    def callback(_) -> None:
        started.set()
        time.sleep(0.2)
        ended.set()

    def free() -> bool:
        assert started.wait(60)
        prototype(None, c_void_p)(tensor.deleter)(byref(tensor))
        return ended.is_set()

    faulthandler.dump_traceback_later(60, exit=True, file=2)  # No Python runs in a deadlock.
    try:
        assert cuda.driver.cuLaunchHostFunc(None, callback, None) == 0
        with capfd.disabled(), ThreadPoolExecutor(1) as thread:
            has_waited = thread.submit(free)
            assert cuda.driver.cuStreamSynchronize(None) == 0
        assert has_waited.result()
    finally:
        faulthandler.cancel_dump_traceback_later()


def test_what_cannot_be_done_is_explained(cuda) -> None:
    array = np.eye(4)
    umat = cvx.UMat(array)
    for call, error, message in [
        (lambda: cvx.from_dlpack([1]), TypeError, "does not support DLPack"),
        (lambda: cvx.from_dlpack(cuda.tensor(array, np.s_[:, ::2])), BufferError, "contiguous"),
        (lambda: cvx.from_dlpack(cuda.tensor(array, np.s_[:0])), cvx.error, "is empty"),
        (lambda: cvx.from_dlpack(cuda.tensor(array * 1j)), cvx.error, "type of element"),
        (lambda: cvx.flip(umat, 0, dst=cuda.tensor(array)), cvx.error, "dst is a tensor"),
        (lambda: umat.__dlpack__(copy=False), BufferError, "only by a copy"),
        (lambda: umat.__dlpack__(dl_device=(2, 99)), BufferError, "cannot go to"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_pytorch(torch, rng) -> None:
    kernel = rng.random((31, 31)) / 480
    planes = torch.rand(3, 300, 400, device="cuda")
    image = planes.permute(1, 2, 0)
    result = torch.from_dlpack(cvx.filter2D(image, -1, kernel))
    assert cvx.lastExecution().openCL and result.device == image.device
    expected = ndimage.correlate(image.cpu().numpy(), kernel[..., None], mode="mirror")
    assert_allclose(result.cpu().numpy(), expected, atol=5e-6 * kernel.sum())

    _, mean = cvx.covariance(image, mask=planes[0] > 0.5)
    assert_allclose(np.asarray(mean)[0], image[planes[0] > 0.5].double().mean(0).cpu(), atol=1e-6)
    assert_array_equal(cvx.from_dlpack(image.cpu()), image.cpu())
    assert_array_equal(np.from_dlpack(cvx.from_dlpack(image), device="cpu"), image.cpu())


def test_the_order_of_pytorchs_streams(torch) -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        image, sums = torch.zeros(1000, 1000, device="cuda"), []
        for value in range(1, 5):
            torch.cuda._sleep(20_000_000)
            image.fill_(value)
            result = torch.from_dlpack(cvx.dilate(image, None))
            # cvx must not reuse the result's memory before this late reader has run.
            torch.cuda._sleep(20_000_000)
            sums.append(result.sum())
            del result
            for _ in range(3):
                torch.from_dlpack(cvx.UMat(1000, 1000, cvx.CV_32F, 9))
        assert [total.item() for total in sums] == [1e6, 2e6, 3e6, 4e6]


def test_cupy(cupy) -> None:
    with cupy.cuda.Stream(non_blocking=True):
        image = cupy.random.random((900, 800), cupy.float32).T
        result = cupy.from_dlpack(cvx.dilate(image, None))
        assert cvx.lastExecution().openCL
        assert_array_equal(result.get(), ndimage.maximum_filter(image.get(), 3))


def test_the_manual_runs(torch, cupy) -> None:
    exec(code_of("docs/cuda.md"), {})
