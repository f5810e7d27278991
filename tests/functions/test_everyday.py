"""Each everyday function's converted file against the function itself, on a recording that the proof has not heard."""

import pytest

from tests.functions.checks import assert_converts
from tests.functions.everyday_samples import EVERYDAY

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tflite_mel.MelWarning")]


@pytest.mark.parametrize("name", EVERYDAY)
def test_it_converts(name, tmp_path):
    assert_converts(EVERYDAY[name], tmp_path)
