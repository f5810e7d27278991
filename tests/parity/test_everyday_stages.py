"""Each general stage against the library that people use for it, through the converted file."""

import cv2
import librosa
import numpy as np
import pytest
import scipy.ndimage
import scipy.stats
import speechpy
import tensorflow as tf

from tests.support import assert_same_in_range, recordings
from tflite_mel import Extractor, Spec
from tflite_mel.converters import convert

FRAMES = [{"frames": {"length": 512, "hop": 160, "padding": "center"}}]
MAGNITUDE = [*FRAMES, "window", {"fourier": {"n_fft": 512, "power": 1}}]
LOG_MEL = [*MAGNITUDE, {"mel": {"bands": 20}}, {"log": {"offset": 1e-3}}]
SIZES = {"sr": 16000, "n_fft": 512, "hop_length": 160}
WEIGHTS = np.random.default_rng(0).standard_normal((20, 7))
feature = librosa.feature


def clips():
    return [
        recordings()["speech-1"][16000:40000],
        recordings()["speech-2"][16000:18011],
        [*recordings().values()][-1][:9000],
    ]


def features(stages):
    return map(Extractor(convert(Spec(sample_rate=16000, stages=stages))), clips())


def stft(y, **more):
    return librosa.stft(y.astype(float), n_fft=512, hop_length=160, **more).T


def log_mel(y):
    return np.log(feature.melspectrogram(y=y.astype(float), n_mels=20, power=1, **SIZES).T + 1e-3)


def pooled(x, kind, size, stride, padding):
    return tf.nn.pool(x[:, :, None].astype(np.float32), [size], kind, [stride], padding).numpy()[:, :, 0]


def truncated_mean(x, before, after):
    return x - [x[max(0, t - before) : t + after + 1].mean(0) for t in range(len(x))]


AFTER_LOG_MEL = [
    (
        {"summary": {"statistics": ["std", "min", "max", "mean"], "ddof": 1}},
        lambda x: np.hstack([x.std(0, ddof=1), x.min(0), x.max(0), x.mean(0)])[None],
    ),
    (
        {"summary": {"statistics": ["std", "min", "mean"], "ddof": 1, "per_band": False}},
        lambda x: np.array([[x.std(ddof=1), x.min(), x.mean()]]),
    ),
    ({"branches": {"paths": [[], ["mean"]], "join": "difference"}}, lambda x: x - x.mean(0)),
    ({"branches": {"paths": [[], ["pool"]], "join": "quotient"}}, lambda x: x / x.mean(1, keepdims=True)),
    ({"branches": {"paths": [["mean"], []], "join": "maximum"}}, lambda x: np.maximum(x, x.mean(0))),
    ({"branches": {"paths": [[], ["mean"]], "join": "minimum"}}, lambda x: np.minimum(x, x.mean(0))),
    ({"limit": {"most": 30}}, lambda x: x[:30]),
    ({"pad": {"before": 4, "after": -3, "pad_mode": "symmetric"}}, lambda x: np.vstack([x[3::-1], x[:-3]])),
    ("exp", np.exp),
    ({"stretch": {"low": -1}}, lambda x: cv2.normalize(x, None, -1, 1, cv2.NORM_MINMAX)),
    ({"stretch": {"per_band": True}}, lambda x: (x - x.min(0)) / np.ptp(x, 0)),
    ({"per_frame": {}}, lambda x: librosa.util.normalize(x, axis=1)),
    ({"per_frame": {"norm": "l1"}}, lambda x: librosa.util.normalize(x, norm=1, axis=1)),
    ({"per_frame": {"norm": "l2"}}, lambda x: librosa.util.normalize(x, norm=2, axis=1)),
    ({"per_frame": {"norm": "standard"}}, lambda x: scipy.stats.zscore(x, 1)),
    (
        {"sliding_norm": {"frames": 31, "edges": "reflect"}},
        lambda x: x - scipy.ndimage.uniform_filter1d(x, 31, 0, mode="mirror"),
    ),
    (
        {"sliding_norm": {"frames": 10, "edges": "edge"}},
        lambda x: x - scipy.ndimage.uniform_filter1d(x, 10, 0, mode="nearest"),
    ),
    ({"sliding_norm": {"frames": 30, "edges": "shorten"}}, lambda x: truncated_mean(x, 15, 14)),
    ({"sliding_norm": {"frames": 30, "edges": "shorten", "centred": False}}, lambda x: truncated_mean(x, 29, 0)),
    (
        {"stack": {"frames": 3, "before": 2, "pad_mode": "zeros"}},
        lambda x: np.hstack(np.split(feature.stack_memory(x.T, n_steps=3).T, 3, 1)[::-1]),
    ),
    ({"stack": {"frames": 4, "hop": 3}}, lambda x: tf.signal.frame(x, 4, 3, axis=0).numpy().reshape(-1, 80)),
    ({"multiple": {"of": 16, "pad_mode": "edge"}}, lambda x: np.pad(x, [(0, -len(x) % 16), (0, 0)], "edge")),
    (
        {"multiple": {"of": 10, "least": 33}},
        lambda x: librosa.util.fix_length(x, size=max(33, len(x) + (33 - len(x)) % 10), axis=0),
    ),
    ({"frame_range": {"start": 3, "stop": 11}}, lambda x: x[3:11]),
    ({"frame_range": {"start": 1, "stop": -4}}, lambda x: x[1:-4]),
    ({"resize": {"frames": 64, "bands": 33}}, lambda x: cv2.resize(x, (33, 64))),
    ({"resize": {"frames": 5, "bands": 8}}, lambda x: tf.image.resize(x[:, :, None], (5, 8)).numpy()[:, :, 0]),
    ({"bands": {"start": -2, "stop": 3, "step": -2}}, lambda x: x[:, -2:3:-2]),
    ({"pool": {"size": 6, "padding": "same"}}, lambda x: pooled(x, "AVG", 6, 6, "SAME")),
    (
        {"pool": {"size": 5, "stride": 2, "function": "max", "padding": "same"}},
        lambda x: pooled(x, "MAX", 5, 2, "SAME"),
    ),
    ({"pool": {"size": 3, "function": "sum"}}, lambda x: 3 * pooled(x, "AVG", 3, 3, "VALID")),
    ({"matrix": {"values": WEIGHTS}}, lambda x: x @ WEIGHTS),
    ({"power": {"exponent": 3}}, lambda x: x**3),
    ({"scale": {"factor": np.arange(20), "shift": 2}}, lambda x: x * np.arange(20) + 2),
    ({"clip": {"min": -6, "max": -3}}, lambda x: x.clip(-6, -3)),
    ("abs", abs),
    ({"output": {"channels": 4, "channels_first": True, "bands_first": True}}, lambda x: x.T.reshape(4, 5, -1)),
    ({"output": {"bands_first": True, "flatten": True, "new_axes": [-1]}}, lambda x: x.T.reshape(-1, 1)),
    ({"output": {"new_axes": [0, 2]}}, lambda x: x[None, :, None]),
]


@pytest.mark.parametrize(("stage", "oracle"), AFTER_LOG_MEL, ids=lambda x: "" if callable(x) else str(x)[:60])
def test_after_a_log_mel(stage, oracle):
    for got, clip in zip(features([*LOG_MEL, stage]), clips(), strict=True):
        assert_same_in_range(got, oracle(log_mel(clip)))


def test_sliding_mean_and_variance_as_speechpy(monkeypatch):
    monkeypatch.setattr(np.lib, "pad", np.pad, raising=False)
    stage = {"sliding_norm": {"frames": 101, "divide": True, "epsilon": 2**-30}}
    for got, clip in zip(features([*LOG_MEL, stage]), clips(), strict=True):
        assert_same_in_range(got, speechpy.processing.cmvnw(log_mel(clip), 101, variance_normalization=True))


def two_framings(y):
    return np.hstack([log_mel(y), feature.rms(y=y, frame_length=100, hop_length=160, pad_mode="reflect").T])


def repeated(y, samples):
    return librosa.util.fix_length(np.tile(y, max(1, samples // len(y))), size=samples)


OTHER_FRAMES = {"frames": {"length": 100, "hop": 160, "padding": "center", "pad_mode": "reflect"}}
FROM_SAMPLES = {
    "rms": ([*FRAMES, "rms"], lambda y: feature.rms(y=y, frame_length=512, hop_length=160).T),
    "zero crossings": (
        [{"frames": {**FRAMES[0]["frames"], "pad_mode": "edge"}}, "zero_crossings"],
        lambda y: feature.zero_crossing_rate(y, frame_length=512, hop_length=160).T,
    ),
    "centroid": ([*MAGNITUDE, "centroid"], lambda y: feature.spectral_centroid(y=y, **SIZES).T),
    "bandwidth": ([*MAGNITUDE, "bandwidth"], lambda y: feature.spectral_bandwidth(y=y, **SIZES).T),
    "flatness": (
        [*MAGNITUDE, {"power": {"exponent": 2}}, "flatness"],
        lambda y: feature.spectral_flatness(y=y, n_fft=512, hop_length=160).T,
    ),
    "contrast": (
        [*MAGNITUDE, {"contrast": {"octaves": 4, "fmin": 150, "quantile": 0.1}}],
        lambda y: feature.spectral_contrast(y=y, n_bands=4, fmin=150, quantile=0.1, **SIZES).T,
    ),
    "chroma": (
        [*MAGNITUDE, {"power": {"exponent": 2}}, {"chroma": {"bands": 36, "tuning": -0.3}}],
        lambda y: feature.chroma_stft(y=y, n_chroma=36, tuning=-0.3, **SIZES).T,
    ),
    "tonnetz": (
        [*MAGNITUDE, "chroma", "tonnetz"],
        lambda y: feature.tonnetz(chroma=feature.chroma_stft(S=abs(stft(y)).T, sr=16000, tuning=0)).T,
    ),
    "power": ([*LOG_MEL[:-1], {"power": {"exponent": 0.3}}], lambda y: (np.exp(log_mel(y)) - 1e-3) ** 0.3),
    "log1p": ([*MAGNITUDE, {"log1p": {"factor": 1e-6}}], lambda y: np.log1p(1e-6 * abs(stft(y)))),
    "real and imaginary parts": (
        [
            {"frames": {"length": 401, "span": 512, "hop": 160, "padding": "center"}},
            "window",
            {"fourier_parts": {"n_fft": 512}},
        ],
        lambda y: np.hstack([stft(y, win_length=401).real, stft(y, win_length=401).imag]),
    ),
    "mel bands of the real part": (
        [*FRAMES, "window", {"fourier_parts": {"n_fft": 512, "parts": "real"}}, {"mel": {"bands": 20}}],
        lambda y: stft(y).real @ librosa.filters.mel(sr=16000, n_fft=512, n_mels=20).T,
    ),
    "branches": ([{"branches": {"paths": [LOG_MEL, [OTHER_FRAMES, "rms"]]}}], two_framings),
    "a part of the clip": (
        [{"pad": {"before": -300}}, {"limit": {"most": 9001}}, *LOG_MEL],
        lambda y: log_mel(y[300:9301]),
    ),
    "samples over their deviation": (
        [{"branches": {"paths": [[], [{"summary": {"statistics": "std"}}]], "join": "quotient"}}, *LOG_MEL],
        lambda y: log_mel(y / y.std()),
    ),
    "samples cast to integers": (
        [{"waveform": {"gain": 64}}, {"round": {"toward": "zero"}}, *MAGNITUDE],
        lambda y: abs(stft((y * 64).astype(np.int16))),
    ),
    "samples rounded down": (
        [{"round": {"step": 1 / 64, "toward": "down"}}, *MAGNITUDE],
        lambda y: abs(stft(y * 64 // 1 / 64)),
    ),
    "mean removal": (
        [{"scale": {"shift": 0.1}}, {"waveform": {"normalize": "centre"}}, *LOG_MEL],
        lambda y: log_mel(y - y.mean()),
    ),
    "rms normalisation": (
        [{"waveform": {"normalize": "rms"}}, *MAGNITUDE],
        lambda y: abs(stft(y / np.mean(y**2) ** 0.5)),
    ),
    "min-max of samples": (
        [{"stretch": {"low": -1}}, *MAGNITUDE],
        lambda y: abs(stft(np.interp(y, [y.min(), y.max()], [-1, 1]))),
    ),
    "whole copies": (
        [{"waveform": {"samples": 20000, "repeat": "whole"}}, *LOG_MEL],
        lambda y: log_mel(repeated(y, 20000)),
    ),
    "copies that fill": (
        [{"waveform": {"samples": 20000, "repeat": "fill"}}, *LOG_MEL],
        lambda y: log_mel(np.resize(y, 20000)),
    ),
    "a multiple of samples": (
        [{"multiple": {"of": 1000}}, *LOG_MEL],
        lambda y: log_mel(np.pad(y, (0, -len(y) % 1000))),
    ),
    "a circular start": (
        [{"waveform": {"preemphasis": 0.9, "preemphasis_start": "last_sample"}}, *LOG_MEL],
        lambda y: log_mel(speechpy.processing.preemphasis(y.astype(float), cof=0.9)),
    ),
}


@pytest.mark.parametrize("name", FROM_SAMPLES)
def test_from_samples(name):
    stages, oracle = FROM_SAMPLES[name]
    for got, clip in zip(features(stages), clips(), strict=True):
        assert_same_in_range(got, oracle(clip))


@pytest.mark.parametrize(
    ("stages", "oracle", "step"),
    [
        (
            [*MAGNITUDE, {"rolloff": {"share": 0.9}}],
            lambda y: feature.spectral_rolloff(y=y, roll_percent=0.9, **SIZES).T,
            31.25,
        ),
        ([*LOG_MEL, {"round": {"step": 0.125}}], lambda y: np.round(log_mel(y) * 8) / 8, 0.125),
    ],
    ids=["rolloff", "round"],
)
def test_a_result_that_jumps_is_equal_but_for_a_rare_step(stages, oracle, step):
    errors = np.concatenate([abs(got - oracle(clip)) for got, clip in zip(features(stages), clips(), strict=True)])
    assert errors.max() <= step
    assert np.mean(errors > 0) <= 0.01


def test_a_tie_rounds_to_even():
    spec = Spec(sample_rate=16000, stages=[{"frames": {"length": 8, "hop": 8}}, {"round": {"step": 0.125}}])
    ties = np.arange(-7, 9, 2, dtype=np.float32) / 16
    for runtime in (None, "c"):
        np.testing.assert_array_equal(Extractor(convert(spec), runtime=runtime)(ties)[0], np.round(ties * 8) / 8)
