"""The spectrum of each frame."""

import numpy as np
from pydantic import Field, NonNegativeFloat

from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.ir.scale import Scale
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_FFT, Stage


class Fourier(Stage, kind="fourier"):
    """The magnitude or the power of each frame's DFT: `(re² + im² + offset) ** (power / 2)`."""

    n_fft: int = Field(
        ge=2, le=MAX_FFT, description="Frames are padded with zeros to this length. A prime needs a dense matrix."
    )
    power: int = Field(default=2, ge=1, le=2, description="1 for the magnitude, and 2 for the power.")
    offset: NonNegativeFloat = Field(default=0.0, description="Added to the power, as HiFi-GAN does.")

    takes = ("frames",)
    is_costly = True
    examples = [{"n_fft": 256}, {"n_fft": 315, "power": 1}, {"n_fft": 257}, {"n_fft": 512, "power": 1, "offset": 1e-9}]

    def build(self, x: Signal) -> Signal:
        if x.bands > self.n_fft:
            raise MelError(
                f"The window (frames.length, {x.bands}) is longer than {x.origin.key}.n_fft ({self.n_fft}). "
                f"Raise n_fft to at least {x.bands}, or shorten the window."
            )
        power = x.then(ops.PowerSpectrum(self.n_fft))
        if self.offset:
            power = (power.for_key("offset") + self.offset).described(origin=x.origin)
        return (
            (power if self.power == 2 else power.apply("sqrt"))
            .noting(n_fft=self.n_fft)
            .described(
                content="bins",
                scale=Scale(self.power),
                unit="power" if self.power == 2 else "magnitude",
                band_name="bins",
                frequencies=np.fft.rfftfreq(self.n_fft, 1 / x.notes["sample_rate"]),
            )
        )

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        xp.notes["n_fft"] = self.n_fft
        return (abs(xp.rfft(x, self.n_fft)) ** 2 + self.offset) ** (self.power / 2)
