"""Filters, resampling and pictures in PyTorch code. test_torch_filters.py runs this where PyTorch is installed."""

import os
import sys

import numpy as np
import pytest
import torch
import torchaudio.functional as AF
import torchaudio.transforms as T
from torch.nn import functional as F

from tests.conformance.cases import assert_conforms
from tests.examples import CLIPS, LOG_MEL
from tests.functions.checks import as_pcm
from tests.support import assert_same_in_range, recordings
from tflite_mel import Extractor, Spec
from tflite_mel.converters import convert
from tflite_mel.reference.arrays import Arrays
from tflite_mel.stages.rescale import Rescale
from tflite_mel.torch import FrontEnd

sys.path.append(os.environ["TFLITE_MEL_TORCHVISION"])
from torchvision import transforms
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore")
RATE = 16000
A, B = torch.tensor([1.0, -1.2, 0.8, -0.2]), torch.tensor([0.1, 0.2, 0.2, 0.1])


def log_mel(x, rate=RATE):
    return torch.log(T.MelSpectrogram(rate, 400, hop_length=160, n_mels=24)(x) + 1e-6)


def unit(x):
    return ((log_mel(x) + 14) / 25).clamp(0, 1)[None]


def biquads(x):
    return AF.equalizer_biquad(AF.highpass_biquad(x, RATE, 100), RATE, 900, 6).unfold(0, 8, 8)


def other_filters(x):
    x = AF.filtfilt(T.Deemphasis(0.5)(x), A, B, clamp=False)
    return AF.fftconvolve(x, B * torch.arange(4), "same").unfold(0, 8, 8)


def resampled_by_a_module(x):
    return log_mel(T.Resample(RATE, 8000)(x), 8000)


def resampled_by_the_function(x):
    return log_mel(AF.resample(x, RATE, 22050, resampling_method="sinc_interp_kaiser", lowpass_filter_width=16), 22050)


def interpolated(x):
    picture, ways = unit(x)[None], [{"mode": "area"}, {}, {"mode": "bicubic", "align_corners": True}]
    return torch.cat([F.interpolate(F.interpolate(picture, scale_factor=(1.3, 1)), (20, 50), **way) for way in ways], 2)


def resized_as_a_tensor(x):
    return transforms.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.2])(transforms.Resize((32, 64))(unit(x).repeat(3, 1, 1)))


def resized_by_version_2(x):
    return v2.Compose([v2.Resize((16, 40), v2.InterpolationMode.BICUBIC), v2.Normalize([0.5], [0.5])])(unit(x))


def resized_as_a_picture(x):
    steps = [transforms.ToPILImage(), transforms.Resize((30, 70)), transforms.CenterCrop(28), transforms.Grayscale(3)]
    return transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.5] * 3)])(unit(x))


def outcomes(function, rate=RATE):
    extractor = Extractor(convert(Spec.from_function(function, sample_rate=rate)))
    for length in (rate // 2 + 101, 3 * rate):
        clip = as_pcm(np.resize(recordings()["speech-2"][RATE:], length))
        yield extractor(clip), function(torch.tensor(clip)).numpy()


@pytest.mark.parametrize("function", [biquads, other_filters])
def test_the_file_gives_the_filtered_samples(function):
    """This build of torchaudio filters in a Python loop, so a low rate keeps the proof's clips short."""
    for got, expected in outcomes(function, 200):
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize(
    "function",
    [resampled_by_a_module, resampled_by_the_function, interpolated, resized_as_a_tensor, resized_by_version_2],
)
def test_the_file_equals_the_function_on_a_recording(function):
    for got, expected in outcomes(function):
        assert_same_in_range(got, expected)


def test_a_picture_of_bytes_differs_by_one_level_in_few_values():
    for got, expected in outcomes(resized_as_a_picture):
        levels = abs(got - expected) * 255 / 2
        assert levels.max() < 1.01
        assert np.mean(levels > 0.01) < 0.02


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        *(("nearest", "nearest", {}), ("nearest-exact", "nearest_exact", {}), ("area", "area", {})),
        *(
            (f"bi{name}", name, options)
            for name in ("linear", "cubic")
            for options in ({}, {"align_corners": True}, {"antialias": True})
        ),
    ],
)
def test_the_reference_is_that_of_interpolate(mode, name, options):
    random = np.random.default_rng(0)
    for count, frames in zip([*range(2, 400, 3), 1000], random.choice([7, 50, 96, 224], 134).tolist(), strict=True):
        x = random.random((count, 24))
        expected = F.interpolate(torch.tensor(x.T).float()[None, None], (40, frames), mode=mode, **options)[0, 0].T
        stage = Rescale(frames=frames, bands=40, library="pytorch", filter=name, **options)
        np.testing.assert_allclose(
            stage.compute_reference(x, Arrays()), expected, atol=2e-4, err_msg=f"{count} {frames}"
        )


@pytest.mark.parametrize(
    "stages",
    [
        [{"resample": {"up": 160, "down": 441}}, *LOG_MEL],
        [*LOG_MEL, {"length": {"frames": 60}}, {"rescale": {"frames": 25}}],
        [*LOG_MEL, {"rescale": {"frames": 25, "library": "scipy", "filter": "spline3", "antialias": True}}],
    ],
)
def test_the_layer_has_the_forms_that_no_example_reaches(stages):
    spec = Spec(sample_rate=RATE, stages=stages)
    assert_conforms(FrontEnd(spec)(torch.tensor(CLIPS)).numpy(), CLIPS, spec)
