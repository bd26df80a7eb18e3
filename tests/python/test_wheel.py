"""What only the wheel has."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, code_of
from numpy.testing import assert_array_equal

cvx = pytest.importorskip("cvx")
PACKAGE = Path(cvx.__file__).parent


def run(*command: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, cwd=cwd)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.mark.parametrize("shape", [(7,), (4, 5), (4, 5, 3), (4, 5, 200), (2, 3, 4, 5)])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.float16, np.float64])
def test_a_umat_is_like_an_array(rng, shape, dtype) -> None:
    array = rng.integers(0, 3, shape).astype(dtype)
    umat = cvx.UMat(array)
    assert (umat.shape, umat.ndim, umat.dtype) == (array.shape, array.ndim, array.dtype)
    assert str(shape) in repr(umat)
    assert_array_equal(np.asarray(umat), array, strict=True)
    assert np.asarray(umat, np.float32).dtype == np.float32


def test_rois_and_empty_umats(rng) -> None:
    array = rng.random((6, 8))
    roi = cvx.UMat(cvx.UMat(array), (1, 4), (2, 7))
    assert roi.shape == (3, 5)
    assert_array_equal(roi, array[1:4, 2:7])
    assert cvx.UMat().shape == np.asarray(cvx.UMat()).shape == (0,)
    with pytest.raises(ValueError, match="only by a copy"):
        roi.__array__(copy=False)


def test_a_sliding_window_is_uploaded(rng) -> None:
    windows = np.lib.stride_tricks.sliding_window_view(rng.random(100), 5)
    assert_array_equal(cvx.UMat(windows), windows)


def test_a_umat_of_bool_is_a_mask(rng) -> None:
    image, mask = rng.random((9, 8, 2)), rng.random((9, 8)) > 0.5
    _, mean = cvx.covariance(cvx.UMat(image), mask=cvx.UMat(mask))
    assert np.allclose(mean, image[mask].mean(axis=0))


def test_a_class_may_be_subclassed() -> None:
    class Named(cvx.UMat):
        name: str

    references = sys.getrefcount(Named)
    for _ in range(100):
        umat = Named(np.eye(2))
        umat.name = "eye"
    assert (umat.name, umat.shape) == ("eye", (2, 2))
    del umat
    assert sys.getrefcount(Named) == references


def test_cvx_names_come_before_stock_ones() -> None:
    assert cvx.filter2D is cvx.cv2.cvx.filter2D is not cvx.cv2.filter2D
    assert cvx.cvtColor is cvx.cv2.cvtColor and cvx.error is cvx.cv2.error
    assert cvx.ocl.selectDevice is cvx.cv2.cvx.ocl.selectDevice


@pytest.mark.parametrize("imports", ["cv2, cvx", "cvx, cv2"])
def test_beside_opencv_python(device, imports) -> None:
    program = f"""
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
import {imports}, numpy as np
assert not hasattr(cv2, "cvx") and cv2.UMat is not cvx.UMat
cvx.ocl.selectDevice({device.selector!r})
image = np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8)
ours = cvx.dilate(cvx.flip(cvx.UMat(image), 0), None)
assert cvx.lastExecution().openCL
assert (np.asarray(ours) == cv2.dilate(cv2.flip(cv2.UMat(image), 0), None).get()).all()
for call in cvx.UMat, lambda array: cvx.flip(array, 0), lambda array: cvx.dilate(array, None):
    try:
        call(cv2.UMat(image))
    except cvx.error as error:
        print(error)
"""
    assert run(sys.executable, "-c", program).stdout.count("Make UMats with cvx.UMat") >= 3


def test_the_program(device) -> None:
    program = Path(sys.executable).with_name("cvx")
    assert cvx.__version__ in run(program, "--version").stdout
    assert device.name in run(sys.executable, "-m", "cvx", "doctor").stdout

    script = "import cvx, numpy; cvx.dilate(cvx.UMat(numpy.eye(8, dtype='f')), None).get()"
    traced = run(program, "trace", "-d", device.selector, "--", sys.executable, "-c", script)
    assert "cvx::dilate" in traced.stderr


def test_everything_of_cvxs_own_has_a_docstring() -> None:
    for module in cvx.cv2.cvx, cvx.cv2.cvx.ocl:
        for name, value in inspect.getmembers(module, callable):
            members = inspect.getmembers(value, inspect.ismethoddescriptor)
            for label, each in [(name, value), *members]:
                if not label.startswith("_"):
                    prose = re.sub(rf"(?m)^{label}\(.*", "", each.__doc__ or "")
                    assert prose.strip() and "@" not in prose, (name, label)
    assert (
        "ddof:" in cvx.covariance.__doc__ and "DevicePool(selectors)" in cvx.ocl.DevicePool.__doc__
    )


@pytest.mark.parametrize("name", ["cv2", "cv2.cvx", "cv2.cvx.ocl"])
def test_the_stubs_name_what_exists(name) -> None:
    module = importlib.import_module("cvx." + name)
    stub = ast.parse((PACKAGE / name.replace(".", "/") / "__init__.pyi").read_text())
    declared = set()
    for node in stub.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            declared.add(node.name)
            value = getattr(module, node.name)
            for member in node.body:
                assert not isinstance(member, ast.FunctionDef) or hasattr(value, member.name)
    if name != "cv2":  # OpenCV also has old aliases.
        assert {each for each, _ in inspect.getmembers(module, callable)} - declared <= {"Object"}


def test_the_stubs_type_a_program(tmp_path) -> None:
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text("""
from concurrent.futures import Future
from typing import Any
from typing_extensions import assert_type
import numpy as np
from numpy.typing import NDArray
import cvx

array = np.zeros((4, 4), np.float32)
umat = cvx.UMat(array)
assert_type(cvx.covariance(array, mask=array > 0)[0], NDArray[Any])
assert_type(cvx.covariance(umat, mask=array > 0), tuple[cvx.UMat, cvx.UMat])
assert_type(cvx.filter2D(cvx.flip(umat, 0), cvx.CV_32F, array), cvx.UMat)
assert_type(cvx.dilate(cvx.from_dlpack(array), None).shape, tuple[int, ...])
assert_type(cvx.deconvolveRichardsonLucy(umat, -1, array, 3, progress=print)[0], int)
assert_type(cvx.ocl.DevicePool("").submit(lambda: "text"), Future[str])
np.asarray(umat)
with cvx.ocl.DeviceScope("") as device, cvx.ocl.Trace() as trace:
    assert_type(device.name, str)
    cvx.ocl.Elementwise("a, x", "a * x").run([0.5, umat], ddepth=cvx.CV_32F)
assert_type(trace.table(), str)
cvx.medianBlur("text", 3)  # type: ignore[call-overload]
cvx.ocl.Kernel("", "").run([1], ["text"])  # type: ignore[list-item]
""")
    run(sys.executable, "-m", "mypy", "--strict", "program.py", cwd=tmp_path)


def test_text_that_is_not_unicode_is_refused() -> None:
    with pytest.raises((cvx.error, TypeError), match="selector"):
        cvx.ocl.selectDevice("\udcff")


def test_the_readme_runs() -> None:
    printed = run(sys.executable, "-c", code_of("README.md")).stdout
    assert re.fullmatch(r"[1-9]\d* objects, found on \S.*\n", printed)


def test_the_manual_runs() -> None:
    names = {"process": lambda frame: cvx.blur(frame, (3, 3))}
    exec(code_of("docs/python.md") + code_of("docs/tracing.md"), names)


def test_the_sweep_has_every_operation() -> None:
    sweep = [sys.executable, ROOT / "perf/python/sweep.py", "--device=disabled"]
    printed = run(*sweep, "--cases=100", "--max-values=1000", "--all").stdout
    functions = {name for name, _ in inspect.getmembers(cvx.cv2.cvx, inspect.isbuiltin)}
    others = "Mode$|lastExecution|WithAlgorithm"
    assert {name for name in functions if not re.search(others, name)} <= set(printed.split())
