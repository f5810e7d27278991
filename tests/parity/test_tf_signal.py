import math
import random

import numpy as np
import pytest
import tensorflow as tf

from tests.oracles import assert_preset_matches, fitted
from tests.support import (
    LN_MAGNITUDE,
    ROOT,
    assert_same_in_range,
    assert_same_levels,
    assert_same_linear,
    model,
    recordings,
    voice,
)
from tflite_mel import Extractor, Spec
from tflite_mel.converters import convert


def mel(audio, frames, bank, power=1):
    spectrum = tf.abs(tf.signal.stft(audio.astype(np.float64), *frames)) ** power
    bands, *rest = bank
    return (spectrum @ tf.signal.linear_to_mel_weight_matrix(bands, spectrum.shape[1], *rest, dtype=tf.float64)).numpy()


@pytest.mark.parametrize(
    ("name", "frames", "bank", "offset"),
    [
        ("yamnet", (400, 160, 512), (64, 16000, 125, 7500), 0.001),
        ("vggish", (400, 160, 512), (64, 16000, 125, 7500), 0.01),
        ("onsets-frames-tflite", (2048, 512, 2048), (229, 16000, 30, 8000), 0.001),
    ],
)
def test_preset(name, frames, bank, offset):
    for audio in recordings().values():
        assert_same_levels(Extractor(model(name))(audio), np.log(mel(audio, frames, bank) + offset), LN_MAGNITUDE)


def test_mlperf_kws_preset():
    for audio in recordings().values():
        logs = np.log(mel(audio.astype(np.float64) / audio.max(), (480, 320, 512), (40, 16000, 20, 4000)) + 1e-6)
        expected = tf.signal.mfccs_from_log_mel_spectrograms(logs).numpy()[:, :10]
        assert_same_in_range(Extractor(model("mlperf-kws"))(audio), expected)


def test_yamnet_input_preset():
    def oracle(audio):
        padded = fitted(audio, 15600 + 7680 * math.ceil(max(0, len(audio) - 15600) / 7680))
        return tf.signal.frame(np.log(mel(padded, (400, 160, 512), (64, 16000, 125, 7500)) + 0.001), 96, 48, axis=0)

    lengths = [1, 399, 15600, 15601, 23280, 23281]
    assert_preset_matches("yamnet-input", oracle, lengths=lengths, db_per_unit=LN_MAGNITUDE)


def test_vggish_input_preset():
    def oracle(audio):
        return tf.signal.frame(np.log(mel(audio, (400, 160, 512), (64, 16000, 125, 7500)) + 0.01), 96, 96, axis=0)

    assert_preset_matches("vggish-input", oracle, lengths=[15600, 30959, 30960], db_per_unit=LN_MAGNITUDE)


@pytest.mark.parametrize("seed", range(20))
def test_random_arguments(seed):
    pick = random.Random(seed)
    length, power = pick.randint(50, 700), pick.choice([1, 2])
    frames = {
        "frame_length": length,
        "frame_step": pick.randint(20, 400),
        "fft_length": pick.choice([None, length, length + 45]),
        "window_fn": pick.choice([tf.signal.hann_window, tf.signal.hamming_window, tf.signal.kaiser_window, None]),
        "pad_end": pick.random() < 0.5,
    }
    bank = {"num_mel_bins": pick.randint(4, 64), "sample_rate": 16000, "lower_edge_hertz": pick.choice([0, 80])}
    bank["upper_edge_hertz"] = pick.choice([4000, 8000])
    audio = voice(pick.randint(length, 9000), seed)
    got = Extractor(convert(Spec.from_tf_signal(**frames, **bank, power=power, name=None, dtype=tf.float32)))(audio)
    assert_same_linear(got, mel(audio, frames.values(), bank.values(), power), power)


def test_patches_as_yamnet_makes_them():
    spec = model("yamnet").spec.replace({"patches": {"frames": 96, "hop": 48}, "output.channel_axis": True})
    audio = voice(50000)
    expected = tf.signal.frame(np.log(mel(audio, (400, 160, 512), (64, 16000, 125, 7500)) + 0.001), 96, 48, axis=0)
    assert_same_levels(Extractor(model(spec))(audio), expected.numpy()[..., None], LN_MAGNITUDE)


@pytest.mark.parametrize("samples", [20000, 40000])
def test_decibels_before_the_mel_matrix(samples):
    audio = voice(samples)
    clip = fitted(audio, 32000).astype(np.float64)
    level = 20 * np.log10(np.maximum(abs(tf.signal.stft(clip, 1024, 256, pad_end=True).numpy()), 1e-5)) - 50
    expected = (
        np.clip((level + 100) / 100, 0, 1) @ tf.signal.linear_to_mel_weight_matrix(80, 513, 16000, 125, 7600).numpy()
    )
    assert_same_in_range(Extractor(model(ROOT / "examples/db-before-mel.yaml"))(audio), expected)


def test_raw_frames():
    frames, audio = {"length": 160, "hop": 160, "padding": "end"}, voice(1000)
    spec = Spec(sample_rate=16000, stages=[{"frames": frames}, {"window": {"kind": "rectangular"}}])
    np.testing.assert_array_equal(Extractor(model(spec))(audio), tf.signal.frame(audio, 160, 160, pad_end=True))
