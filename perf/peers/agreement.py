#!/usr/bin/env python3
"""Checks cvx against NumPy in float64, on real data.

    agreement.py SAMPLE_STORED_STATISTICS SELECTOR INPUT...

An input is an image, or Fashion-MNIST's train-images-idx3-ubyte.gz. Needs numpy and cv2.
"""

import gzip
import subprocess
import sys
import tempfile

import cv2
import numpy as np


def load(path: str) -> np.ndarray:
    if not path.endswith(".gz"):
        return cv2.imread(path)
    with gzip.open(path) as file:
        return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 28 * 28)


def statistics_by_cvx(program: str, selector: str, data: np.ndarray) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = f"{folder}/in.yml", f"{folder}/out.yml"
        storage = cv2.FileStorage(source, cv2.FILE_STORAGE_WRITE_BASE64)
        storage.write("samples", data)
        storage.release()
        subprocess.run([program, source, target, f"--device={selector}"], check=True)
        storage = cv2.FileStorage(target, cv2.FILE_STORAGE_READ)
        return [storage.getNode(name).mat() for name in ("covar", "values", "vectors")]


def agrees(program: str, selector: str, path: str) -> bool:
    data = load(path)
    covar, values, vectors = statistics_by_cvx(program, selector, data)
    samples = data.reshape(-1, data.shape[-1])
    expected = np.cov(samples, rowvar=False, dtype=np.float64)
    spreads = np.sqrt(np.diag(expected))
    error = np.max(np.abs(covar - expected) / np.outer(spreads, spreads))

    all_values, all_vectors = np.linalg.eigh(expected * (len(samples) - 1) / len(samples))
    leading = slice(None, -len(values) - 1, -1)
    value_error = np.max(np.abs(values.ravel() / all_values[leading] - 1))
    vector_error = np.max(np.abs(1 - np.abs(np.sum(vectors * all_vectors.T[leading], axis=1))))
    print(f"{path} {samples.shape}: covariance {error:.1e}", end=", ")
    print(f"eigenvalues {value_error:.1e}, 1 - cosine {vector_error:.1e}", flush=True)
    return bool(error < 1e-12 and value_error < 5e-6 and vector_error < 5e-6)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    results = [agrees(sys.argv[1], sys.argv[2], path) for path in sys.argv[3:]]
    sys.exit(0 if all(results) else 1)
