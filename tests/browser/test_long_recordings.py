"""The page, with recordings that are longer than one call of their model covers."""

import numpy as np
import pytest
import soundfile
import tensorflow as tf

from android_demo.host.clip_fixtures import without_clip_keys
from android_demo.host.parity_fixtures import YAMNET, staged
from tests.browser.visiting import (
    assert_saved_as_extracted,
    brightness,
    download,
    drop,
    saved,
    scores,
    show,
    wait_for,
    wav,
)
from tests.support import converted_by_tensorflow, model, voice
from tflite_mel import Extractor, signals
from tflite_mel.converters import convert, join

pytestmark = pytest.mark.devices

PER_CLIP = YAMNET.replace({"per_clip": {}})


def burst(seconds, start, stop, rate=16000):
    """Noise that is loud only between those times."""
    time = np.arange(round(seconds * rate)) / rate
    gain = np.where((start <= time) & (time < stop), 0.2, 1e-4)
    return (gain * np.random.default_rng(0).standard_normal(len(time))).astype(np.float32)


@pytest.mark.parametrize(
    ("spec", "options", "seconds"),
    [
        ("yamnet", {"seconds": 1}, 0.7),
        ("yamnet", {"seconds": 1, "input_rate": 48000, "channels": 2}, 3.2),
        ("yamnet-input", {}, 3),
        ("yamnet-input", {"stream": 7680}, 3),
        ("birdnet", {}, 2),
        ("birdnet", {}, 7),
        ("musicnn", {"seconds": 4}, 9),
        ("whisper-input", {}, 33),
    ],
    ids=str,
)
def test_all_the_audio_is_saved_with_the_features_that_extract_gives(page, tmp_path, spec, options, seconds):
    own = model(spec, **options)
    rate = own.input_format.rate
    audio = signals.speech_like(rate, round(seconds * rate)).astype(np.float32)
    show(page, "voice.wav", wav(audio, rate), own=own)
    np.testing.assert_array_equal(saved(page, tmp_path)[1], audio)
    assert_saved_as_extracted(own, tmp_path)


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        (YAMNET, {"seconds": 1}),
        (PER_CLIP, {}),
        ("yamnet-input", {}),
        ("yamnet-input", {"stream": 7680}),
        ("musicnn", {"seconds": 4}),
        ("whisper-input", {}),
        (staged({"resize": {"frames": 200}}), {}),
        (staged({"frame_range": {"start": 100, "stop": 300}}), {}),
    ],
    ids=["fixed", "whole", "patches", "stream-of-patches", "tail", "padded", "resized", "range"],
)
def test_a_sound_is_drawn_at_its_time(page, spec, options):
    show(page, "burst.wav", wav(burst(6.5, 5.2, 5.6), 16000), own=convert(spec, **options))
    columns = brightness(page)
    loud = np.flatnonzero(columns > columns.max() / 2) * 6.5 / len(columns)
    np.testing.assert_allclose([loud.min(), loud.max()], [5.2, 5.6], atol=0.08)


@pytest.mark.parametrize(
    ("spec", "options"), [(YAMNET, {"seconds": 1}), (YAMNET.replace({"waveform.samples": 16000}), {})]
)
def test_scores_come_from_every_clip(page, spec, options):
    loudness = converted_by_tensorflow(lambda x: tf.sigmoid(tf.reduce_max(x[..., :2], 1)), [(1, 98, 64)])
    own, audio = join(convert(spec, **options), loudness), burst(3.3, 3.1, 3.3)
    show(page, "burst.wav", wav(audio, 16000), own=own)
    expected = Extractor(own).clips(audio)
    assert expected[:-1].max() < 0.1 < 0.5 < expected[-1].min()
    np.testing.assert_allclose(scores(page), expected[-1], atol=0.006)


def test_a_clip_that_may_not_be_padded_ends_with_the_recording(page, tmp_path):
    own, audio = convert(PER_CLIP, seconds=1), burst(2.5, 2.3, 2.5)
    show(page, "burst.wav", wav(audio, 16000), own=own)
    columns = brightness(page)
    assert 2.3 < columns.argmax() * 2.5 / len(columns) < 2.5
    assert page.is_disabled("#save-features")
    assert len(soundfile.read(download(page, "#save-audio", tmp_path))[0]) == len(audio)
    wait_for(page, "#features .model", "To save features, convert with no length")
    show(page, "again.wav", wav(audio, 16000), own=convert(PER_CLIP))
    assert page.is_enabled("#save-features")


def test_a_file_that_does_not_tell_its_step_refuses_only_a_long_recording(page):
    own = model("musicnn", seconds=4)
    drop(page, {"older.tflite": without_clip_keys(own), "short.wav": wav(voice(48000 - 200), 16000)})
    wait_for(page, "#status", "short.wav, ")
    drop(page, {"long.wav": (long := wav(voice(64000), 16000))})
    wait_for(page, "#error", "Convert it again")
    drop(page, {"newer.tflite": own.content, "long.wav": long})
    wait_for(page, "#status", "long.wav, ")
