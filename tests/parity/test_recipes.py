"""Each Spec in examples/recipes against the Python that people write for it."""

import cv2
import librosa
import numpy as np
import pytest
import scipy.signal
import tensorflow as tf

from tests.support import ROOT, assert_same_in_range, model, recordings
from tflite_mel import Extractor, Spec

feature = librosa.feature


def under_the_peak(y, **sizes):
    return librosa.power_to_db(feature.melspectrogram(y=y, **sizes), ref=np.max)


def without_top_bin(y):
    decibels = librosa.amplitude_to_db(abs(librosa.stft(y, n_fft=512, hop_length=128)), ref=np.max)
    return 1 + librosa.util.fix_length(decibels[:256], size=128) / 40


def from_0_to_1(y):
    decibels = librosa.power_to_db(feature.melspectrogram(y=y, n_fft=4096, n_mels=256, fmax=8000))
    return (decibels - decibels.min()) / np.ptp(decibels)


def grey_picture(y):
    decibels = under_the_peak(librosa.util.fix_length(y, size=16000), sr=16000, n_fft=1024)
    return cv2.cvtColor(cv2.resize((decibels + 37.6) / 22.1, (224, 224)), cv2.COLOR_GRAY2RGB)


def pooled(y):
    y = librosa.util.fix_length(y, size=16000)
    y = (y - y.mean()) / abs(y - y.mean()).max()
    power = tf.raw_ops.AudioSpectrogram(input=y[:, None], window_size=320, stride=160, magnitude_squared=True)
    return np.log10(tf.nn.avg_pool1d(power[0, :, :, None], 6, 6, "SAME").numpy() + 1e-6)


def with_deltas(y):
    cepstra = feature.mfcc(y=y, n_mfcc=40)[1:]
    return np.dstack([cepstra, *(feature.delta(cepstra, order=order) for order in (1, 2))])


def means(y):
    spectrum = abs(librosa.stft(y))
    chroma = feature.chroma_stft(S=spectrum, tuning=0)
    rows = [feature.mfcc(y=y, n_mfcc=40), chroma, feature.melspectrogram(y=y), feature.spectral_contrast(y=y)]
    rows += [feature.tonnetz(chroma=chroma), feature.spectral_centroid(y=y), feature.rms(y=y)]
    return np.vstack([*rows, feature.zero_crossing_rate(y)]).mean(1)


RECIPES = {
    "mean-mfcc": lambda y: feature.mfcc(y=y, n_mfcc=40).mean(1),
    "fixed-frames": lambda y: np.atleast_3d(librosa.util.fix_length(under_the_peak(y, fmax=8000), size=216)),
    "stft-without-top-bin": without_top_bin,
    "clip-min-max": from_0_to_1,
    "picture": grey_picture,
    "pooled-bins": pooled,
    "plain-stft": lambda y: np.atleast_3d(abs(tf.signal.stft(y, 255, 128))),
    "scipy-stft": lambda y: abs(scipy.signal.stft(y, nperseg=255, noverlap=124, nfft=256)[2]),
    "deltas-as-channels": with_deltas,
    "vector-of-means": means,
}


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("examples/recipes/*.yaml")))
def test_it_needs_no_host_code(name):
    spec = Spec.load(ROOT / f"examples/recipes/{name}.yaml")
    extractor = Extractor(model(spec))
    for number, recording in enumerate(recordings(spec.sample_rate).values()):
        clip = recording[: 9001 + 16000 * number]
        assert_same_in_range(extractor(clip), RECIPES[name](clip))
