"""Times CuPy's FFT convolution and stock cv2.filter2D on UMat, on the 4K convolution workloads.

Prints lines of "peer,type,kernel size,microseconds": the median of a warm call and a wait.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable

import cupy
import cv2
from cupyx.scipy.signal import fftconvolve

TYPES = {"32FC1": ("float32", 1), "8UC1": ("uint8", 1), "8UC3": ("uint8", 3)}
# NVIDIA's compiler takes very long over, or refuses, stock OpenCV's kernel for larger sizes.
LARGEST_STOCK_SIZE = 31


def report(label: str, call: Callable[[], object], wait: Callable[[], object]) -> None:
    times: list[float] = []
    while len(times) < 5 or sum(times[1:]) < 0.03:
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    print(f"{label},{statistics.median(times[1:]) * 1e6:.1f}", flush=True)


def time_cell(name: str, size: int) -> None:
    dtype, channels = TYPES[name]
    cupy.random.seed(size)
    image = (255 * cupy.random.random((2160, 3840, channels), "float32")).astype(dtype)
    kernel = cupy.random.random((size, size, 1), "float32")
    kernel /= kernel.sum()
    wait = cupy.cuda.get_current_stream().synchronize

    def blur(pixels: cupy.ndarray, weights: cupy.ndarray) -> cupy.ndarray:
        return fftconvolve(pixels.astype("float32", copy=False), weights, "same", axes=(0, 1))

    def iterate() -> cupy.ndarray:
        return image * blur(image / blur(image, kernel), kernel[::-1, ::-1])

    report(f"CuPy,{name},{size}", lambda: blur(image, kernel), wait)
    if (name, size) == ("32FC1", 31):
        report(f"CuPy Richardson-Lucy,{name},{size}", iterate, wait)
    if size <= LARGEST_STOCK_SIZE:
        src, dst, weights = cv2.UMat(image.get()), cv2.UMat(image.get()), kernel.get()
        report(f"OpenCV,{name},{size}", lambda: cv2.filter2D(src, -1, weights, dst), cv2.ocl.finish)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--types", nargs="+", choices=TYPES, default=list(TYPES))
    parser.add_argument("--sizes", nargs="+", type=int, default=[3, 5, 7, 11, 15, 21, 31, 63, 127])
    options = parser.parse_args()
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":GPU:0")
    if not cv2.ocl.useOpenCL():
        parser.error("OpenCV finds no OpenCL GPU, so its times would be the CPU's")
    print(f"# CuPy {cupy.__version__}, OpenCV {cv2.__version__}")
    for name in options.types:
        for size in options.sizes:
            time_cell(name, size)


if __name__ == "__main__":
    main()
