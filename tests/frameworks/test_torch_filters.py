"""Runs in_torch_filters.py in the interpreter that has PyTorch, and lends it torchvision."""

from pathlib import Path

import pytest

from tests.oracles import installed, pytest_with_pytorch


@pytest.mark.devices
def test_in_pytorch():
    [packages] = {path.resolve() for path in installed("../torchvision").glob("lib/python*/site-packages")}
    report = pytest_with_pytorch(Path(__file__).with_name("in_torch_filters.py"), TFLITE_MEL_TORCHVISION=str(packages))
    assert "PASSED" in report
    assert "SKIPPED" not in report
