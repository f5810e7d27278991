"""The biquad stage against scipy.signal.sosfilt, in serialized models and in compiled C."""

import random

import numpy as np
import pytest
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

from tests.support import assert_same_linear, model, streamed, voice
from tflite_mel import Extractor, MelError, Spec, preset

RATE = 16000
DESIGNS = {
    "a rumble filter": scipy.signal.butter(4, 5, "highpass", fs=RATE, output="sos"),
    "an odd order": scipy.signal.butter(5, 3000, fs=RATE, output="sos"),
    "a telephone band": scipy.signal.ellip(6, 1, 50, [300, 3400], "bandpass", fs=RATE, output="sos"),
    "a notch for hum": scipy.signal.tf2sos(*scipy.signal.iirnotch(50, 30, fs=RATE)),
    "de-emphasis": np.array([[1, 0, 0, 1, -0.97, 0]]),
    "no feedback": np.array([[0, 1, -0.5, 1, 0, 0]]),
}
FRAMES = {"frames": {"length": 200, "hop": 200}}


def filtering(sos, *later):
    return Spec(sample_rate=RATE, stages=[{"biquad": {"sos": sos}}, FRAMES, *later])


def assert_same_samples(got, sos, audio):
    expected = scipy.signal.sosfilt(sos, audio.astype(np.float64))[: len(audio) // 200 * 200]
    np.testing.assert_allclose(got.ravel(), expected, rtol=0, atol=3e-6 * max(abs(expected).max(), abs(audio).max()))


@pytest.mark.parametrize("runtime", ["litert", "c"])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_samples_are_those_of_sosfilt(design, runtime):
    sos, audio = DESIGNS[design], voice(3 * RATE + 77) + np.float32(0.05)
    assert_same_samples(Extractor(model(filtering(sos)), runtime=runtime)(audio), sos, audio)
    live = Extractor(model(filtering(sos), stream=200), runtime=runtime).stream()
    assert_same_samples(streamed(live, audio, random.Random(design), 0), sos, audio)


def test_a_long_recording_in_pieces():
    sos, audio = DESIGNS["a notch for hum"], np.tile(voice(RATE + 1), 100)
    assert_same_samples(Extractor(model(filtering(sos)))(audio), sos, audio)


def test_the_spectrum_after_a_low_cut_off():
    sos, audio = DESIGNS["a rumble filter"], voice(2 * RATE)
    frames = sliding_window_view(scipy.signal.sosfilt(sos, audio.astype(np.float64)), 200)[::200]
    expected = abs(np.fft.rfft(frames * scipy.signal.get_window("hann", 200))) ** 2
    assert_same_linear(Extractor(model(filtering(sos, "window", {"fourier": {"n_fft": 200}})))(audio), expected, 2)


def test_it_takes_its_place_before_the_frames_and_one_row_needs_no_outer_list():
    spec = preset("yamnet").replace({"biquad.sos": [1, -1, 0, 1, -0.99, 0]})
    assert [stage.name for stage in spec.stages][:2] == ["biquad", "frames"]
    assert spec.biquad.sos == ((1, -1, 0, 1, -0.99, 0),)
    assert Spec(**spec.to_dict()) == spec


@pytest.mark.parametrize(
    ("sos", "message"),
    [
        ([[1, 0, 0, 1, -2, 1]], "pole of radius 1.*unstable"),
        ([[1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 1, 0]], "a0.* zero in row 2"),
        ([[1, 0, 0, -0.5, 0]], "rows of six numbers"),
        ([], "1 to 16 rows"),
        ([[1, 0, 0, 1, 0, 0]] * 17, "1 to 16 rows"),
        ("butter", "biquad.sos"),
        ([[1, 0, 0, 1, 0, float("nan")]], "biquad.sos"),
    ],
)
def test_bad_sections_are_refused(sos, message):
    with pytest.raises(MelError, match=message):
        filtering(sos)
