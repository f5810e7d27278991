"""A Spec in full TensorFlow: tf.signal in float64, one clip at a time, written as plainly as it can be.

It takes tables of coefficients from `constants`, and shares no framing or transform with the portable ops.
"""

import numpy as np
import tensorflow as tf

from tflite_mel.constants import cepstrum, constant_q, temporal
from tflite_mel.constants.mel import mel_matrix
from tflite_mel.constants.windows import window_values
from tflite_mel.spec import Spec, stages


def reference_features(audio: np.ndarray, spec: Spec) -> np.ndarray:
    """[samples] to float64 [frames, bands], or the layout that the Spec asks for."""
    # The caller may be building a TensorFlow 1 graph.
    with tf.__internal__.eager_context.eager_mode():
        return _features(tf.constant(audio, tf.float64), spec).numpy()


def _features(audio: tf.Tensor, spec: Spec) -> tf.Tensor:
    signal = _condition(audio, spec.waveform)
    if isinstance(spec.spectrum, stages.ConstantQ):
        x = _constant_q(
            signal, constant_q.layout(spec.spectrum, spec.sample_rate, spec.frames.hop, spec.frames.pad_mode)
        )
        x **= spec.spectrum.power
    else:
        frames = _frames(signal, spec)
        if spec.frames.remove_mean:
            frames -= tf.reduce_mean(frames, 1, keepdims=True)
        emphasised = frames - spec.frames.preemphasis * tf.concat([frames[:, :1], frames[:, :-1]], 1)
        x = windowed = emphasised * window_values(spec.window, frames.shape[1])

    compression = spec.compression
    if isinstance(spec.spectrum, stages.Fourier):
        power = tf.abs(tf.signal.rfft(windowed, [spec.spectrum.n_fft])) ** 2
        x = (power + spec.spectrum.offset) ** (spec.spectrum.power / 2)
        if isinstance(compression, stages.Log | stages.Decibels) and compression.before_mel:
            x, compression = _compress(x, compression), None
        if spec.mel:
            x @= mel_matrix(spec.mel, spec.sample_rate, spec.spectrum.n_fft)
    if compression:
        x = _compress(x, compression)

    if spec.mfcc:
        x = tf.signal.dct(x)[:, : spec.mfcc.coefficients] * cepstrum.coefficient_weights(spec.mfcc, x.shape[1])
    if spec.energy:
        energy = tf.reduce_sum((frames if spec.energy.raw else windowed) ** 2, 1, keepdims=True)
        x = tf.concat([tf.math.log(tf.maximum(energy, spec.energy.floor)), x[:, 1:] if spec.mfcc else x], 1)
    if spec.deltas:
        x = _with_deltas(x, spec.deltas)
    if spec.length and spec.length.before_normalization:
        x = _fit(x, spec.length.frames, spec.length.pad_value)
    if spec.normalization:
        x = _normalize(x, spec.normalization)
    if spec.length and not spec.length.before_normalization:
        x = _fit(x, spec.length.frames, spec.length.pad_value)
    if spec.patches:
        x = tf.signal.frame(x, spec.patches.frames, spec.patches.hop, axis=0)
    if spec.output.bands_first:
        x = tf.linalg.matrix_transpose(x)
    return x[..., None] if spec.output.channel_axis else x


def _condition(signal: tf.Tensor, stage: stages.Waveform) -> tf.Tensor:
    if stage.samples:
        signal = _fit(signal, stage.samples, 0.0)
    if stage.normalize == "standard":
        mean, variance = tf.nn.moments(signal, [0])
        signal = (signal - mean) / tf.sqrt(variance + stages.STANDARD_EPSILON)
    elif stage.normalize:
        signal /= float(tf.reduce_max(tf.abs(signal) if stage.normalize == "peak" else signal)) or 1.0
    start = 2 * signal[:1] - signal[1:2] if stage.extrapolates else [0.0]
    return stage.gain * (signal + tf.concat([start, -stage.preemphasis * signal[:-1]], 0))


def _frames(signal: tf.Tensor, spec: Spec) -> tf.Tensor:
    stage, samples = spec.frames, len(signal)
    n_fft = spec.spectrum.n_fft if isinstance(spec.spectrum, stages.Fourier) else stage.hop
    length = stage.length or n_fft
    span = n_fft if stage.framed_by == "n_fft" else length
    if stage.padding == "midpoints":
        first, count = stage.hop // 2 - span // 2, (samples + stage.hop // 2) // stage.hop
    elif stage.padding == "end":
        first, count = 0, -(-samples // stage.hop)
    else:
        before, after = (
            (0, 0) if stage.padding == "none" else (span // 2,) * 2 if stage.padding == "center" else stage.padding
        )
        first, count = -before, 1 + (before + samples + after - span) // stage.hop
    room = span + stage.hop + abs(first) + max(0, count * stage.hop - samples)
    padded = _extend(signal, room, stage.pad_mode)
    frames = tf.signal.frame(padded[room + first :], span, stage.hop)[: count - stage.drop_last]
    margin = (span - length) // 2
    return frames[:, margin : margin + length]


def _extend(x: tf.Tensor, amount: int, mode: str) -> tf.Tensor:
    """Pads both ends of the first axis. Unlike tf.pad, it can mirror more than there is."""
    if mode == "zeros":
        return tf.pad(x, [[amount, amount]])
    return tf.gather(x, np.pad(np.arange(len(x)), amount, mode))  # type: ignore[call-overload]


def _constant_q(signal: tf.Tensor, layout: constant_q.Layout) -> tf.Tensor:
    taps, filters, halvings, octaves = constant_q.decimator(), layout.spectral_filters(), 0, []
    for octave in layout.octaves:
        for _ in range(octave.halvings - halvings):
            padded = _extend(signal, len(taps) // 2, "zeros")
            signal = tf.nn.conv1d(padded[None, :, None], taps[:, None, None], 2, "VALID")[0, :, 0]
        halvings, size = octave.halvings, len(filters) * 2 - 2
        spectra = tf.signal.stft(
            _extend(signal, size // 2, octave.framing.pad_mode), size, octave.framing.hop, window_fn=None
        )
        octaves.append(tf.abs(spectra @ filters[:, -octave.bands :]) * octave.gain)
    return tf.concat([octave[: len(octaves[0])] for octave in reversed(octaves)], 1)


def _compress(x: tf.Tensor, stage: stages.Log | stages.Decibels | stages.Pcen) -> tf.Tensor:
    if isinstance(stage, stages.Log):
        return tf.math.log(tf.maximum(x + stage.offset, stage.floor or 0.0)) / np.log(stage.base or np.e)
    if isinstance(stage, stages.Pcen):
        start = x[0] if stage.initial == "first_frame" else stage.initial * tf.ones_like(x[0])
        smoothed = tf.scan(lambda past, now: past + stage.smoothing * (now - past), x, start)
        return (x / (smoothed + stage.epsilon) ** stage.gain + stage.bias) ** stage.power - stage.bias**stage.power
    reference = float(tf.reduce_max(x)) if stage.reference == "max" else stage.reference
    x = stage.multiplier * tf.math.log(tf.maximum(x, stage.floor) / max(reference, stage.floor)) / np.log(10)
    if stage.top_db:
        x = tf.maximum(x, tf.reduce_max(x) - stage.top_db)
    if stage.unit_range:
        low, high = stage.unit_range
        x = tf.clip_by_value((x - low) / (high - low), 0, 1)
    return x


def _with_deltas(x: tf.Tensor, stage: stages.Deltas) -> tf.Tensor:
    parts = [x]
    for order in range(1, stage.order + 1):
        taps = temporal.delta_taps(stage, order)
        source = parts[-1] if stage.method == "repeated" else x
        if stage.method != "savgol":
            source = _extend(source, len(taps) // 2, "edge")
        delta = tf.reduce_sum(tf.signal.frame(source, len(taps), 1, axis=0) * taps[:, None], 1)
        parts.append(_extend(delta, len(taps) // 2, "edge") if stage.method == "savgol" else delta)
    return tf.concat(parts, 1)


def _normalize(x: tf.Tensor, stage: stages.Standard | stages.MinMax | stages.PerClip) -> tf.Tensor:
    if isinstance(stage, stages.Standard):
        return (x - np.array(stage.mean)) / np.array(stage.std)
    if isinstance(stage, stages.MinMax):
        x = (x - np.array(stage.min)) / np.subtract(stage.max, stage.min)
        return tf.clip_by_value(x, 0, 1) if stage.clip else x
    # A steady band must come to exactly zero, or the division would blow the mean's rounding error up.
    x -= x[:1] if stage.per_band else x[0, 0]
    mean, variance = tf.nn.moments(x, [0] if stage.per_band else [0, 1])
    if not stage.divide:
        return x - mean
    count = len(x) if stage.per_band else int(tf.size(x))
    return (x - mean) / (tf.sqrt(variance * count / (count - stage.ddof)) + stage.epsilon)


def _fit(x: tf.Tensor, length: int, value: float) -> tf.Tensor:
    filler = tf.fill([max(0, length - len(x)), *x.shape[1:]], np.float64(value))
    return tf.concat([x[:length], filler], 0)
