"""A Spec as an integer graph."""

import math
from dataclasses import dataclass, replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.constants import scaling
from tflite_mel.constants.cepstrum import dct_matrix
from tflite_mel.constants.mel import in_order_of
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Options
from tflite_mel.slicing import split_frames, split_patches
from tflite_mel.spec import Spec, derived, geometry
from tflite_mel.spec.stages import Decibels, Log, MinMax, Standard
from tflite_mel.timing import StreamLayout

from .. import float_core
from . import frame_gain, log_mel
from .graph import Graph, Tensor
from .spectrum import Spectrum, int8_spectrum, int16_spectrum


@dataclass(frozen=True)
class Scaled:
    """`x * factor + shift`. The two constants are carried along, and applied once, at the end."""

    x: Tensor
    shift: np.ndarray | float
    factor: np.ndarray | float = 1.0

    def then(self, factor: np.ndarray | float, shift: np.ndarray | float = 0.0) -> "Scaled":
        return Scaled(self.x, self.shift * factor + shift, self.factor * factor)


def build(
    spec: Spec, options: Options, stream: StreamLayout | None, waveform: TensorInfo, features: TensorInfo
) -> schema.ModelT:
    g = Graph(waveform.dtype)
    assert waveform.scale and isinstance(spec.compression, Log | Decibels)
    signal = g.input([options.batch, options.stream or options.samples or 0], waveform.scale)
    if spec.waveform.samples:
        signal = g.fit_time(signal, spec.waveform.samples)
    if stream:
        signal = g.concat([g.input([options.batch, stream.history], waveform.scale), signal])
    frames, previous = _frames(g, signal, spec, stream)
    spectrum = (int16_spectrum if g.dtype == "int16" else int8_spectrum)(g, frames, previous, spec)
    logs = _log_of_bands(g, spectrum, signal, spec, spec.compression)
    g.output(_finish(g, _compress(g, logs, spec.compression), spec, features))
    if stream:
        g.output(signal[:, -stream.history :])
    if features.dtype != g.dtype:
        float_core.quantize_output(g.model, features)
    return g.model


def _frames(g: Graph, signal: Tensor, spec: Spec, stream: StreamLayout | None) -> tuple[Tensor, Tensor | None]:
    """Frames as rows and, where there is pre-emphasis, the same of each sample's predecessor."""
    framing = geometry.stream_framing(spec, stream) if stream else geometry.framing(spec)

    def rows(x: Tensor) -> Tensor:
        return split_frames(x, framing, ops=g).reshape(-1, framing.length)

    frames = rows(signal)
    if spec.waveform.preemphasis:
        return frames, rows(g.pad_time(signal, 1, 0)[:, :-1])
    if spec.frames.preemphasis and g.dtype == "int16":
        return frames, g.concat([frames[:, :1], frames[:, :-1]])
    return frames, None


def _log_of_bands(g: Graph, spectrum: Spectrum, signal: Tensor, spec: Spec, stage: Log | Decibels) -> Scaled:
    """The natural logarithm of the mel bands, [batch, frames, bands]."""
    power = geometry.spectrum_power(spec)
    ladder = log_mel.LADDERS[g.dtype, power]
    if isinstance(stage, Decibels) and stage.reference == "max" and g.dtype == "int16":
        # The strongest cell's error goes into every other, so each must be half as large.
        ladder = replace(ladder, ramps_per_level=ladder.ramps_per_level * 3 // 2)
    matrix = in_order_of(spectrum.bins, derived.filterbank(spec)) * spectrum.bin_scales[:, None] ** power
    areas = matrix.sum(0)
    is_empty = areas == 0
    areas[is_empty] = areas.max() or 1.0
    levels = log_mel.whole_levels(g, log_mel.mel_slices(g, spectrum, power, matrix / areas, ladder), ladder)

    # The logarithm of each band's full scale, and the range that the result must hold.
    least_gain = frame_gain.LEAST_GAIN if spectrum.gain_flags else 1.0
    ceilings = np.log(areas) + power * math.log(spectrum.top * spec.waveform.gain / least_gain)
    highest = ceilings.max() + (power * math.log(g.full) if spec.waveform.normalize else 0)
    lowest = math.log(max(stage.floor or 0, stage.offset if isinstance(stage, Log) else 0))
    if spectrum.gain_flags:
        # Subtracting `top`, as for a silent frame, takes any value well under the floor.
        top = max(highest - lowest + 8, ladder.span)
        shift = highest
    else:
        lowest = max(lowest - 3 * isinstance(stage, Log), ceilings.min() - ladder.span - 1)
        top = max(highest - lowest, 1.0) / 2
        shift = highest - top

    x, constant = log_mel.logarithm(g, levels, ladder, top if spectrum.gain_flags else ladder.span / 2 + 1)
    per_band = ceilings + constant - shift
    if spec.waveform.normalize:
        peak, peak_constant = _log_of_peak(g, signal, spec.waveform.normalize == "signed_peak", power)
        per_band -= peak_constant
    x = g.add_constant(x, per_band, top)
    if spec.waveform.normalize:
        x = g.sub(x.reshape(signal.shape[0], -1), peak).reshape(-1, len(areas))
    if spectrum.gain_flags:
        x = g.sub(x, frame_gain.log_gain(g, spectrum.gain_flags, power, top))
    if is_empty.any():
        x = g.minimum(x, g.constant(np.where(is_empty, -top, top), x.scale))
    return Scaled(x.reshape(signal.shape[0], -1, len(areas)), shift)


def _log_of_peak(g: Graph, signal: Tensor, signed: bool, power: int) -> tuple[Tensor, float]:
    """Dividing the clip by its peak is subtracting this, [batch, 1], and a constant, from the logarithm."""
    peak = g.abs(g.row_max(signal)) if signed else g.row_max(g.abs(signal))
    # A peak of zero divides nothing: it counts as full scale.
    is_zero = g.sub(g.constant(peak.scale, peak.scale), peak, relu=True)
    peak = g.dense(
        g.concat([peak, g.mul(is_zero, g.constant(g.full / 2))]),
        np.array([[1], [2]]) / signal.top,
        1.0,
        step=1 / signal.top,
    )
    ladder = replace(log_mel.LADDERS[g.dtype, 1], slices=1, extra_levels=2 if g.dtype == "int16" else 3)
    logs, constant = log_mel.logarithm(
        g, log_mel.whole_levels(g, peak.reshape(-1, 1, 1), ladder), ladder, ladder.span / 2 + 1
    )
    return g.mul(logs.reshape(-1, 1), g.constant(power), power * logs.top), power * (constant + math.log(signal.top))


def _compress(g: Graph, logs: Scaled, stage: Log | Decibels) -> Scaled:
    x, shift, factor = logs.x, float(logs.shift), scaling.log_factor(stage)
    if isinstance(stage, Log) and stage.offset:
        x = log_mel.add_in_log(g, x, math.log(stage.offset) - shift)
    if stage.floor:
        x = g.maximum(x, math.log(stage.floor) - shift)
    if isinstance(stage, Log):
        return Scaled(x, shift).then(factor)

    def strongest() -> Tensor:
        return g.row_max(x.reshape(x.shape[0], -1)).reshape(-1, 1, 1)

    if stage.top_db:
        x = g.maximum(x, g.sub(strongest(), g.constant(stage.top_db / factor)))
    if stage.reference == "max":
        x, shift = g.add(x, g.sub(g.constant(0.0, x.scale), strongest()), 2 * x.top), 0.0
    decibels = Scaled(x, shift).then(factor, -scaling.reference_level(stage))
    if not stage.unit_range:
        return decibels
    low, high = stage.unit_range
    x = g.minimum(g.maximum(x, float(low - decibels.shift) / factor), float(high - decibels.shift) / factor)
    return replace(decibels, x=x).then(1 / (high - low), -low / (high - low))


def _finish(g: Graph, value: Scaled, spec: Spec, features: TensorInfo) -> Tensor:
    """MFCC, normalisation, the output's scale, and the layout."""
    assert features.scale
    limits = features.dequantize(np.array([np.iinfo(features.dtype).min, np.iinfo(features.dtype).max]))
    centre, spread = np.array(0.0), np.array(1.0)
    if isinstance(spec.normalization, Standard | MinMax):
        centre, spread = scaling.centre_and_spread(spec.normalization)
    if spec.mfcc:
        matrix = dct_matrix(spec.mfcc, value.x.shape[2])
        shift = (value.shift * matrix.sum(0) - centre) / spread
        x = g.matmul(value.x, matrix * value.factor / spread, float(abs(limits[:, None] - shift).max()))
    else:
        value = value.then(1 / spread, -centre / spread)
        x, shift = value.x, np.array(value.shift)
        if np.any(value.factor != 1):
            x = g.mul(x, g.constant(value.factor), x.top * float(np.max(value.factor)))

    # An int8 output of an int16 graph is requantized afterwards.
    is_last = features.dtype == g.dtype
    top, zero_point = (features.scale * g.full, features.zero_point) if is_last else (float(abs(limits).max()), 0)
    if spec.length:
        padding = np.array(spec.length.pad_value)
        padding = (padding - centre) / spread if spec.length.before_normalization else padding
        room = float(abs(limits[:, None] - padding).max())
        x, shift = g.fit_time(g.add_constant(x, shift - padding, room), spec.length.frames), padding
    x = g.add_constant(x, shift, top, zero_point=zero_point)
    if isinstance(spec.normalization, MinMax) and spec.normalization.clip:
        x = g.minimum(g.maximum(x, 0.0), 1.0)

    if spec.patches:
        x = split_patches(x, spec.patches.frames, spec.patches.hop, ops=g)
    if spec.output.bands_first:
        rank = len(x.shape)
        x = g.transpose(x, *range(rank - 2), rank - 1, rank - 2)
    return x.reshape(*x.shape, 1) if spec.output.channel_axis else x
