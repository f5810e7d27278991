"""The constant-Q spectrum."""

import functools
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from tflite_mel.filters import constant_q
from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.scale import Scale
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import BandCount, FrameSize, Stage


class ConstantQ(Stage, kind="constant_q"):
    """`abs(librosa.cqt(...))`. It makes its own centred frames and Hann windows from the samples."""

    bands: BandCount = Field(description="Counted up from `fmin`.")
    fmin: float = Field(ge=1, description="The lowest band's frequency, in Hz.")
    bands_per_octave: int = Field(default=12, ge=1, le=192, description="librosa's `bins_per_octave`.")
    filter_scale: PositiveFloat = Field(default=1.0, description="Under 1, the filters are shorter.")
    sparsity: float = Field(
        default=0.01, ge=0, lt=1, description="The share of each filter's spectrum that is dropped."
    )
    power: int = Field(default=1, ge=1, le=2, description="1 for the magnitude, and 2 for the power.")
    hop: FrameSize = Field(description="It must be halvable once for each octave after the first.")
    pad_mode: Literal["zeros", "reflect"] = Field(
        default="zeros", description="Of each octave. librosa's default was `reflect` before version 0.9."
    )

    takes = ("samples",)
    examples = [
        {"hop": 128, "bands": 30, "fmin": 900},
        {"hop": 160, "bands": 20, "fmin": 220, "pad_mode": "reflect", "power": 2},
    ]

    def _layout(self, sample_rate: int) -> constant_q.Layout:
        sizes = {key: value for key, value in self if key not in ("hop", "pad_mode", "power")}
        return constant_q.layout(sample_rate, self.hop, **sizes)

    def build(self, x: Signal) -> Signal:
        layout = self._layout(x.notes["sample_rate"])
        size, count = layout.size, len(layout.lengths)

        @functools.cache
        def filters() -> np.ndarray:
            # The FFT and the weights on its bins make one matrix, which the file holds once for all octaves.
            weights = np.fft.fft(layout.spectral_filters(), size, axis=0)
            return np.hstack([weights.real, weights.imag])

        octaves: list[Signal] = []
        halvings = 0
        for octave in layout.octaves:
            for _ in range(octave.halvings - halvings):
                x = x.filter(constant_q.decimator(), hop=2, pad_mode="zeros")
            halvings = octave.halvings
            frames = x.frames(Framing(size, octave.hop, size // 2, size // 2, self.pad_mode), is_centred=True)
            squares = frames.matmul(filters, 2 * count, in_runs=True).apply("square")
            power = squares.take_bands(count - octave.bands, count) + squares.take_bands(2 * count - octave.bands)
            octaves.append(power.then(ops.TrimLike(), octaves[0]) if octaves else power)
        gains = np.concatenate([np.full(octave.bands, octave.gain**2) for octave in layout.octaves[::-1]])
        power = octaves[-1].beside(*octaves[-2::-1]) * gains
        return (power if self.power == 2 else power.smooth_sqrt()).described(
            content="bands",
            scale=Scale(self.power),
            unit="power" if self.power == 2 else "magnitude",
            band_name="bins",
            frequencies=self.fmin * 2 ** (np.arange(self.bands) / self.bands_per_octave),
        )

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        layout = self._layout(xp.notes["sample_rate"])
        taps, filters, halvings, octaves = constant_q.decimator(), layout.spectral_filters(), 0, []
        for octave in layout.octaves:
            for _ in range(octave.halvings - halvings):
                x = xp.correlate(xp.extend(x, len(taps) // 2, "zeros"), taps)[::2]
            halvings = octave.halvings
            frames = xp.frame(xp.extend(x, layout.size // 2, self.pad_mode), layout.size, octave.hop)
            octaves.append(abs(xp.rfft(frames, layout.size) @ filters[:, -octave.bands :]) * octave.gain)
        return xp.concat([octave[: len(octaves[0])] for octave in reversed(octaves)], 1) ** self.power
