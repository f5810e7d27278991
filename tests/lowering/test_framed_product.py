"""Frames times a folded matrix, on rows of one hop, against NumPy's FFT."""

import random

import numpy as np
import pytest

from tests.support import assert_same_in_range, streamed, voice
from tflite_mel import Extractor, Spec
from tflite_mel.converters import convert

RATE = 16000


def lowest_bins(length, hop, bins, **edges):
    stages = [{"frames": {"length": length, "hop": hop, **edges}}, {"window": {"kind": "hann"}}]
    stages += [{"fourier_parts": {"n_fft": length, "parts": "real"}}, {"bands": {"start": bins[0], "stop": bins[1]}}]
    return Spec(sample_rate=RATE, stages=stages)


def by_numpy(audio, length, hop, bins):
    frames = np.lib.stride_tricks.sliding_window_view(audio.astype(float), length)[::hop]
    return np.fft.rfft(frames * np.hanning(length + 1)[:-1]).real[:, slice(*bins)]


@pytest.mark.parametrize("seed", range(12))
def test_any_hop_edges_and_bins(seed):
    pick = random.Random(seed)
    hop = pick.randrange(64, 330)
    length = pick.randrange(2, 9) * hop + pick.choice([0, 1, hop - 1, pick.randrange(hop)])
    bins, mode = pick.choice([(0, 60), (0, 5), (40, 64)]), [None, "zeros", "reflect"][seed % 3]
    spec = lowest_bins(length, hop, bins, **({"padding": [70, 30], "pad_mode": mode} if mode else {}))
    any_length, stream = Extractor(convert(spec)), Extractor(convert(spec, stream=2 * hop)).stream()
    for samples in (length, length + hop - 1, length + hop, 9001):
        audio = voice(samples, seed)
        padded = np.pad(audio, (70, 30), mode.replace("zeros", "constant")) if mode else audio
        expected = by_numpy(padded, length, hop, bins)
        assert_same_in_range(any_length(audio), expected)
        assert_same_in_range(streamed(stream, audio, pick, 0), expected)
    pair = Extractor(convert(spec, samples=samples, batch=2)).batch(np.stack([audio[::-1], audio]))
    assert_same_in_range(pair[1], expected)


def test_a_narrow_range_of_frequencies_takes_fewer_weights_and_leaks_nothing_past_a_frame():
    model, click = convert(lowest_bins(2048, 278, (0, 96))), np.zeros(4000, np.float32)
    assert len(model.content) < 0.5 * 4 * 2048 * 96
    click[2048] = 1
    first, second = Extractor(model)(click)[:2]
    assert not first.any()
    np.testing.assert_allclose(second, by_numpy(click, 2048, 278, (0, 96))[1], atol=1e-6)
