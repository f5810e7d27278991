"""The constants of a whole Spec, for the graphs that ship."""

import numpy as np

from tflite_mel.constants import constant_q
from tflite_mel.constants.dft import DftPlan, bins_used_by, candidate_plans
from tflite_mel.constants.mel import mel_matrix
from tflite_mel.constants.windows import window_values
from tflite_mel.spec import Spec, geometry
from tflite_mel.spec.stages import ConstantQ, Fourier


def window(spec: Spec) -> np.ndarray:
    """With the gain folded in."""
    return window_values(spec.window, geometry.frame_length(spec)) * spec.waveform.gain


def filterbank(spec: Spec) -> np.ndarray:
    """[bins, bands]"""
    assert spec.mel and isinstance(spec.spectrum, Fourier)
    return mel_matrix(spec.mel, spec.sample_rate, spec.spectrum.n_fft)


def wanted_bins(spec: Spec) -> range:
    assert isinstance(spec.spectrum, Fourier)
    # Compression may look for the strongest bin, which can lie outside every band.
    if spec.mel and not geometry.compresses_before_mel(spec):
        return bins_used_by(filterbank(spec))
    return range(spec.spectrum.n_fft // 2 + 1)


def dft_plans(spec: Spec, *, compact: bool) -> list[DftPlan]:
    assert isinstance(spec.spectrum, Fourier)
    return candidate_plans(spec.spectrum.n_fft, geometry.frame_length(spec), wanted_bins(spec), compact=compact)


def dft_plan(spec: Spec, *, compact: bool) -> DftPlan:
    """The cheapest way to get the bins that the Spec uses."""
    return min(dft_plans(spec, compact=compact), key=lambda plan: plan.cost)


def constant_q_layout(spec: Spec) -> constant_q.Layout:
    assert isinstance(spec.spectrum, ConstantQ)
    return constant_q.layout(spec.spectrum, spec.sample_rate, spec.frames.hop, spec.frames.pad_mode)
