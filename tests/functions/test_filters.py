"""Each function that filters or resamples, against its converted file."""

import pytest

from tests.functions.checks import assert_converts, assert_refused_at_its_comment
from tests.functions.filter_samples import RATE, REFUSED, SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::tflite_mel.MelWarning")


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_it_converts(name, tmp_path):
    assert_converts(SAMPLES[name], tmp_path)


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_at_the_line_that_is_the_cause(name):
    assert_refused_at_its_comment(REFUSED[name], RATE)
