"""Sizes and positions that follow from a Spec."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tflite_mel.constants import constant_q, temporal
from tflite_mel.framing import Framing
from tflite_mel.spec.stages import ConstantQ, Decibels, Fourier, Log, Pcen, PerClip, Raw
from tflite_mel.timing import StreamLayout, Timing

if TYPE_CHECKING:
    from tflite_mel.spec import Spec


def frame_length(spec: Spec) -> int:
    return spec.frames.length or (spec.spectrum.n_fft if isinstance(spec.spectrum, Fourier) else spec.frames.hop)


def framing(spec: Spec) -> Framing:
    frames, length = spec.frames, frame_length(spec)
    if isinstance(spec.spectrum, ConstantQ):
        return constant_q.layout(spec.spectrum, spec.sample_rate, frames.hop).framing
    span = spec.spectrum.n_fft if isinstance(spec.spectrum, Fourier) and frames.framed_by == "n_fft" else length
    if isinstance(frames.padding, tuple):
        before, after = frames.padding
    else:
        before, after = {
            "none": (0, 0),
            "center": (span // 2, span // 2),
            "end": (0, span - 1),
            "midpoints": (span // 2 - frames.hop // 2, span - span // 2 + 2 * (frames.hop // 2) - frames.hop),
        }[frames.padding]
    # The zeros around a window that is centred in n_fft only shift the phase, so they need no samples.
    margin = (span - length) // 2
    after -= span - length - margin + frames.hop * frames.drop_last
    return Framing(length, frames.hop, before - margin, after, frames.pad_mode)


def spectrum_power(spec: Spec) -> int:
    return 1 if isinstance(spec.spectrum, Raw) else spec.spectrum.power


def compresses_before_mel(spec: Spec) -> bool:
    return isinstance(spec.compression, Log | Decibels) and spec.compression.before_mel


def spectrum_bands(spec: Spec) -> int:
    """Values in a frame after the mel stage."""
    if spec.mel:
        return spec.mel.bands
    if isinstance(spec.spectrum, Raw):
        return frame_length(spec)
    return spec.spectrum.n_fft // 2 + 1 if isinstance(spec.spectrum, Fourier) else spec.spectrum.bands


def feature_bands(spec: Spec) -> int:
    """Values in a frame of the output."""
    bands = spec.mfcc.coefficients if spec.mfcc else spectrum_bands(spec) + bool(spec.energy)
    return bands * (1 + spec.deltas.order) if spec.deltas else bands


def frame_count(spec: Spec, samples: int) -> int:
    """Frames that come from the audio, before the `length` stage pads or trims them."""
    return framing(spec).count(spec.waveform.samples or samples)


def feature_shape(spec: Spec, samples: int) -> tuple[int, ...]:
    frames, leading = spec.length.frames if spec.length else frame_count(spec, samples), []
    if spec.patches:
        frames, leading = spec.patches.frames, [Framing(spec.patches.frames, spec.patches.hop).count(frames)]
    plane = [feature_bands(spec), frames] if spec.output.bands_first else [frames, feature_bands(spec)]
    return (*leading, *plane, *[1] * spec.output.channel_axis)


def time_axis(spec: Spec) -> int:
    return int(spec.output.bands_first and not spec.patches)


def as_table(features: np.ndarray, spec: Spec) -> np.ndarray:
    """[frames, bands], whatever the Spec's layout. Patches follow each other."""
    plane = features[..., 0] if spec.output.channel_axis else features
    plane = np.swapaxes(plane, -1, -2) if spec.output.bands_first else plane
    return plane.reshape(-1, plane.shape[-1])


def _frames_for_deviation(spec: Spec) -> int:
    return 1 + spec.normalization.ddof if isinstance(spec.normalization, PerClip) else 1


def frames_needed_after_length(spec: Spec) -> int:
    normalized_later = spec.length and spec.length.before_normalization
    return max(spec.patches.frames if spec.patches else 1, _frames_for_deviation(spec) if normalized_later else 1)


def samples_needed(spec: Spec) -> int:
    """The shortest signal that the stages from framing on can work with."""
    frames = max(
        _frames_for_deviation(spec),
        spec.deltas.width if spec.deltas and spec.deltas.method == "savgol" else 1,
        spec.patches.frames if spec.patches and not spec.length else 1,
    )
    return max(framing(spec).samples_for(frames), 1 + spec.waveform.extrapolates)


def whole_clip_stages(spec: Spec) -> tuple[str, ...]:
    """The keys of the stages that cannot give a frame until the clip has ended."""
    decibels = spec.compression if isinstance(spec.compression, Decibels) else None
    used = {
        "waveform.samples": spec.waveform.samples,
        "waveform.normalize": spec.waveform.normalize,
        "compression.top_db": decibels and decibels.top_db,
        "compression.reference": decibels and decibels.reference == "max",
        "normalization": isinstance(spec.normalization, PerClip),
        "length": spec.length,
    }
    return tuple(key for key, value in used.items() if value)


def _upset_by_silence(spec: Spec) -> tuple[str, ...]:
    used = {
        "waveform.normalize": spec.waveform.normalize == "standard",
        "normalization": isinstance(spec.normalization, PerClip),
        "length": spec.length,
    }
    return tuple(key for key, value in used.items() if value)


def steps(spec: Spec) -> Framing:
    """Which samples make each frame or, where the Spec makes patches, each patch."""
    frames = framing(spec)
    if not spec.patches:
        return frames
    length = frames.length + (spec.patches.frames - 1) * frames.hop
    return replace(frames, length=length, hop=spec.patches.hop * frames.hop)


def timing(spec: Spec) -> Timing:
    hop = spec.frames.hop
    lookahead = hop * temporal.delta_reach(spec.deltas) if spec.deltas else 0
    if isinstance(spec.spectrum, ConstantQ):
        lookahead += constant_q.layout(spec.spectrum, spec.sample_rate, hop).reach
    history = lookahead + bool(spec.waveform.preemphasis)
    if isinstance(spec.compression, Pcen):
        history += hop * temporal.smoothing_memory(spec.compression.smoothing)
    return Timing(
        sample_rate=spec.sample_rate,
        steps=steps(spec),
        min_samples=1 if spec.waveform.samples else samples_needed(spec),
        time_axis=time_axis(spec),
        history=history,
        lookahead=lookahead,
        whole_clip=whole_clip_stages(spec),
        upset_by_silence=_upset_by_silence(spec),
    )


def stream_layout(spec: Spec, *, extra_history: int = 0) -> StreamLayout:
    frames = framing(spec)
    # Enough for a frame that ends in the first hop of new samples, and a whole number of hops before frame 0.
    least = max(frames.length - frames.hop + extra_history, frames.before + extra_history, 1)
    history = least + (frames.before - least) % frames.hop
    return StreamLayout(history, (history - frames.before) // frames.hop, spec.waveform.preemphasis)


def stream_framing(spec: Spec, layout: StreamLayout) -> Framing:
    """For the history and the new samples together. It gives one frame for each hop of new samples."""
    length, hop = frame_length(spec), spec.frames.hop
    return Framing(length, hop, after=length - hop - layout.history)
