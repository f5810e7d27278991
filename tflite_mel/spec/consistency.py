"""Rules that span several stages of a Spec."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tflite_mel.constants import constant_q
from tflite_mel.errors import MelError
from tflite_mel.spec import geometry
from tflite_mel.spec.stages import ConstantQ, Fourier, Frames, Mel, MinMax, Raw, Standard, Window

if TYPE_CHECKING:
    from tflite_mel.spec import Spec


def check(spec: Spec) -> None:
    if isinstance(spec.spectrum, ConstantQ):
        _check_constant_q(spec, spec.spectrum)
    else:
        _check_frames(spec)
    _check_prerequisites(spec)
    if spec.mel:
        _check_mel(spec.mel, spec.mel.nominal_rate(spec.sample_rate))
    if spec.mfcc and spec.mfcc.coefficients > (bands := geometry.spectrum_bands(spec)):
        raise MelError(f"mfcc.coefficients is {spec.mfcc.coefficients}, but there are only {bands} bands. Lower it.")
    if isinstance(spec.normalization, Standard | MinMax):
        _check_fixed_normalization(spec.normalization, geometry.feature_bands(spec))
    if spec.waveform.samples and spec.waveform.samples < (needed := geometry.samples_needed(spec)):
        raise MelError(f"waveform.samples is {spec.waveform.samples}, but this Spec needs at least {needed}.")
    if spec.length and spec.length.frames < (needed := geometry.frames_needed_after_length(spec)):
        raise MelError(f"length.frames is {spec.length.frames}, but the stages after it need at least {needed}.")


def _check_frames(spec: Spec) -> None:
    length = geometry.frame_length(spec)
    if isinstance(spec.spectrum, Fourier) and length > spec.spectrum.n_fft:
        raise MelError(
            f"The window (frames.length, {length}) is longer than spectrum.n_fft ({spec.spectrum.n_fft}). "
            f"Raise n_fft to at least {length}, or shorten the window."
        )
    if spec.window.values is not None and len(spec.window.values) != length:
        raise MelError(f"window.values has {len(spec.window.values)} values, but a frame has {length} samples.")


def _check_prerequisites(spec: Spec) -> None:
    if not isinstance(spec.spectrum, Fourier):
        for key, used in (("mel", spec.mel), ("energy", spec.energy), ("framed_by", spec.frames.framed_by == "n_fft")):
            if used:
                raise MelError(f"'{key}' needs a fourier spectrum, not {spec.spectrum.kind}. Remove it.")
    if isinstance(spec.spectrum, Raw) and spec.compression:
        raise MelError("Raw frames can be negative, so they cannot be compressed. Remove 'compression'.")
    if geometry.compresses_before_mel(spec) and not spec.mel:
        raise MelError("compression.before_mel is set, but there is no 'mel' stage. Add one, or remove before_mel.")
    if spec.mfcc and not spec.compression:
        raise MelError("'mfcc' works on compressed bands. Add a 'compression' stage.")


def _check_mel(mel: Mel, sample_rate: int) -> None:
    nyquist = sample_rate / 2
    if mel.fmin >= nyquist:
        raise MelError(
            f"mel.fmin is {mel.fmin:g} Hz, not below the Nyquist frequency ({nyquist:g} Hz at a rate of "
            f"{sample_rate}). Lower fmin, or raise sample_rate."
        )
    if mel.fmin >= (mel.fmax or nyquist):
        raise MelError(f"mel.fmin ({mel.fmin:g} Hz) must be below mel.fmax ({mel.fmax or nyquist:g} Hz).")


def _check_constant_q(spec: Spec, spectrum: ConstantQ) -> None:
    plain = Frames(hop=spec.frames.hop, padding="center", pad_mode=spec.frames.pad_mode)
    if spec.frames != plain or spec.window != Window() or plain.pad_mode not in ("zeros", "reflect"):
        raise MelError(
            "A constant-Q spectrum makes its own frames and Hann windows. "
            "Give 'frames' only a 'hop', 'padding: center' and a 'pad_mode' (zeros or reflect). Leave out 'window'."
        )
    constant_q.layout(spectrum, spec.sample_rate, spec.frames.hop)


def _check_fixed_normalization(stage: Standard | MinMax, bands: int) -> None:
    for key, value in stage:
        if isinstance(value, tuple) and len(value) != bands:
            raise MelError(f"normalization.{key} has {len(value)} values. Give one, or one for each of {bands} bands.")
    if isinstance(stage, MinMax) and np.any(np.less_equal(stage.max, stage.min)):
        raise MelError("normalization.max must be above normalization.min in every band.")
