"""`match` finds the rarer filterbanks in front ends that are no presets."""

import numpy as np
import pytest
import python_speech_features as psf
import speechpy
import tensorflow as tf

from tests.support import model, recordings
from tflite_mel import Spec, preset
from tflite_mel.converters import match, verify
from tflite_mel.reference.driver import reference_features


def clips(rate):
    """Two recordings of different lengths, at 16 bits."""
    first, second = (np.round(recordings(rate)[f"speech-{n}"].astype(float) * 32768) / 32768 for n in (1, 2))
    return first[: 3 * rate], second[: 2 * rate + 77]


def speechbrain(changes):
    """The preset is held to SpeechBrain itself, which needs torch."""
    return lambda y: reference_features(y, preset("speechbrain").replace(changes))


def tensorflow_mfcc(y):
    audio = tf.constant(y[:, None], tf.float32)
    power = tf.raw_ops.AudioSpectrogram(input=audio, window_size=400, stride=200, magnitude_squared=True)
    limits = {"lower_frequency_limit": 20, "upper_frequency_limit": 7000}
    return tf.raw_ops.Mfcc(spectrogram=power, sample_rate=16000, filterbank_channel_count=32, **limits).numpy()[0]


SMALL = {"sample_rate": 8000, "frames.length": 200, "frames.hop": 80, "fourier.n_fft": 256, "mel.fmax": 3800}
# The rate, the front end, and keys of its mel stage.
QUICK = {
    "python_speech_features": (
        16000,
        lambda y: np.log(psf.fbank(y, 16000, 0.03, 0.0125, 32, 512, 100, 7000, winfunc=np.hamming)[0]),
        {"triangles": "bins", "fmin": 100, "fmax": 7000},
    ),
    "SpeechBrain's MFCC": (
        8000,
        speechbrain(SMALL | {"mel.bands": 23, "mel.fmin": 50, "mfcc": {"coefficients": 13}}),
        {"triangles": "symmetric", "bands": 23, "fmin": 50, "fmax": 3800},
    ),
}
SLOW = {
    "logfbank": (8000, lambda y: psf.logfbank(y * 32768, 8000, nfilt=23, nfft=256), {"triangles": "bins"}),
    "empty bands": (16000, lambda y: psf.logfbank(y, 16000, nfilt=80), {"triangles": "bins"}),
    "mfcc without its energy": (
        16000,
        lambda y: psf.mfcc(y, 16000, 0.032, 0.016, 13, 30, 512, 60, 7600, appendEnergy=False, winfunc=np.hanning),
        {"triangles": "bins", "bands": 30, "fmin": 60, "fmax": 7600},
    ),
    "mfcc with its energy": (8000, lambda y: psf.mfcc(y * 32768, 8000), {"triangles": "bins", "bands": 26}),
    "speechpy": (16000, lambda y: speechpy.feature.lmfe(y, 16000, 0.025, 0.01, 32, 512), {"snap_size": 258}),
    "peaks kept": (
        8000,
        speechbrain(SMALL | {"mel.bands": 64, "mel.triangles": "bins", "mel.keep_peaks": True}),
        {"triangles": "bins", "keep_peaks": True},
    ),
    "SpeechBrain's 80 bands": (16000, speechbrain({"mel.bands": 80}), {"triangles": "symmetric"}),
    "TensorFlow's Mfcc": (16000, tensorflow_mfcc, {"triangles": "mel", "bands": 32, "first_bin": 2}),
}


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_the_bank_is_found_and_serves_another_clip(name):
    rate, front_end, expected = (QUICK | SLOW)[name]
    first, second = clips(rate)
    found = match(first, front_end(first).astype(np.float32), sample_rate=rate)
    assert (found.matched, found.preset) == (True, None)
    [mel] = [stage for stage in found.spec.stages_by_key.values() if stage.name == "mel"]
    assert {key: getattr(mel, key) for key in expected} == expected
    wanted = front_end(second)
    np.testing.assert_allclose(reference_features(second, found.spec), wanted, atol=1e-4 * np.ptp(wanted))
    assert {key.rpartition(".")[0] for key in found.undetermined} <= set(found.spec.stages_by_key)


@pytest.mark.parametrize(("triangles", "words"), [("bins", "snaps its"), ("symmetric", "draws symmetric")])
def test_verify_against_names_the_bank(triangles, words):
    spec, audio = Spec.from_librosa(sr=16000, n_fft=512, hop_length=160, n_mels=40).with_db(top_db=60), clips(16000)[1]
    report = verify(model(spec), audio, against=reference_features(audio, spec.replace({"mel.triangles": triangles})))
    assert report.changes == {"mel.triangles": triangles}
    assert f"your code {words}" in report.causes[0]
