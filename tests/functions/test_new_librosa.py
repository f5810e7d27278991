"""The quick tests' environment has librosa 0.11. These run in the one that .ci/oracles makes for 1.1."""

import os
import subprocess

import pytest

from tests.oracles import installed
from tests.support import ROOT

pytestmark = pytest.mark.devices


@pytest.mark.parametrize("path", ["tests/functions/in_new_librosa.py", "tests/parity/test_librosa.py"])
def test_with_the_new_librosa(path):
    command = [
        installed("../librosa/bin/python"),
        "-m",
        "pytest",
        path,
        "-m",
        "not devices",
        "-v",
        "-p",
        "no:cacheprovider",
    ]
    result = subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTEST_ADDOPTS": ""}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "PASSED" in result.stdout
    assert "SKIPPED" not in result.stdout
