"""These tests need the wheel, or a cv2 with cvx in it. The routes `wheel` and `contrib` run them.

CVX_TEST_DEVICE names another device than PoCL's.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

os.environ["POCL_DEVICES"] = "pthread basic"
os.environ["CVX_CACHE_DIR"] = "disabled"
os.environ["CVX_TUNING_DIR"] = "disabled"

try:
    from cvx import cv2
except ModuleNotFoundError:
    import cv2
sys.modules["cv2"] = cv2  # The same tests thus serve both.

ROOT = Path(__file__).parents[2]


def code_of(page: str) -> str:
    """The Python blocks of a page of the manual, as one program."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    return "".join(blocks)


@dataclass
class Arrays:
    """One of the two kinds of array that every function takes."""

    kind: type
    wrap: Callable[[np.ndarray], Any]

    def unwrap(self, result: Any) -> np.ndarray:
        assert isinstance(result, self.kind)
        return result.get() if self.kind is cv2.UMat else result

    def result(self, result: Any) -> np.ndarray:
        """The result of a built-in operation, which must have run where its input was."""
        assert cv2.cvx.lastExecution().openCL == (self.kind is cv2.UMat)
        return self.unwrap(result)


@pytest.fixture(autouse=True)
def device() -> Iterator[Any]:
    with cv2.cvx.ocl.DeviceScope(os.environ.get("CVX_TEST_DEVICE", "portable:CPU:0")) as selected:
        yield selected


@pytest.fixture(
    params=[Arrays(np.ndarray, np.asarray), Arrays(cv2.UMat, cv2.UMat)], ids=["np", "umat"]
)
def arrays(request: pytest.FixtureRequest) -> Arrays:
    return request.param


@pytest.fixture
def two_devices() -> None:
    if "CVX_TEST_DEVICE" in os.environ:
        pytest.skip("needs PoCL's two devices")


@pytest.fixture
def rng() -> np.random.Generator:
    return np.random.default_rng(1)
