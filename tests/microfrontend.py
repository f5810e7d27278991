"""The microfrontend's three oracles, and the sounds and settings that it is tried on."""

import os
import random
from pathlib import Path

import numpy as np

from tests.support import recordings, voice
from tflite_mel import MelError, Spec
from tflite_mel.filters.microfrontend import window


def pcm(audio):
    return np.clip(audio * 32768, -32768, 32767).astype(np.int16)


def floats(samples):
    return samples.astype(np.float32) / 32768


def int8_codes(features):
    """micro_speech's, of float features."""
    return np.minimum((256 * np.rint(features * 25.6).astype(int) + 333) // 666 - 128, 127)


def hard_sounds(length=480, hop=160):
    """One clip of int16, with a few frames of each sound that takes a path of its own through the integers."""
    rng, time = np.random.default_rng(length), np.arange(3 * length)
    clicks = rng.integers(-300, 300, 8 * length)
    clicks[length // 2 :: hop] = -32768
    # The inverse of the window leaves a square wave at full height, which overflows the FFT.
    flat = np.minimum(255.4 * 4096 / np.maximum(window(length, "float64"), 1), 32767)
    squares = [flat * np.sign(np.sin(turns * time[:length] + 0.3)) for turns in np.pi * np.array([17, 33, 47, 24]) / 64]
    parts = [
        np.pad(clicks, (0, -len(clicks) % hop)),
        *(np.pad(square, (0, -length % hop)) for square in squares),
        np.zeros(3 * length),
        np.full(3 * length, -32768),
        np.full(3 * length, 32767),
        rng.choice([-32768, 32767], 3 * length),
        *(np.clip(gain * np.sin(time * step), -32768, 32767) for gain in (32768, 9e4) for step in (0.011, 0.05, 1.3)),
        *(rng.integers(-size, size + 1, 3 * length) for size in (1, 7, 900)),
    ]
    return np.concatenate([*parts, pcm(voice(12 * length))]).astype(np.int16)


def clips(seconds=3):
    """int16: the hard sounds, and the start of each recording."""
    return [hard_sounds(), hard_sounds(hop=320), *(pcm(x[: seconds * 16000]) for x in recordings().values())]


def random_spec(seed):
    """With whole milliseconds, which is all that TensorFlow's op takes."""
    pick = random.Random(seed)
    while True:
        rate = pick.choice([8000, 16000, 16000, 32000])
        size = [30, 2, 16, 64, 7, 128, 25, 4][seed % 8]
        keys = {
            "length": size * rate // 1000,
            "hop": pick.randint(-(-size // 4), size) * rate // 1000,
            "bands": pick.choice([1, 3, 10, 32, 41]),
            "fmin": pick.choice([0, 20, 125, pick.uniform(0, 900)]),
            "fmax": pick.uniform(0.3, 0.499) * rate,
            "smoothing_bits": pick.choice([10, 12, pick.randint(0, 12)]),
            "even_smoothing": pick.choice([0, 0.025, pick.random()]),
            "odd_smoothing": pick.choice([1, 0.06, pick.random()]),
            "min_signal_remaining": pick.choice([0, 1, 0.05, pick.random()]),
            "pcan": seed % 5 != 4,
            "pcan_strength": pick.choice([0.95, 1, pick.random()]),
            "pcan_offset": pick.choice([80, 0, pick.uniform(0, 200)]),
            "gain_bits": pick.choice([21, pick.randint(10, 31)]),
            "log": seed % 3 != 2,
            "scale_shift": pick.choice([6, 11, pick.randint(0, 11)]),
            "raw": True,
        }
        try:
            return Spec(sample_rate=rate, stages=[{"microfrontend": keys}])
        except MelError:
            continue


def by_pymicro_features(samples):
    from pymicro_features import MicroFrontend

    front_end = MicroFrontend()
    hops = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    return np.array([frame for hop in hops if (frame := front_end.process_samples(hop.tobytes()).features)], np.float32)


def by_tensorflow(samples, spec):
    import tensorflow as tf
    from tensorflow.lite.experimental.microfrontend.python.ops.audio_microfrontend_op import audio_microfrontend

    [stage], rate = spec.stages, spec.sample_rate
    alike = "smoothing_bits even_smoothing odd_smoothing min_signal_remaining pcan_strength pcan_offset gain_bits"
    return audio_microfrontend(
        tf.constant(samples),
        sample_rate=rate,
        window_size=1000 * stage.length // rate,
        window_step=1000 * stage.hop // rate,
        num_channels=stage.bands,
        lower_band_limit=stage.fmin,
        upper_band_limit=stage.fmax,
        enable_pcan=stage.pcan,
        enable_log=stage.log,
        **{key: getattr(stage, key) for key in [*alike.split(), "scale_shift"]},
    ).numpy()


def by_audio_preprocessor(samples):
    """micro_speech's own model, on TFLite Micro: int8."""
    from tflite_micro.python.tflite_micro import runtime

    path = Path(os.environ["TFLITE_MEL_MODELS"], "audio_preprocessor_int8.tflite")
    interpreter, frames = runtime.Interpreter.from_file(str(path)), []
    for start in range(0, len(samples) - 479, 320):
        interpreter.set_input(samples[None, start : start + 480].copy(), 0)
        interpreter.invoke()
        frames.append(interpreter.get_output(0).ravel())
    return np.stack(frames)
