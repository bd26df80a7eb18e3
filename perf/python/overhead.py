#!/usr/bin/env python3
"""Times tiny calls from Python and from C++. scripts/routes/contrib builds both and runs this."""

import argparse
import subprocess
import timeit
from collections.abc import Callable

import cv2
import numpy as np

BATCHES, CALLS = 100, 20


def microseconds(call: Callable[[], object]) -> float:
    def batch() -> None:
        for _ in range(CALLS):
            call()
        cv2.ocl.finish()

    return min(timeit.repeat(batch, number=1, repeat=BATCHES)) / CALLS * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", help="the program built from calls.cxx")
    parser.add_argument("--device", default="", help="a selector")
    options = parser.parse_args()

    cvx = cv2.cvx
    print(cvx.ocl.selectDevice(options.device).name)
    rng = np.random.default_rng(1)
    host, taps = rng.random((8, 4), np.float32), rng.random((3, 3), np.float32)
    src, dst, filtered = cv2.UMat(host), cv2.UMat(host), host.copy()
    results, device_results = cvx.covariance(host), cvx.covariance(src)
    scale = cvx.ocl.Elementwise("a, x", "a * x")
    fill = cvx.ocl.Kernel("kernel void fill(global float* p, float a) { *p = a; }", "fill")
    calls = {
        "selectDevice": lambda: cvx.ocl.selectDevice(options.device),
        "covariance, array": lambda: cvx.covariance(host, *results),
        "covariance, UMat": lambda: cvx.covariance(src, *device_results),
        "filter2D, array": lambda: cvx.filter2D(host, -1, taps, filtered),
        "filter2D, UMat": lambda: cvx.filter2D(src, -1, taps, dst),
        "Elementwise.run": lambda: scale.run([2.0, src], dst),
        "Kernel.run": lambda: fill.run([1], [dst, 2.0]),
    }

    native = subprocess.check_output([options.calls, options.device]).split()
    print(f"{'microseconds':20}{'C++':>8}{'Python':>8}{'added':>8}")
    for (name, call), cpp in zip(calls.items(), map(float, native), strict=True):
        python = microseconds(call)
        print(f"{name:20}{cpp:8.1f}{python:8.1f}{python - cpp:8.1f}")


if __name__ == "__main__":
    main()
