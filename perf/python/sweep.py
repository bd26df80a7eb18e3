#!/usr/bin/env python3
"""Times random calls of the wheel's operations, and lists those that are slower than stock.

cvx runs on NumPy arrays and on UMats. Stock is opencv-python, or else NumPy, on NumPy arrays. Each
call allocates its results. A case's seed repeats it, with --cases 1 and the same limits on values.
"""

import argparse
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import cv2
import numpy as np

import cvx

Array: TypeAlias = np.ndarray[Any, Any]
Call = Callable[..., Any]
Item = TypeVar("Item")

LEAST_SECONDS = 1e-4  # Quicker calls are not listed.
MOST_STOCK_STEPS = 4e9  # A few seconds.
NUMPY_STEPS = 20  # For each value, where NumPy makes several passes.
DTYPES, FLOATS = ["uint8", "uint16", "int16", "float32", "float64"], ["float32", "float64"]


@dataclass
class Case:
    inputs: list[Array]
    own: Call
    stock: Call
    steps: float = 1  # Roughly what stock takes for each value of the first input.


class Draw:
    """The random parts of a case, which `notes` describes."""

    def __init__(self, seed: int, least: int, most: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.values = self.between(least, most)
        self.notes: list[str] = []

    def between(self, least: float, most: float) -> int:
        """Each doubling is as likely as any other."""
        return round(least * (max(least, most) / least) ** self.rng.random())

    def one(self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def noted(self, name: str, value: Item) -> Item:
        self.notes.append(f"{name} {value}")
        return value

    def constant(self, *names: str) -> int:
        self.notes.append(self.one(names))
        return int(getattr(cv2, self.notes[-1]))

    def noise(self, shape: Sequence[int], dtype: Any) -> Array:
        return (self.rng.random(shape, np.float32) * 255).astype(dtype, copy=False)

    def shape(self, channels: int) -> tuple[int, ...]:
        pixels = self.values / channels
        rows = max(16, round(math.sqrt(pixels * 4 ** self.rng.uniform(-1, 1))))
        return (rows, max(16, round(pixels / rows)), channels)[: 2 + (channels > 1)]

    def image(self, dtypes: Sequence[str] = DTYPES, channels: Sequence[int] = (1, 3, 4)) -> Array:
        dtype = self.one(dtypes)
        return self.noise(self.noted(dtype, self.shape(self.one(channels))), dtype)

    def mask(self) -> Array:
        rows, cols = self.noted("mask", self.shape(1))
        grain = self.noted("grain", self.between(1, 32))
        coarse = self.noise((rows // grain + 2, cols // grain + 2), "uint8")
        return (cv2.resize(coarse, (cols, rows)) > 140).astype(np.uint8) * 255

    def samples(self, dtypes: Sequence[str] = DTYPES) -> Array:
        width, dtype = self.between(2, min(512, math.sqrt(self.values) / 4)), self.one(dtypes)
        return self.noise(self.noted(dtype, (self.values // width, width)), dtype)

    def window(self, image: Array, most: int = 101) -> int:
        side = self.between(3, min(most, image.shape[0] - 1, image.shape[1] - 1))
        return self.noted("window", side | 1)

    def kernel(self, image: Array) -> Array:
        kernel = self.rng.random((self.window(image),) * 2, np.float32)
        return kernel / kernel.sum()

    def element(self, image: Array) -> Array:
        shape = self.constant("MORPH_RECT", "MORPH_ELLIPSE", "MORPH_CROSS")
        return cv2.getStructuringElement(shape, (self.window(image),) * 2)


def blurs(name: str, draw: Draw) -> Case:
    image = draw.image()
    size = (side := draw.window(image),) * 2
    taps = np.full(side, 1 / side, np.float32)
    arguments: dict[str, Any] = {"blur": [size], "boxFilter": [-1, size], "GaussianBlur": [size, 0]}
    return drop_in(name, image, *arguments.get(name, [-1, taps, taps]), steps=side / 4)


def drop_in(name: str, array: Array, *arguments: Any, steps: float = 1) -> Case:
    own, stock = getattr(cvx, name), getattr(cv2, name)
    return Case([array], lambda a: own(a, *arguments), lambda a: stock(a, *arguments), steps)


def filters(name: str, draw: Draw) -> Case:
    image = draw.image(FLOATS if name == "deconvolveRichardsonLucy" else DTYPES)
    kernel = draw.kernel(image)
    flipped = kernel[::-1, ::-1].copy()

    def deconvolve(observed: Array) -> Array:
        estimate = observed
        for _ in range(3):
            ratio = observed / (cv2.filter2D(estimate, -1, flipped) + 1e-12)
            estimate = estimate * cv2.filter2D(ratio, -1, kernel)
        return estimate

    if name == "filter2D":
        return drop_in(name, image, -1, kernel, steps=20)
    if name == "convolve":
        own, stock = cvx.convolve, cv2.filter2D
        return Case([image], lambda a: own(a, -1, kernel), lambda a: stock(a, -1, flipped), 20)
    if name == "createConvolverBank":
        bank = cvx.createConvolverBank([kernel, flipped]).applyBank
        return Case(
            [image], bank, lambda a: [cv2.filter2D(a, -1, k) for k in (flipped, kernel)], 40
        )
    return Case([image], lambda a: cvx.deconvolveRichardsonLucy(a, -1, kernel, 3), deconvolve, 150)


def morphology(name: str, draw: Draw) -> Case:
    image = draw.image()
    element = draw.element(image)
    how = [draw.constant("MORPH_OPEN", "MORPH_GRADIENT")] if name == "morphologyEx" else []
    taps = 2 * len(element) if element.all() else element.sum()
    return drop_in(name, image, *how, element, steps=taps * image.itemsize / 16)


def ranks(name: str, draw: Draw) -> Case:
    image = draw.image(["uint8", "uint8", "uint16", "float32"])
    side = draw.window(image, 51)
    if name == "medianBlur" and (image.dtype == np.uint8 or side <= 5):
        return drop_in(name, image, side, steps=30)
    square, percent = np.ones((side, side), np.uint8), 50 if name == "medianBlur" else 25

    def stock(a: Array) -> Any:
        padded = np.pad(a, [(side // 2,) * 2, (side // 2,) * 2, (0, 0)][: a.ndim], "edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (0, 1))
        return np.percentile(windows, percent, axis=(-2, -1), method="nearest")

    if name == "medianBlur":
        return Case([image], lambda a: cvx.medianBlur(a, side), stock, 50 * side**2)
    return Case([image], lambda a: cvx.percentileFilter(a, square, percent), stock, 50 * side**2)


def local_moments(name: str, draw: Draw) -> Case:
    images = [draw.image()]
    size = (draw.window(images[0]),) * 2
    if name == "localCovariance":
        images.append(images[0][::-1].copy())

    def stock(*arrays: Array) -> Any:
        floats = [each.astype(np.result_type(each, np.float32), copy=False) for each in arrays]
        means = [cv2.blur(each, size) for each in floats]
        return cv2.blur(floats[0] * floats[-1], size) - means[0] * means[-1], means

    return Case(images, lambda *arrays: getattr(cvx, name)(*arrays, size), stock, NUMPY_STEPS)


def thresholds(name: str, draw: Draw) -> Case:
    if name == "percentiles":
        image, percents = draw.image(), [1.0, 50.0, 99.0]
        own, stock = cvx.percentiles, np.percentile
        return Case([image], lambda a: own(a, percents), lambda a: stock(a, percents, (0, 1)), 50)
    if name == "adaptiveThreshold":
        image = draw.image(["uint8"], [1])
        mean = draw.constant("ADAPTIVE_THRESH_MEAN_C", "ADAPTIVE_THRESH_GAUSSIAN_C")
        return drop_in(name, image, 255, mean, cv2.THRESH_BINARY, draw.window(image), 2, steps=20)
    kind = draw.constant("THRESH_BINARY", "THRESH_TRUNC", "THRESH_OTSU")
    image = draw.image(["uint8", "uint16"], [1]) if kind == cv2.THRESH_OTSU else draw.image()
    return drop_in(name, image, 100, 255, kind)


def masks(name: str, draw: Draw) -> Case:
    mask = draw.mask()

    def fill(a: Array) -> Array:
        outside = np.pad(a, 1)
        cv2.floodFill(outside, None, (0, 0), (255,))
        return a | ~outside[1:-1, 1:-1]

    def nearest(a: Array) -> Any:
        return cv2.distanceTransformWithLabels(a, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)

    if name == "distanceTransform":
        return drop_in(name, mask, draw.constant("DIST_L1", "DIST_L2"), cv2.DIST_MASK_PRECISE)
    if name == "distanceTransformWithLabels":
        return drop_in(name, mask, cv2.DIST_L2, 5)
    twins: dict[str, Call] = {"fillHoles": fill, "nearestZeros": nearest}
    return Case([mask], getattr(cvx, name), twins.get(name) or getattr(cv2, name), 10)


def components(name: str, draw: Draw) -> Case:
    count, labels = cv2.connectedComponents(draw.mask())

    def measure(a: Array, image: Array) -> Any:
        values = image.ravel().astype(np.float64)
        return [np.bincount(a.ravel(), weights) for weights in (None, values, values**2)]

    def remove(a: Array) -> Any:
        kept = np.bincount(a.ravel()) >= 20
        return (np.cumsum(kept, dtype=np.int32) * kept)[a]

    if name == "removeComponents":
        return Case([labels], lambda a: cvx.removeComponents(a, count, 20), remove, NUMPY_STEPS)
    inputs = [labels, draw.noise(labels.shape, draw.noted("of", draw.one(DTYPES)))]
    return Case(inputs, lambda a, b: cvx.measureComponents(a, count, b), measure, NUMPY_STEPS)


def matching(name: str, draw: Draw) -> Case:
    def peaks(a: Array) -> Any:
        rows, cols = np.nonzero(a == cv2.dilate(a, np.ones((3, 3), np.uint8)))
        return np.argsort(-a[rows, cols])[:10]

    if name == "bestMatches":
        scores = draw.image(["float32"], [1])
        return Case([scores], lambda a: cvx.bestMatches(a, cv2.TM_CCORR, 10), peaks, NUMPY_STEPS)
    image = draw.image(["uint8", "float32"], [1, 3])
    side, method = draw.window(image), draw.constant("TM_SQDIFF", "TM_CCORR", "TM_CCOEFF_NORMED")
    pair = [image[:side, :side].copy(), image[-side:, -side:].copy()]
    if name == "matchTemplate":
        return drop_in(name, image, pair[0], method, steps=30)
    bank = cvx.createTemplateMatcherBank(pair, method).applyBank
    return Case([image], bank, lambda a: [cv2.matchTemplate(a, each, method) for each in pair], 60)


def moments(name: str, draw: Draw) -> Case:
    samples, flags = draw.samples(), cv2.COVAR_NORMAL | cv2.COVAR_ROWS
    none: Any = None
    width, steps = samples.shape[1], NUMPY_STEPS + samples.shape[1]

    def stock(a: Array) -> Any:
        return cv2.calcCovarMatrix(a, none, flags)

    def accumulate(a: Any) -> Any:
        accumulator = cvx.CovarianceAccumulator()
        accumulator.add(a)
        return accumulator.result()

    def cross(x: Array, y: Array) -> Any:
        return (x - x.mean(0, np.float64)).T @ (y - y.mean(0, np.float64)) / (len(x) - 1)

    if name == "calcCovarMatrix":
        return drop_in(name, samples, None, flags, steps=steps)
    if name == "correlation":
        return Case([samples], cvx.correlation, lambda a: np.corrcoef(a, rowvar=False), steps)
    if name == "crossCovariance":
        return Case([samples, samples[::-1].copy()], cvx.crossCovariance, cross, steps)
    if name == "PCA":
        kept = draw.noted("components", draw.between(1, width))
        return Case(
            [samples],
            lambda a: cvx.PCA(a, maxComponents=kept),
            lambda a: cv2.PCACompute(a, none, maxComponents=kept),
            steps + 100 * width**3 / samples.size,
        )
    return Case([samples], cvx.covariance if name == "covariance" else accumulate, stock, steps)


def sets(name: str, draw: Draw) -> Case:
    def covariances(a: Array) -> Any:
        centred = a - a.mean(1, np.float64, keepdims=True)
        return centred.transpose(0, 2, 1) @ centred / (a.shape[1] - 1)

    if name == "covarianceOfRects":
        image = draw.image(channels=[3, 4])
        side, (rows, cols, width) = draw.window(image), image.shape
        corners = draw.rng.integers(0, [cols - side + 1, rows - side + 1], (100, 2)).tolist()
        rects = [(x, y, side, side) for x, y in corners]
        return Case(
            [image],
            lambda a: cvx.covarianceOfRects(a, rects),
            lambda a: covariances(
                np.stack([a[y : y + side, x : x + side].reshape(-1, width) for x, y in corners])
            ),
        )
    samples = draw.samples(DTYPES if name == "covarianceOfSets" else FLOATS)
    rows, width = samples.shape
    count = draw.noted("sets", draw.between(1, rows // (4 * width)))
    samples, steps = samples[: rows - rows % count], NUMPY_STEPS + width / 8
    if name == "covarianceOfSets":
        return Case(
            [samples],
            lambda a: cvx.covarianceOfSets(a, count),
            lambda a: covariances(a.reshape(count, -1, width)),
            steps,
        )
    covars, means = cvx.covarianceOfSets(samples, count)
    factors = np.linalg.cholesky(np.linalg.inv(covars.reshape(count, width, width)))
    return Case(
        [samples],
        cvx.MahalanobisMetricOfSets(means, covars).distances,
        lambda a: np.linalg.norm((a.reshape(count, -1, width) - means[:, None]) @ factors, axis=2),
        steps,
    )


def projections(name: str, draw: Draw) -> Case:
    samples = draw.samples(FLOATS)
    width = samples.shape[1]
    covar, mean = (each.astype(samples.dtype) for each in cvx.covariance(samples))

    def distances(a: Array) -> Any:
        return np.linalg.norm((a - mean) @ np.linalg.cholesky(np.linalg.inv(covar)), axis=1)

    if name == "mahalanobis":
        return Case([samples], lambda a: cvx.mahalanobis(a, mean, covar), distances, NUMPY_STEPS)
    matrix = draw.noise((draw.noted("results", draw.between(1, width)), width), samples.dtype)
    own, stock, columns = cvx.project, cv2.PCAProject, matrix.T.copy()
    return Case([samples], lambda a: own(a, mean, columns), lambda a: stock(a, mean, matrix), width)


FAMILIES = {
    blurs: "blur boxFilter GaussianBlur sepFilter2D",
    filters: "filter2D convolve createConvolverBank deconvolveRichardsonLucy",
    morphology: "erode dilate morphologyEx",
    ranks: "medianBlur percentileFilter",
    local_moments: "localVariance localCovariance",
    thresholds: "threshold adaptiveThreshold percentiles",
    masks: "connectedComponents connectedComponentsWithStats distanceTransform "
    "distanceTransformWithLabels nearestZeros fillHoles",
    components: "measureComponents removeComponents",
    matching: "matchTemplate createTemplateMatcherBank bestMatches",
    moments: "covariance calcCovarMatrix correlation crossCovariance CovarianceAccumulator PCA",
    sets: "covarianceOfSets covarianceOfRects MahalanobisMetricOfSets",
    projections: "project mahalanobis",
}
OPERATIONS = [(name, family) for family, names in FAMILIES.items() for name in names.split()]


def seconds_of(call: Call, inputs: Sequence[Any], wait: Call = lambda: None) -> float:
    """The least of 3 to 20 times, or of fewer if they are long."""
    times: list[float] = []
    while len(times) < 20 and sum(times[1:]) < (0.5 if len(times) < 3 else 0.02):
        start = time.perf_counter()
        result = call(*inputs)
        wait()
        del result
        times.append(time.perf_counter() - start)
    return min(times)


def own_seconds(case: Case, has_device: bool) -> dict[str, float]:
    times = {"array": seconds_of(case.own, case.inputs)}
    if has_device:
        umats = [cvx.UMat(each) for each in case.inputs]
        times["UMat"] = seconds_of(case.own, umats, cvx.cv2.ocl.finish)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="", help='a selector; "disabled" for arrays alone')
    parser.add_argument("--seed", type=int, default=1, help="of the first case")
    parser.add_argument("--cases", type=int, default=10 * len(OPERATIONS))
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no case after this")
    parser.add_argument("--min-values", type=int, default=16 * 16, help="in the main input")
    parser.add_argument("--max-values", type=int, default=10 * 3840 * 2160)
    parser.add_argument("--all", action="store_true", help="list every call that was compared")
    options = parser.parse_args()
    if options.seed < 0 or not 16 * 16 <= options.min_values <= options.max_values:
        parser.error("--seed must be 0 or more, and --min-values from 256 to --max-values")

    device = cvx.ocl.selectDevice(options.device).name
    print(f"{device or 'no device'}; cv2 {cv2.__version__}; {cvx.getNumThreads()} threads")
    end, skipped, failed = time.monotonic() + options.seconds, 0, 0
    calls: list[tuple[float, float, str]] = []
    for seed in range(options.seed, options.seed + options.cases):
        if time.monotonic() > end:
            break
        name, family = OPERATIONS[seed % len(OPERATIONS)]
        draw = Draw(seed, options.min_values, options.max_values)
        try:
            case = family(name, draw)
            times = own_seconds(case, bool(device))
            is_quick = case.steps * case.inputs[0].size <= MOST_STOCK_STEPS
            stock = seconds_of(case.stock, case.inputs) if is_quick else None
        except (cvx.error, cv2.error) as error:
            print(f"Failed: seed {seed}, {name}, {', '.join(draw.notes)}: {error}")
            failed += 1
            continue
        if stock is None:
            skipped += len(times)
            continue
        for kind, own in times.items():
            row = f"{own * 1e3:10.3f}{stock * 1e3:10.3f}{seed:7}  {kind:6}{name}"
            calls.append((own / stock, own, f"{row}  {', '.join(draw.notes)}"))

    slower = [call for call in calls if call[0] > 1 and call[1] > LEAST_SECONDS]
    print(f"{'ratio':>6}{'cvx, ms':>10}{'stock, ms':>10}{'seed':>7}  call")
    for ratio, _, row in sorted(calls if options.all else slower, reverse=True):
        print(f"{ratio:6.2f}{row}")
    print(f"{len(slower)} of {len(calls)} calls take over 0.1 ms and are slower than stock.")
    print(f"For {skipped} more, stock would take too long.")
    if failed:
        raise SystemExit(f"{failed} cases failed.")


if __name__ == "__main__":
    main()
