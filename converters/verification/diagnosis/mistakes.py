"""The ways in which a port most often differs from the code that it copies."""

from collections.abc import Iterator
from typing import Any, get_args

from tflite_mel.ir.framing import PadMode, enclosing_power_of_two
from tflite_mel.language.order import NORMALIZATIONS
from tflite_mel.spec import Spec
from tflite_mel.stages.fourier import Fourier
from tflite_mel.stages.frames import Frames

from ...matching.guess import DEFAULT_RATES

_USUAL_VALUES: dict[str, Any] = {
    "waveform.preemphasis": [0, 0.97],
    "waveform.preemphasis_start": ["zero", "extrapolated"],
    "waveform.normalize": [None, "peak"],
    "waveform.samples": [None],
    "frames.pad_mode": get_args(PadMode),
    "frames.padding": ["none", "center", "end", "midpoints"],
    "frames.drop_last": [False, True],
    "frames.span": [None],
    "frames.preemphasis": [0, 0.97],
    "frames.remove_mean": [False, True],
    "window.periodic": [False, True],
    "window.kind": ["hann", "hamming", "povey", "rectangular"],
    "fourier.power": [1, 2],
    "constant_q.power": [1, 2],
    "constant_q.pad_mode": ["zeros", "reflect"],
    **{name: [None] for name in NORMALIZATIONS},
    "mel.scale": ["htk", "slaney"],
    "mel.norm": ["area", "peak"],
    "mel.first_bin": [0],
    "mel.triangles": ["hz", "mel", "bins", "symmetric"],
    "mel.keep_peaks": [False, True],
    "mel.fmin": [0],
    "mel.fmax": [None],
    "log.base": [None, 10],
    "db.multiplier": [10, 20],
    "db.reference": [1, "max"],
    "db.top_db": [None, 80],
    "mfcc.norm": ["ortho", "htk", "none"],
    "mfcc.lifter": [0, 22],
}


def usual_changes(spec: Spec) -> Iterator[dict[str, Any]]:
    """Yields the changes that undo the usual mistakes. Some will not suit this Spec, or will change nothing."""
    stages, gain = {"waveform", *spec.stages_by_key}, spec.waveform.gain
    yield from ({"waveform.gain": gain * 32768}, {"waveform.gain": gain / 32768})
    for key, values in _USUAL_VALUES.items():
        yield from ({key: value} for value in values if key.partition(".")[0] in stages)
    yield {"waveform.preemphasis": 0.97, "waveform.preemphasis_start": "extrapolated"}
    if (frames := spec.find(Frames)) and (fourier := spec.find(Fourier)):
        yield {"frames.span": fourier.n_fft}
        for n_fft in (frames.length, enclosing_power_of_two(frames.length)):
            yield {"fourier.n_fft": n_fft, "frames.span": frames.span and n_fft}
    if "mel" in stages:
        for rate in DEFAULT_RATES:
            yield from ({"mel.sample_rate": rate}, {"mel.sample_rate": rate, "mel.fmax": None})
        # torchaudio's defaults, and librosa's.
        yield from ({"mel.scale": "htk", "mel.norm": "peak"}, {"mel.scale": "slaney", "mel.norm": "area"})
