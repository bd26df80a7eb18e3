import struct
import sys

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ocl = cv2.cvx.ocl

MIRROR = ocl.Kernel(
    """kernel void mirror(CVX_IN(src), CVX_OUT(dst), float gain) {
        const int x = get_global_id(0), y = get_global_id(1);
        cvx_store(dst, x, y, gain * cvx_load(src, src.cols - 1 - x, y));
    }""",
    "mirror",
)
BLEND = ocl.Elementwise("a, x, y", "a * x + y")


@pytest.fixture
def image(rng) -> np.ndarray:
    return rng.integers(0, 100, (6, 8, 3), np.uint8)


def test_kernel(arrays, image) -> None:
    dst = arrays.wrap(np.zeros_like(image))
    MIRROR.run((8, 6), [arrays.wrap(image), dst, 2])
    assert_array_equal(arrays.unwrap(dst), 2 * image[:, ::-1])


def test_kernel_writes_through_a_view_of_its_input(image) -> None:
    expected = image.copy()
    expected[:, :4] = image[:, :3:-1]
    MIRROR.run((4, 6), [image, image[:, :4], 1])
    assert_array_equal(image, expected)


def test_kernel_refuses_to_lose_a_result(image) -> None:
    frozen = np.zeros_like(image)
    frozen.flags.writeable = False
    for dst in frozen, np.zeros_like(image)[:, ::-1]:
        with pytest.raises(cv2.error, match="wrote to argument 2"):
            MIRROR.run((8, 6), [image, dst, 1])
        assert not dst.any()


def test_a_pointer_to_long_gets_no_narrowed_array() -> None:
    shift = ocl.Kernel("kernel void shift(global long* p) { p[get_global_id(0)] <<= 40; }", "shift")
    values = np.arange(4, dtype=np.int64)
    with pytest.raises(cv2.error, match="argument 1 has integers of 64 bits"):
        shift.run([4], [values])
    shift.run([4], [values.view(np.int32)])
    assert values.tolist() == [value << 40 for value in range(4)]


def test_every_kind_of_value() -> None:
    kernel = ocl.Kernel(
        """typedef struct { int a; float b; } Pair;
        kernel void echo(global float* out, local float* shared, long big, int2 point, float2 reals,
                         Pair pair) {
            const float values[] = {big & 7, point.y, reals.y, pair.a + pair.b};
            const int i = get_local_id(0);
            shared[i] = values[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = shared[3 - i];
        }""",
        "echo",
    )
    out = np.zeros((1, 4), np.float32)
    values = [2**60 + 1, (0, np.int16(-2)), (1, np.float32(0.1)), struct.pack("if", 4, 0.5)]
    kernel.run([4], [out, ocl.LocalMemory(16), *values], groupSize=[4])
    assert_array_equal(out[0], np.float32([4.5, 0.1, -2, 1]))


@pytest.mark.parametrize("gain", [0.1, "2", None, (), 2**70, 1j])
def test_a_bad_value_is_named(image, gain) -> None:
    with pytest.raises(cv2.error, match="argument 3"):
        MIRROR.run((8, 6), [image, image, gain])


def test_a_bad_call_is_explained(image) -> None:
    with pytest.raises(cv2.error, match="args must be a list"):
        MIRROR.run((8, 6), image)
    with pytest.raises(cv2.error, match="three dimensions"):
        MIRROR.run((1, 1, 1, 1), [image, image, 1])
    with pytest.raises(cv2.error, match="dst must be a UMat"):
        BLEND.run([1, image, image], image)


def test_elementwise(arrays, image) -> None:
    data = arrays.wrap(image)
    result = arrays.unwrap(BLEND.run([(1, 2, 0.1), data, data], ddepth=cv2.CV_32F))
    assert_allclose(result, image * [2, 3, 1.1], rtol=1e-6)


def test_elementwise_fills_dst_inside_a_mask(image) -> None:
    dst, mask = cv2.UMat(image), np.eye(6, 8, dtype=np.uint8)
    BLEND.run([1, image, image], dst, mask=mask)
    assert_array_equal(dst.get(), image * (1 + mask[..., None]))


def test_one_dimensional_arrays(arrays) -> None:
    values = np.arange(37, dtype=np.float32)
    data = arrays.wrap(values)
    assert_array_equal(arrays.unwrap(BLEND.run([2, data, data])).ravel(), 3 * values)
    assert arrays.unwrap(ocl.Reduction("x", "x").run([data])).item() == values.sum()


def test_reduction(arrays, rng) -> None:
    x, y = rng.random((2, 30, 40))
    total = ocl.Reduction("x, y", "x * y").run([arrays.wrap(x), arrays.wrap(y)])
    assert_allclose(arrays.unwrap(total).item(), np.vdot(x, y), rtol=1e-13)


def test_several_results_of_a_pixel_and_a_row(arrays, rng) -> None:
    x, row = rng.random((5, 7, 3), np.float32), rng.random((1, 7), np.float32)
    both = ocl.Elementwise("x[], r -> total, uchar above", "total = x[0] + x[2]; above = x[1] > r")
    total, above = both.run([arrays.wrap(x), arrays.wrap(row)], ddepth=[cv2.CV_64F, -1])
    assert_array_equal(arrays.unwrap(total), np.float64(x[..., 0]) + x[..., 2])
    assert_array_equal(arrays.unwrap(above), np.uint8(x[..., 1] > row), strict=True)

    dst = [cv2.UMat(), cv2.UMat()]
    both.run([x, row], dst)
    assert_array_equal(dst[1].get(), x[..., 1] > row)
    with pytest.raises(cv2.error, match="dst must have an entry for each result"):
        both.run([x, row], dst[:1])


def test_the_place_of_an_extreme(arrays, rng) -> None:
    x = rng.integers(0, 50, (30, 40), np.uint8)
    value, place = ocl.Reduction("x", "x", "max(a, b)").locate([arrays.wrap(x)])
    assert arrays.unwrap(value).item() == x.max()
    assert_array_equal(arrays.unwrap(place)[0, 0, ::-1], np.unravel_index(x.argmax(), x.shape))


def test_no_reference_leaks(arrays, image) -> None:
    data = arrays.wrap(image)
    before = sys.getrefcount(data)
    result = BLEND.run([1, data, data])
    MIRROR.run((8, 6), [data, result, 1])
    fresh = object()
    assert sys.getrefcount(data) == before
    assert sys.getrefcount(result) == sys.getrefcount(fresh)
