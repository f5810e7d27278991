"""Seeded front ends that librosa, tf.signal and kaldi-native-fbank compute. None of them runs our code."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import librosa
import numpy as np
import tensorflow as tf

from tests.kaldi import kaldi
from tflite_mel.converters.verification import scoring
from tflite_mel.reference.driver import reference_features


@dataclass(frozen=True)
class FrontEnd:
    library: str
    sample_rate: int
    options: dict
    compute: Callable

    def __call__(self, audio):
        features = self.compute(audio, self.sample_rate, **self.options["library"])
        return features * np.float32(self.options["scale"]) + np.float32(self.options["shift"])


def random_front_end(seed):
    rng = random.Random(seed)
    library, draw, compute = LIBRARIES[seed % len(LIBRARIES)]
    rate = rng.choice([8000, 16000, 16000, 16000, 22050, 24000, 32000, 44100])
    options = draw(rng, rate)
    scale, shift = 1, 0
    if options.get("compression", "log") and rng.random() < 0.3:
        scale, shift = rng.choice([(0.25, 1), (0.1, 2), (1 / rng.uniform(2, 30), rng.uniform(-3, 3))])
    return FrontEnd(library, rate, {"library": options, "scale": scale, "shift": shift}, compute)


def gives_the_same(spec, front_end, audio):
    """On the terms for float32: 0.01 dB within 80 dB, or 0.1% of the range."""
    ours, theirs = reference_features(audio, spec), front_end(audio)
    if ours.shape != theirs.shape:
        return False
    errors = scoring.compare(theirs, ours, spec, clip=audio, within_db=80)
    return errors.values[errors.scored].max() <= (0.01 if scoring.unit_of(spec) == "dB" else 0.1)


def _sizes(rng, rate):
    """The window, the hop and n_fft: usual values, and ones that no list would hold."""
    usual = rate * rng.choice([20, 25, 25, 30, 32, 40, 64]) // 1000
    length = rng.choice([usual, usual, 1 << (usual - 1).bit_length(), rng.randint(rate // 60, rate // 15)])
    hop = rng.choice([rate // 100, length // 4, length // 2, rng.randint(length // 5, length)])
    enclosing = 1 << (length - 1).bit_length()
    return length, hop, rng.choice([enclosing] * 4 + [length] * 2 + [2 * enclosing, rng.randint(length, 2 * length)])


def _bands(rng, rate):
    count = rng.choice([20, 23, 32, 40, 40, 64, 64, 80, 80, 96, 128, rng.randint(16, 128)])
    low = rng.choice([0, 0, 20, 20, 50, 125, rng.randint(1, 300), round(rng.uniform(20, 100), 1)])
    high = rng.choice([rate / 2] * 3 + [rate / 2 - 400, rate / 4, rng.randint(rate // 4, rate // 2)])
    return count, low, high


def _draw_librosa(rng, rate):
    (length, hop, n_fft), (count, low, high) = _sizes(rng, rate), _bands(rng, rate)
    windows = ["hann"] * 5 + ["hamming", "hamming", "blackman", "blackmanharris", "boxcar", "bartlett", ("kaiser", 8.5)]
    compression = rng.choice(["db", "db", "db", "offset", "offset", "floor", None])
    return {
        "n_fft": n_fft,
        "win_length": length,
        "hop_length": hop,
        "window": rng.choice(windows),
        "center": rng.random() < 0.7,
        "pad_mode": rng.choice(["constant", "reflect"]),
        "power": rng.choice([1, 2, 2]),
        "n_mels": count,
        "fmin": low,
        "fmax": high,
        "htk": rng.random() < 0.4,
        "norm": rng.choice(["slaney", "slaney", None]),
        "gain": rng.choice([1, 1, 1, 1, 32768]),
        "preemphasis": rng.choice([0, 0, 0, 0.97, round(rng.uniform(0.8, 0.99), 2)]),
        "compression": compression,
        "knee": rng.choice([1e-10, 1e-6, 1e-5, 1e-3, 1e-2]),
        "decibels": {"ref": rng.choice([1.0, np.max]), "top_db": rng.choice([80, 80, 60, 100, None])},
        "mfcc": compression and rng.random() < 0.3 and {"n_mfcc": min(count, rng.choice([13, 20, 40]))},
        "lifter": rng.choice([0, 0, 22]),
    }


def _librosa(audio, rate, *, gain, preemphasis, compression, knee, decibels, mfcc, lifter, **options):
    audio = np.append(audio[:1], audio[1:] - np.float32(preemphasis) * audio[:-1]) * np.float32(gain)
    x = librosa.feature.melspectrogram(y=audio, sr=rate, **options)
    if compression == "db":
        x = (librosa.power_to_db if options["power"] == 2 else librosa.amplitude_to_db)(x, **decibels)
    elif compression:
        x = np.log(x + np.float32(knee)) if compression == "offset" else np.log10(np.maximum(x, np.float32(knee)))
    return librosa.feature.mfcc(S=x, lifter=lifter, **mfcc) if mfcc else x


def _draw_tf_signal(rng, rate):
    (length, hop, n_fft), bands = _sizes(rng, rate), _bands(rng, rate)
    return {
        "frame_length": length,
        "frame_step": hop,
        "fft_length": n_fft,
        "window": rng.choice(["hann_window"] * 3 + ["hamming_window"]),
        "pad_end": rng.random() < 0.4,
        "power": rng.choice([1, 2]),
        "bands": bands,
        "offset": rng.choice([1e-6, 1e-6, 1e-3, 1e-2, 1e-12, 3e-4, 1.0]),
        "mfcc": rng.random() < 0.3 and rng.choice([10, 13, 16]),
    }


def _tf_signal(audio, rate, *, window, power, bands, offset, mfcc, **options):
    spectrum = tf.abs(tf.signal.stft(audio, window_fn=getattr(tf.signal, window), **options)) ** power
    count, low, high = bands
    x = tf.math.log(
        spectrum @ tf.signal.linear_to_mel_weight_matrix(count, spectrum.shape[1], rate, low, high) + offset
    )
    return (tf.signal.mfccs_from_log_mel_spectrograms(x)[:, :mfcc] if mfcc else x).numpy()


def _draw_kaldi(rng, rate):
    count, low, high = _bands(rng, rate)
    options = {
        "frame_length": rng.choice([20, 25, 25, 25, 32, 50, rng.randint(17, 60)]),
        "frame_shift": rng.choice([10, 10, 10, 12.5, 20, rng.randint(5, 16)]),
        "preemphasis_coefficient": rng.choice([0.97, 0.97, 0, round(rng.uniform(0.8, 0.99), 2)]),
        "remove_dc_offset": rng.random() < 0.7,
        "window_type": rng.choice(["povey"] * 3 + ["hamming", "hanning", "blackman", "rectangular", "sine"]),
        "snip_edges": rng.random() < 0.6,
        "num_mel_bins": min(count, 80),
        "low_freq": low,
        "high_freq": high,
        "use_energy": rng.random() < 0.3,
    }
    try:
        _kaldi(np.zeros(rate, np.float32), rate, **options)
    except ValueError:
        # Kaldi refuses a band that falls between two bins.
        return _draw_kaldi(rng, rate)
    if rng.random() < 0.3:
        return {**options, "num_ceps": min(count, rng.choice([13, 20])), "cepstral_lifter": rng.choice([22, 22, 0, 30])}
    return {**options, "use_power": rng.random() < 0.8}


def _kaldi(audio, rate, **options):
    return kaldi(audio, sample_frequency=rate, **options).astype(np.float32)


LIBRARIES = [
    ("librosa", _draw_librosa, _librosa),
    ("tf.signal", _draw_tf_signal, _tf_signal),
    ("kaldi-native-fbank", _draw_kaldi, _kaldi),
]
