"""Integer models of features with no logarithm: plain spectrograms, linear bands and PCEN."""

import re

import numpy as np
import pytest
import tensorflow as tf

from tests.support import LN_MAGNITUDE, level_errors, loud_seconds, model, voice
from tflite_mel import Extractor, MelError, Spec
from tflite_mel.converters import convert, verify
from tflite_mel.converters.verification.references import Reference
from tflite_mel.converters.verification.verify import Check
from tflite_mel.reference.driver import reference_features

MEL = {"mel": {"bands": 32}}


def spectrogram(*later, power=1):
    framing = [{"frames": {"length": 255, "hop": 128}}, {"window": {}}, {"fourier": {"n_fft": 256, "power": power}}]
    return Spec(sample_rate=16000, stages=[*framing, *later])


def assert_within_one_percent(converted, clip, expected=None):
    """Beyond half a step of the output. It shares nothing with the product's scoring."""
    clip = converted.inputs[0].rounded(clip.astype(np.float32))
    expected = reference_features(clip, converted.spec) if expected is None else expected(clip)
    got = Extractor(converted)(clip)
    assert got.shape == expected.shape
    assert np.percentile(abs(got - expected), 99) - converted.outputs[0].scale / 2 <= 0.01 * np.ptp(expected)


@pytest.mark.parametrize("length", [{"seconds": 1}, {"stream": 256}])
def test_the_spectrogram_of_tensorflows_tutorial(length):
    converted = model(spectrogram({"output": {"channel_axis": True}}), precision="int16x8", **length)
    for gain in (1, 0.1, 0.01):
        clip = loud_seconds(1)["speech-1"] * gain
        assert_within_one_percent(converted, clip, lambda x: abs(tf.signal.stft(x, 255, 128).numpy())[..., None])


@pytest.mark.parametrize("later", [[], [MEL], [MEL, {"patches": {"frames": 4, "hop": 1}}]])
@pytest.mark.parametrize(("power", "length"), [(1, {"stream": 128}), (2, {"samples": 4000, "batch": 2})])
def test_linear_bins_and_bands(later, power, length):
    converted = convert(spectrogram(*later, power=power), precision="int16x8", **length)
    assert converted.report.terms.unit == "%"
    assert_within_one_percent(converted, voice(4000, 3))
    assert not Extractor(converted)(np.zeros(4000)).any()


def test_a_normalized_spectrogram_is_rounded_only_once():
    converted = convert(spectrogram({"standard": {"mean": 0.3, "std": 2}}), samples=4000, precision="int16x8")
    assert_within_one_percent(converted, voice(4000, 3) / 100)


def test_the_log_of_bins():
    converted = convert(spectrogram({"log": {"offset": 1e-6}}), samples=8000, precision="int16x8")
    expected = reference_features(voice(8000), converted.spec)
    errors = level_errors(Extractor(converted)(voice(8000)), expected, LN_MAGNITUDE, 60)
    assert errors.mean() <= 0.05
    assert np.percentile(errors, 99) <= 0.25


@pytest.mark.parametrize("length", [{"samples": 16000}, {"stream": 128}, {"stream": 640}])
@pytest.mark.parametrize("keys", [{}, {"initial": "first_frame", "gain": 0.8, "bias": 10, "power": 0.25}])
def test_pcen(keys, length):
    converted = convert(spectrogram(MEL, {"pcen": {"smoothing": 0.025, **keys}}), precision="int16x8", **length)
    for gain in (1, 0.01):
        assert_within_one_percent(converted, loud_seconds(1)["speech-2"] * gain)


def test_pcen_neither_drifts_nor_clips_in_a_long_stream():
    """A slow smoother adds up each call's rounding, and an onset after silence gives the largest features."""
    converted = convert(spectrogram(MEL, {"pcen": {"smoothing": 0.005}}), stream=128, precision="int16x8")
    steady = np.tile(voice(16000)[2000:2128], 1200)
    assert_within_one_percent(converted, steady)
    clip = np.append(np.zeros(len(steady)), voice(16000)[2000:3000])
    expected = reference_features(clip, converted.spec)
    assert abs(Extractor(converted)(clip) - expected).max() <= 0.01 * np.ptp(expected)


def test_the_report_says_when_the_outputs_step_loses_quiet_sound():
    converted = model(spectrogram(), samples=4000, precision="int16x8")
    assert re.search("the output's step loses quiet sound: half a step .* at a gain of -40 dB", str(converted.report))
    assert not convert(spectrogram({"db": {}}), samples=4000, precision="int16x8").report.notes


def test_half_a_step_excuses_no_other_error():
    louder = Reference("louder", lambda clip, spec: 1.1 * reference_features(clip, spec))
    assert not Check(model(spectrogram(), samples=4000, precision="int16x8")).against_reference(louder, None).passed


def test_a_step_that_is_too_coarse_for_every_clip_fails():
    with pytest.raises(MelError, match=r"half a step of the output is .* even on the loudest clip"):
        convert(spectrogram(), samples=4000, precision="int16x8", output_scale=5)
    assert not verify(model(spectrogram(), samples=4000, precision="int16x8"), [voice(4000) / 1000]).passed
