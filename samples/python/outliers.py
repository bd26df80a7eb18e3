#!/usr/bin/env python3
"""Selects a device, computes the colour covariance of an image there, and marks the outliers."""

import argparse

import cv2
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", help="a colour image; by default, noise with a red dot")
    parser.add_argument("--device", default="", help="a selector, such as :GPU:0")
    options = parser.parse_args()

    if options.image:
        pixels = cv2.imread(options.image)
        if pixels is None:
            parser.error(f"cannot read {options.image} as an image")
    else:
        pixels = np.random.default_rng(1).integers(100, 140, (480, 640, 3), np.uint8)
        pixels[200:204, 300:304] = (0, 0, 255)

    is_outlier = cv2.cvx.ocl.Elementwise("far, limit", "far > limit ? 255 : 0")
    with cv2.cvx.ocl.DeviceScope(options.device) as device:
        image = cv2.UMat(pixels)
        covar, mean = cv2.cvx.covariance(image)
        distances = cv2.cvx.mahalanobis(image, mean, covar, regularisation=1e-6)
        outliers = is_outlier.run([distances, 5], ddepth=cv2.CV_8U)

        print(f"on {device.name}\nmean {mean.get()}\ncovariance\n{covar.get()}")
        print(f"{cv2.countNonZero(outliers)} pixels are over 5 deviations from the mean")


if __name__ == "__main__":
    main()
