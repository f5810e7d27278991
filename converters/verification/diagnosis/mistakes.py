"""The ways in which a port most often differs from the code that it copies."""

from collections.abc import Iterator
from typing import Any, get_args

from tflite_mel.ir.framing import PadMode, enclosing_power_of_two
from tflite_mel.spec import Spec
from tflite_mel.stages.decibels import Decibels
from tflite_mel.stages.log import Log

from ...matching.guess import DEFAULT_RATES


def usual_changes(spec: Spec) -> Iterator[dict[str, Any]]:
    """Some will not suit this Spec, or will change nothing."""
    gain, length = spec.waveform.gain, spec.frame_length
    options: dict[str, Any] = {
        "waveform.gain": [gain * 32768, gain / 32768],
        "waveform.preemphasis": [0, 0.97],
        "waveform.preemphasis_start": ["zero", "extrapolated"],
        "waveform.normalize": [None, "peak"],
        "waveform.samples": [None],
        "frames.pad_mode": get_args(PadMode),
        "frames.padding": ["none", "center", "end", "midpoints"],
        "frames.drop_last": [not spec.frames.drop_last],
        "frames.framed_by": ["window", "n_fft"],
        "frames.preemphasis": [0, 0.97],
        "frames.remove_mean": [not spec.frames.remove_mean],
        "window.periodic": [not spec.window.periodic],
        "window.kind": ["hann", "hamming", "povey", "rectangular"],
        "spectrum.power": [1, 2],
        "spectrum.n_fft": [length, enclosing_power_of_two(length)],
        "normalization": [None],
    }
    if spec.mel:
        options |= {"mel.scale": ["htk", "slaney"], "mel.norm": ["area", "peak"], "mel.first_bin": [0]}
        options |= {"mel.triangles": ["hz", "mel", "bins", "symmetric"], "mel.keep_peaks": [not spec.mel.keep_peaks]}
        options |= {"mel.fmin": [0], "mel.fmax": [None]}
    if isinstance(spec.compression, Log):
        options |= {"compression.base": [None, 10]}
    if isinstance(spec.compression, Decibels):
        options |= {"compression.multiplier": [10, 20], "compression.reference": [1, "max"]}
        options |= {"compression.top_db": [None, 80]}
    if spec.mfcc:
        options |= {"mfcc.norm": ["ortho", "htk", "none"], "mfcc.lifter": [0, 22]}
    yield from ({key: value} for key, values in options.items() for value in values)
    yield {"waveform.preemphasis": 0.97, "waveform.preemphasis_start": "extrapolated"}
    if spec.mel:
        for rate in DEFAULT_RATES:
            yield from ({"mel.sample_rate": rate}, {"mel.sample_rate": rate, "mel.fmax": None})
        # torchaudio's defaults, and librosa's.
        yield from ({"mel.scale": "htk", "mel.norm": "peak"}, {"mel.scale": "slaney", "mel.norm": "area"})
