"""Functions with a bound on the clip's length, on very quiet or loud audio, or on the kind of file.

Their rate is low and their frames are few, so that a minute of audio is quick.
"""

import builtins
import contextlib
import itertools
import math
import wave
from os.path import getsize
from pathlib import Path

import librosa
import numpy as np
import scipy.io.wavfile
import scipy.signal
import soundfile
import tensorflow as tf

RATE = 1000
MINUTE, FRAMES = 60 * RATE, 1200
RIGHT, REFUSED = {}, {}
SIZE_OF = getsize


def right(function):
    RIGHT[function.__name__] = function
    return function


def refused(function):
    """It must be refused at the line that has a comment, with a message that holds the comment."""
    REFUSED[function.__name__] = function
    return function


def power(y):
    return abs(np.fft.rfft(np.lib.stride_tricks.sliding_window_view(y, 32)[::50] * np.hamming(32))) ** 2


def logs(y):
    return np.log(power(y) + 1e-3)


def load(path, **options):
    return librosa.load(path, sr=RATE, **options)[0]


# Lengths


@right
def limit_by_numpy(y):
    return logs(y[: np.minimum(len(y), MINUTE)])


@right
def limit_in_seconds(y):
    return logs(y[: int(np.clip(librosa.get_duration(y=y, sr=RATE), 0, 60) * RATE)])


@right
def limit_on_the_bytes(y):
    return logs(y[:MINUTE] if y.nbytes > MINUTE * y.itemsize else y)


@right
def limit_by_a_split(y):
    return np.split(logs(y), [FRAMES])[0]


@right
def limit_by_tensors(y):
    return logs(tf.slice(y, [0], tf.minimum(tf.shape(y), [MINUTE])).numpy())


@right
def limit_by_a_condition(y):
    seconds = tf.cast(tf.size(y), tf.float32) / RATE
    return logs(tf.cond(tf.greater(seconds, 60.0), lambda: y[:MINUTE], lambda: y))


@right
def limit_on_the_times(y):
    times = np.arange(len(y)) / RATE
    return logs(y[times < 60])


@right
def limit_on_the_times_of_librosa(y):
    x = logs(y).T
    times = librosa.times_like(x, sr=RATE, hop_length=50)
    return x[:, times < 60]


@right
def limit_on_the_times_of_scipy(y):
    _, times, x = scipy.signal.spectrogram(y, RATE, nperseg=50, noverlap=0)
    return x[:, times < 60]


@right
def limit_on_a_list(y):
    rows = list(logs(y))
    return np.array(rows[:FRAMES])


@right
def limit_on_a_loop(y):
    return np.array(list(itertools.islice(logs(y), FRAMES)))


@right
def checks_and_messages(y):
    print("%d samples" % len(y))  # noqa: UP031
    assert len(y) < 2**31
    if len(y) / RATE > 3600:
        raise ValueError("too long")
    return logs(y)


@right
def frames_by_their_indices(y):
    count = int(np.ceil(float(np.abs(len(y) - 32)) / 50))
    padded = np.append(y, np.zeros(count * 50 + 32 - len(y)))
    indices = np.tile(np.arange(32), (count, 1)) + np.tile(np.arange(0, count * 50, 50), (32, 1)).T
    return np.log(abs(np.fft.rfft(padded[indices])) + 1e-2)


@right
def last_minute(y):
    return logs(y[-MINUTE:])


@right
def padded_on_the_left(y):
    return logs(np.pad(y, (max(0, 2 * RATE - len(y)), 0)))


@refused
def silenced_after_a_minute(y):
    y[MINUTE:] = 0  # --seconds
    return logs(y)


@refused
def bound_behind_a_bound(y):
    if len(y) > 40 * RATE:  # noqa: SIM102
        if len(y) > 100 * RATE:  # --seconds
            y = y * 2
    return logs(y)


@refused
def short_bound_behind_a_slice(y):
    y = y[: 2 * RATE]
    if len(y) < 200:  # fix_length
        y = y * 2
    return logs(np.pad(y, (0, 2 * RATE - len(y))))


@refused
def only_some_lengths(y):
    return logs(y * 2 if len(y) % 4096 == 17 else y)  # --seconds


@right
def gain_for_each_minute(y):
    return logs(y * math.ceil(len(y) / MINUTE))


@refused
def bound_past_any_model(y):
    return logs(y[: 5 * 3600 * 48000])  # has a bound near


@refused
def length_as_an_ordinary_number(y):
    y = y[: np.array([len(y), MINUTE]).min()]  # --seconds
    return logs(y)


@refused
def length_as_a_key(y):
    return logs(y * {RATE: 2}.get(len(y), 1))  # --seconds


@refused
def length_by_another_name(y):
    return logs(y * 2 if builtins.len(y) > 10 * MINUTE else y)  # has a bound near


@right
def with_a_mask(y):
    x = logs(y)
    return librosa.util.fix_length(x, size=100, axis=0), np.arange(100) < len(x)


@refused
def with_a_flag(y):
    return logs(y), {"is_long": len(y) > MINUTE}  # One of these results


# Files


@right
def limit_from_the_header(path):
    return logs(load(path)[:MINUTE] if soundfile.info(path).duration > 60 else load(path))


@right
def limit_from_the_wave_module(path):
    with wave.open(path) as file:
        return logs(load(path, duration=60 if file.getnframes() > 60 * file.getframerate() else None))


@right
def mixed_and_resampled_by_hand(path):
    y, rate = soundfile.read(path, dtype="float32")
    return logs(librosa.resample(librosa.to_mono(y.T), orig_sr=rate, target_sr=RATE))


@refused
def limit_from_the_files_size(path):
    is_long = SIZE_OF(path) > 2 * MINUTE  # --seconds
    return logs(load(path)[:MINUTE] if is_long else load(path))


@refused
def limit_from_the_files_status(path):
    is_long = Path(path).stat().st_size > 2 * MINUTE  # --seconds
    return logs(load(path)[:MINUTE] if is_long else load(path))


@right
def left_channel(path):
    y, _ = librosa.load(path, sr=RATE, mono=False)
    return logs(y[0] if y.ndim > 1 else y)


@right
def first_channel_by_tensorflow(path):
    decoded = tf.audio.decode_wav(tf.io.read_file(path), desired_channels=1)
    return logs(decoded.audio[:, 0].numpy())


@right
def rate_ignored(path):
    _, y = scipy.io.wavfile.read(path)
    return logs(y.reshape(len(y), -1).mean(1) / 32768)


# Values


@right
def zeros_replaced(y):
    x = power(y)
    return np.log(np.where(x == 0, 1e-12, x))


@right
def zeros_replaced_with_no_log(y):
    x = power(y)
    x[x == 0] = np.finfo(float).eps
    return x**0.05


@right
def cast_that_overflows(y):
    return logs((y * 32767).astype(np.int16) / 32767)


@right
def normalised_unless_faint(y):
    peak = abs(y).max()
    return np.sqrt(power(y / peak if peak > 1e-6 else y))


@right
def assertion_that_ends_it(y):
    try:
        assert abs(y).max() <= 10
        return logs(y)
    except AssertionError:
        return None


@right
def scaled_unless_faint(y):
    peak = abs(y).max()
    if peak > 1e-6:
        y = 0.5 * y / peak
    return power(y)


@right
def assertion_that_is_caught(y):
    try:
        assert abs(y).max() <= 100
    except AssertionError:
        y = y / 32768
    return logs(y)


@right
def assertion_that_is_suppressed(y):
    with contextlib.suppress(Exception):
        assert abs(y).max() < 100
        y = y * 2
    return logs(y)


@refused
def check_of_tensorflow_that_is_caught(y):
    try:
        tf.debugging.assert_less(tf.reduce_max(y), 100.0)  # This check is caught
    except tf.errors.InvalidArgumentError:
        y = y / 32768
    return logs(y)


@refused
def branch_on_values_for_short_clips(y):
    if len(y) < RATE and abs(y).max() > 100:  # branches on the audio's values
        y = y / 32768
    return logs(y)
