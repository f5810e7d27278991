"""A model that takes its sample rate as an input gives the original's scores at whatever rate the caller passes."""

import os
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tests.foreign.models import classified, converted
from tests.foreign.test_replace import SAMPLES, assert_gives_the_same, run
from tests.support import assert_same_in_range, voice
from tflite_mel import MelError, load_audio
from tflite_mel.converters import replace
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.sessions import open_session

#: Under 7,938 Hz, the op's highest frequency lies past its last bin.
RATES = (4000, 7937, 7938, 8000, 10240, 10241, 11025, 16000, 32000, 44100, 96000)


def with_mfcc(audio, rate):
    spectrum = tf.raw_ops.AudioSpectrogram(input=audio, window_size=200, stride=80, magnitude_squared=True)
    return {"scores": tf.raw_ops.Mfcc(spectrogram=spectrum, sample_rate=tf.cast(rate, tf.int32))}


def with_its_own_bank(audio, rate):
    bank = tf.signal.linear_to_mel_weight_matrix(20, 129, rate, 100, 1900)
    return {"scores": classified(tf.math.log(tf.abs(tf.signal.stft(tf.transpose(audio), 200, 80)) @ bank + 0.001))}


@pytest.mark.parametrize(
    ("function", "samples", "dtype"),
    [
        (with_mfcc, SAMPLES, "int32"),
        pytest.param(with_mfcc, None, "int64", marks=pytest.mark.slow),
        pytest.param(with_its_own_bank, SAMPLES, "float32", marks=pytest.mark.slow),
    ],
)
def test_every_rate_is_honoured(function, samples, dtype):
    old = converted(function, [([samples, 1], tf.float32, "audio"), ([], dtype, "rate")], allow_custom_ops=True)
    with pytest.raises(MelError, match=r"takes its rate as an input.*--sample-rate"):
        replace(old)
    result = replace(old, sample_rate=11025)
    assert (result.spec.sample_rate, result.spec.mel.fmin) == (11025, 20 if function is with_mfcc else 100)
    assert not {"CUSTOM", "RFFT2D"} & {op.name for op in flatbuffer.operators(result.content)}
    for rate in RATES:
        assert_gives_the_same(result.content, old, audio=voice(samples or rate)[:, None], rate=np.array(rate, dtype))


@pytest.mark.slow
def test_every_rate_is_honoured_where_the_original_cannot_be_run():
    flex = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    old = converted(with_mfcc, [([SAMPLES, 1], tf.float32, "audio"), ([], tf.int32, "rate")], supported_ops=flex)
    new = replace(old, sample_rate=44100).content
    for inputs in ({"audio": voice(SAMPLES)[:, None], "rate": np.int32(rate)} for rate in (8000, 16000, 44100)):
        assert_same_in_range(run(new, **inputs)["scores"], with_mfcc(**inputs)["scores"].numpy())


@pytest.mark.devices
def test_speech_commands_hears_yes_at_16_khz_whatever_rate_it_was_replaced_for():
    old = Path(os.environ["TFLITE_MEL_MODELS"], "speech_commands.tflite").read_bytes()
    new = replace(old, sample_rate=44100).content
    clip = load_audio(Path(os.environ["TFLITE_MEL_WORDS"], "yes.wav"), 16000)[:, None]
    for runtime in ("litert", "micro"):
        scores = {rate: open_session(new, runtime).run([clip, np.int32([rate])])[0] for rate in (8000, 16000, 44100)}
        assert scores[16000].argmax() == 2
        for rate, got in scores.items():
            [expected] = open_session(old, waits_for_shapes=True).run([clip, np.int32([rate])])
            np.testing.assert_allclose(got, expected, atol=1e-3)
