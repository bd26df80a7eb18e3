"""Times CuPy on the jobs of perf/kernels.cpp: the median of a warm call and a wait."""

import statistics
import time
from collections.abc import Callable

import cupy


def report(name: str, call: Callable[[], object]) -> None:
    wait = cupy.cuda.get_current_stream().synchronize
    times = []
    for _ in range(301):
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    print(f"{name:32}{statistics.median(times) * 1e6:8.1f} us")


def main() -> None:
    x, y, dst = (255 * cupy.random.random((2160, 3840), dtype="float32") for _ in range(3))
    a, b = cupy.float32(0.25), cupy.float32(0.5)
    axpby = cupy.ElementwiseKernel("T a, T x, T b, T y", "T z", "z = a * x + b * y")
    report("axpby/32F", lambda: axpby(a, x, b, y, dst))
    fused = cupy.ElementwiseKernel("T x, T y, T gain", "T z", "z = sqrt(x * x + y * y) * gain")
    report("five_steps", lambda: fused(x, y, b, dst))

    def time_sums(dtype: str) -> None:
        total = cupy.ReductionKernel("float32 x", f"{dtype} z", "x", "a + b", "z = a", "0", "total")
        out = cupy.empty((), dtype)
        report(f"sum/32F/to_{dtype}", lambda: total(x, out))
        report(f"sum/32F/to_{dtype}/cupy.sum", lambda: x.sum(dtype=dtype, out=out))

    time_sums("float64")
    time_sums("float32")


if __name__ == "__main__":
    main()
