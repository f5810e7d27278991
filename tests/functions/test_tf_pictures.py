"""`tf.image.resize` in each of its methods."""

import numpy as np
import pytest
import tensorflow as tf

from tests.functions.checks import assert_converts
from tests.functions.picture_samples import decibels
from tests.functions.samples import Sample

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tflite_mel.MelWarning")]


def resizing(*methods):
    def function(y):
        picture = decibels(y)[..., None]
        ways = [(method, antialias) for method in methods for antialias in (False, True)]
        return np.vstack(
            [tf.image.resize(picture, (16, 60), method, antialias=smooths)[..., 0] for method, smooths in ways]
        )

    return function


@pytest.mark.parametrize(
    "methods", [("nearest", "area", "bilinear"), ("bicubic", "lanczos3", "lanczos5", "mitchellcubic")]
)
def test_any_length(methods, tmp_path):
    assert_converts(Sample(resizing(*methods)), tmp_path)


def test_the_gaussian_needs_one_length(tmp_path):
    assert_converts(Sample(resizing("gaussian"), seconds=1), tmp_path)
