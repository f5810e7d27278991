"""From a spectrum back to each frame's samples."""

import numpy as np
from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_WHOLE_FFT, Stage
from tflite_mel.stages.fourier_parts import dft_parts


class InverseFourier(Stage, kind="inverse_fourier"):
    """`np.fft.irfft` of each frame. It takes real parts beside imaginary ones, or a spectrum that is all real."""

    n_fft: int = Field(ge=2, le=MAX_WHOLE_FFT, description="The samples in each frame that it gives.")

    takes = ("bins", "bands")
    examples = [{"n_fft": 46}, {"n_fft": 23}]

    def build(self, x: Signal) -> Signal:
        size, bins = self.n_fft, self.n_fft // 2 + 1
        if x.bands not in (bins, 2 * bins):
            raise MelError(f"For an n_fft of {size}, '{x.origin.key}' takes {bins} or {2 * bins} bands, not {x.bands}.")
        real, imaginary = x.take_bands(0, bins), None
        if x.bands > bins:
            imaginary = x.take_bands(bins) * (2 * np.arange(bins) % size != 0)
        # The Hartley transform is its own inverse, and is the real part of a DFT less the imaginary part.
        return (
            (self._hartley(*dft_parts(self._hartley(real, imaginary), size)) / size)
            .described(content="frames", band_name="features", frequencies=None)
            .noting(margin=0)
        )

    def _hartley(self, real: Signal, imaginary: Signal | None) -> Signal:
        """Returns the real parts less the imaginary ones, for all `n_fft` bins. The upper half mirrors the lower."""
        lower, upper = (real - imaginary, real + imaginary) if imaginary else (real, real)
        mirrored = np.arange((self.n_fft - 1) // 2, 0, -1)
        return lower.beside(upper.then(ops.PickBands(mirrored))) if len(mirrored) else lower

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        real, imaginary = np.split(np.asarray(x), [self.n_fft // 2 + 1], 1)
        xp.notes["margin"] = 0
        return xp.array(np.fft.irfft(real + 1j * imaginary if imaginary.size else real, self.n_fft))
