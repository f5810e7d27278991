"""One step of a streaming front end, in portable ops.

The state is one row per batch item: the latest samples (after pre-emphasis), then the last sample before
pre-emphasis if the Spec has that, then PCEN's smoother and a count of frames if it has that.
"""

import numpy as np
import tensorflow as tf

from tflite_mel.graph import compression, ops, portable, waveform
from tflite_mel.slicing import split_frames
from tflite_mel.spec import Spec, geometry
from tflite_mel.spec.stages import Pcen
from tflite_mel.timing import StreamLayout


def state_size(spec: Spec, layout: StreamLayout) -> int:
    smoother = geometry.spectrum_bands(spec) + 1 if isinstance(spec.compression, Pcen) else 0
    return layout.history + bool(layout.preemphasis) + smoother


def step(audio: tf.Tensor, state: tf.Tensor, spec: Spec, layout: StreamLayout) -> tuple[tf.Tensor, tf.Tensor]:
    """[batch, samples] and the state, to [batch, samples / hop, bands] and the next state."""
    history, rest = state[:, : layout.history], []
    if layout.preemphasis:
        rest.append(audio[:, -1:])
        previous = ops.concat([state[:, layout.history : layout.history + 1], audio])[:, :-1]
        audio = waveform.emphasise(audio, previous, layout.preemphasis)
    signal = ops.concat([history, audio])
    frames = split_frames(signal, geometry.stream_framing(spec, layout), ops=ops)
    # With few frames in a call, reading the weights is most of the work.
    x = portable.spectrum(frames, spec, compact=True)
    if isinstance(spec.compression, Pcen):
        x, smoother = _pcen(x, state[:, -x.shape[2] - 1 :], spec.compression, layout.warm_up_frames)
        rest.append(smoother)
    elif spec.compression and not geometry.compresses_before_mel(spec):
        x = compression.compress(x, spec.compression)
    return portable.finish(x, frames, spec), ops.concat([signal[:, -layout.history :], *rest])


def _pcen(x: tf.Tensor, state: tf.Tensor, stage: Pcen, warm_up: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The smoother must start at the clip's first frame, so the state counts frames until the warm-up is over."""
    smoothed, seen = state[:, None, :-1], state[:, -1:]
    age = seen[:, :, None] + ops.constant(np.arange(x.shape[1])[None, :, None] - warm_up)
    has_started, is_past_first = tf.clip_by_value(age + 1, 0, 1), tf.clip_by_value(age, 0, 1)
    initial = x if stage.initial == "first_frame" else stage.initial
    drive = has_started * stage.smoothing * x + (has_started - is_past_first) * ((1 - stage.smoothing) * initial)
    smoothed = compression.smooth(smoothed, drive, stage.smoothing)
    next_state = ops.concat([ops.per_clip(smoothed[:, -1:], x), tf.minimum(seen + x.shape[1], warm_up + 1)])
    return compression.pcen(x, smoothed, stage), next_state
