"""The real and imaginary parts of the spectrum."""

from typing import Literal

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_FFT, Stage

_MAX_WEIGHTS = 2**25


class FourierParts(Stage, kind="fourier_parts"):
    """The real part of each frame's DFT, its imaginary part, or the one beside the other.

    It is a dense matrix, which takes in a window before it and a `mel` or a `matrix` after it. With `frames.span`, the
    phase is that of a frame in the middle of the span, as in librosa and torch.
    """

    n_fft: int = Field(ge=2, le=MAX_FFT, description="Frames are padded with zeros to this length.")
    parts: Literal["real", "imaginary", "both"] = Field(default="both", description="Which are kept.")

    takes = ("frames",)
    examples = [{"n_fft": 256}, {"n_fft": 255, "parts": "imaginary"}, {"n_fft": 256, "parts": "real"}]

    def _parts_of(self, spectrum: np.ndarray) -> np.ndarray:
        return np.hstack([spectrum.real] * (self.parts != "imaginary") + [spectrum.imag] * (self.parts != "real"))

    def build(self, x: Signal) -> Signal:
        bins, is_both, margin = self.n_fft // 2 + 1, self.parts == "both", x.notes.get("margin", 0)
        if margin + x.bands > self.n_fft:
            raise MelError(f"The frames are longer than {x.origin.key}.n_fft ({self.n_fft}). Raise it.")
        if x.bands * bins * (1 + is_both) > _MAX_WEIGHTS:
            raise MelError(f"'{x.origin.key}' would take over {4 * _MAX_WEIGHTS >> 20} MB. Use shorter frames.")
        samples = margin + np.arange(x.bands)

        def matrix() -> np.ndarray:
            return self._parts_of(np.exp(-2j * np.pi * (np.outer(samples, np.arange(bins)) % self.n_fft) / self.n_fft))

        spectrum = x.matmul(matrix, bins * (1 + is_both), in_runs=True, folds=True).noting(n_fft=self.n_fft)
        if is_both:
            return spectrum.described(content="bands", band_name="real and imaginary parts")
        frequencies = np.fft.rfftfreq(self.n_fft, 1 / x.notes["sample_rate"])
        return spectrum.described(content="bins", band_name="bins", frequencies=frequencies)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        xp.notes["n_fft"] = self.n_fft
        frames = np.pad(np.asarray(x), [(0, 0), (xp.notes.get("margin", 0), 0)])
        return xp.array(self._parts_of(np.fft.rfft(frames, self.n_fft)))
