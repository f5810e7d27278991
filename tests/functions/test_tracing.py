"""What holds for every function: the proof, the libraries' state, and the errors."""

import functools
import subprocess
import sys
import threading

import cv2
import librosa
import numpy as np
import pytest
import python_speech_features
import scipy.fft
import tensorflow as tf

from tests.functions import samples
from tests.functions.samples import RATE, log_mel, mel
from tests.support import assert_same_in_range, voice
from tflite_mel import Extractor, MelError, MelWarning, Spec
from tflite_mel.converters import convert
from tflite_mel.importers.functions import recognition, trace
from tflite_mel.stages.mel import Mel


def traced(function, **options):
    return Spec.from_function(function, **{"sample_rate": RATE} | options)


def test_it_gives_the_spec_of_the_same_arguments():
    spec = traced(lambda y: librosa.power_to_db(mel(y)).T)
    expected = Spec.from_librosa(sr=RATE, n_mels=24, **samples.SIZES).with_db()
    assert spec.replace({"frames.span": 512}) == expected


def test_it_has_the_integer_and_streaming_forms_of_a_preset():
    spec, clip = traced(lambda y: log_mel(y).T), voice(8000)
    assert convert(spec, precision="int16x8", seconds=1).report.passed
    stream = Extractor(convert(spec, stream=160)).stream()
    assert_same_in_range(np.concatenate([stream.push(clip), stream.flush()]), log_mel(clip).T)


def test_replaced_zeros_are_a_floor_in_an_integer_model():
    spec = traced(lambda y: python_speech_features.logfbank(y * 32768))
    assert spec.log.zero == np.finfo(float).eps
    assert convert(spec, precision="int16x8", seconds=1).report.passed


def is_real(y):
    return type(y) is np.ndarray


@pytest.mark.parametrize(
    "change",
    [
        lambda x, y: x + 0.05,
        lambda x, y: x + 1 * (abs(y).max() < 0.1),
        lambda x, y: np.where(x < -13.8, 0, x),
        lambda x, y: x[:, :-1] if x.shape[1] > 300 else x,
        lambda x, y: x[:, :-1] if len(y) % 160 == 0 else x,
        lambda x, y: x * np.nan,
    ],
    ids=["everywhere", "quiet", "silent", "long", "at a whole hop", "not a number"],
)
def test_a_trace_that_differs_from_the_function_is_refused(change):
    with pytest.raises(MelError, match=r"differ from the trace|--seconds"):
        traced(lambda y: change(log_mel(y), y) if is_real(y) else log_mel(y))


def test_a_small_feature_beside_large_ones_is_held_to_its_own_size():
    def function(y):
        rate = librosa.feature.zero_crossing_rate(y).mean() * (1.1 if is_real(y) else 1)
        return np.array([librosa.feature.spectral_centroid(y=y, sr=RATE).mean(), rate])

    with pytest.raises(MelError, match="differ from the trace"):
        traced(function)


def state():
    functions = [librosa.stft, librosa.load, librosa.feature.delta, tf.signal.stft, tf.Tensor.__mul__, np.ones]
    return (
        [(function.__code__, function.__kwdefaults__) for function in functions],
        [type(module) for module in (np, np.random, cv2)],
        [np.zeros, np.float32, np.mean, cv2.resize, scipy.fft.dct, tf.config.functions_run_eagerly()],
        dict(vars(samples)),
    )


def interrupted(y):
    raise KeyboardInterrupt


@pytest.mark.parametrize("function", [samples.into_a_buffer, samples.own_error, samples.beats, interrupted])
def test_the_libraries_are_left_as_they_were(function):
    before, outcome = state(), None
    try:
        traced(function)
    except (MelError, KeyboardInterrupt) as error:
        outcome = error
    assert (outcome is None) == (function is samples.into_a_buffer)
    *after, names = state()
    assert after == list(before[:3])
    assert {key: id(value) for key, value in names.items()} == {key: id(value) for key, value in before[3].items()}


def test_other_threads_use_the_libraries_meanwhile():
    results = []

    def function(y):
        thread = threading.Thread(target=lambda: results.append((type(np.zeros(1)), log_mel(voice(2000)))))
        thread.start()
        thread.join()
        return log_mel(y)

    traced(function)
    assert {kind for kind, _ in results} == {np.ndarray}
    assert all(np.array_equal(features, log_mel(voice(2000))) for _, features in results)


def test_no_library_is_imported_unless_the_function_does():
    program = """
import sys, numpy as np, tflite_mel
def features(y):
    import scipy.fft
    frames = np.lib.stride_tricks.sliding_window_view(y, 64)[::32]
    return abs(scipy.fft.rfft(frames))
assert "scipy" not in sys.modules
print(tflite_mel.Spec.from_function(features, sample_rate=8000).fourier.n_fft, *sys.modules)
"""
    first, *loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert first == "64"
    assert not {"librosa", "tensorflow", "cv2", "sklearn", "python_speech_features"} & set(loaded)


def test_an_endless_loop_meets_the_limit(monkeypatch):
    def function(y):
        while len(y):
            y = y.copy()

    monkeypatch.setattr(trace, "MAX_OPERATIONS", 500)
    with pytest.raises(MelError, match="500 operations, which is the limit"):
        traced(function)


def test_a_path_function_may_name_its_own_rate_and_remember_its_results():
    spec = Spec.from_function(functools.cache(lambda path: log_mel(librosa.load(path, sr=8000)[0])[:, :5] * 1))
    assert spec.sample_rate == 8000


def test_any_callable_will_do():
    class Features:
        bands = 20

        def __call__(self, audio, scale=2):
            return librosa.feature.melspectrogram(y=audio, sr=RATE, n_mels=self.bands) * scale

    assert traced(Features()).shape(RATE) == (20, 32)
    assert traced(functools.partial(librosa.feature.mfcc, sr=RATE, n_mfcc=7)).shape(RATE) == (7, 32)


def test_numbers_that_follow_the_functions_own_seed_are_constants():
    assert traced(lambda y: np.random.default_rng(1).normal(size=(3, 24)) @ log_mel(y)).shape(RATE) == (3, 101)


@pytest.mark.parametrize(
    ("function", "warning"),
    [
        (lambda y: librosa.feature.melspectrogram(y=y), "made for 22050 Hz, but the audio has 16000 Hz"),
        (lambda y: np.log(mel(y)), "log of digital silence"),
    ],
)
def test_it_warns(function, warning):
    with pytest.warns(MelWarning, match=f"test_tracing.py:[0-9]+: .*{warning}"):
        traced(function)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("extract", {}, "A function is needed, not a str"),
        (lambda: 0, {}, "no argument for the audio"),
        (lambda y, bands: y, {}, "it also needs bands"),
        (log_mel, {"sample_rate": None}, "--sample-rate"),
        (log_mel, {"sample_rate": 0}, "whole number of Hz"),
        (log_mel, {"seconds": -1}, "The length must"),
        (log_mel, {"seconds": float("nan")}, "The length must"),
        (log_mel, {"seconds": 1, "samples": 5}, "not both"),
        (lambda y: None, {}, "returned None"),
        (lambda y: {"mel": log_mel(y), "made by": log_mel}, {}, "results is a function"),
        (lambda y: {0.5: log_mel(y)}, {}, "neither a text nor a whole number"),
        (log_mel, {"channels": 17}, "1 to 16 channels"),
        (lambda y: np.ones(3), {}, "reads its audio"),
        (samples.read_by_hand, {}, "reads its audio.*\n.*\n.*\n.*tflite-mel match"),
        (lambda y: log_mel(y * np.hanning(len(y))), {}, "changes along time"),
        (lambda y: sys.exit(3), {}, "raised SystemExit"),
    ],
)
def test_bad_input(function, options, message):
    with pytest.raises(MelError, match=message):
        traced(function, **options)


def test_results_that_do_not_depend_on_the_audio_are_left_out():
    assert traced(lambda y: (log_mel(y), RATE)) == traced(log_mel)
    with_axes = traced(lambda y: scipy.signal.spectrogram(y, RATE))
    assert with_axes == traced(lambda y: scipy.signal.spectrogram(y, RATE)[2])


@pytest.mark.parametrize("seed", range(12))
def test_a_mel_bank_is_recognised_by_its_values(seed):
    pick = np.random.default_rng(seed)
    rate, n_fft = int(pick.choice([8000, 16000, 44100])), int(pick.choice([400, 512, 2048]))
    keys = {
        "bands": int(pick.integers(10, 60)),
        "fmin": float(pick.choice([0, 27.5, 125])),
        "fmax": pick.choice([None, 3800.0]),
    }
    is_htk, norm = bool(pick.integers(2)), pick.choice(["slaney", None])
    bank = librosa.filters.mel(
        sr=rate, n_fft=n_fft, n_mels=keys["bands"], fmin=keys["fmin"], fmax=keys["fmax"], htk=is_htk, norm=norm
    )
    found, factor = recognition.mel_bank(3 * bank.T, rate, n_fft)
    assert Mel(**found) == Mel(**keys, scale="htk" if is_htk else "slaney", norm="area" if norm else "peak")
    assert factor == 3
    assert recognition.mel_bank(bank.T**2, rate, n_fft) is None


@pytest.mark.slow
def test_a_module_that_is_imported_during_a_trace_finds_the_functions_as_they_were():
    program = """
import librosa, numpy as np, tflite_mel
librosa.feature.tempo
def features(y):
    return librosa.beat.tempo(y=y[:8000], sr=4000, hop_length=256, ac_size=2)
tflite_mel.Spec.from_function(features, sample_rate=4000)
assert features(np.random.default_rng(0).normal(size=8000)).shape == (1,)
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], check=True)
