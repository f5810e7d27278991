"""TFLite Micro's microfrontend."""

import functools
from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from tflite_mel.errors import MelError
from tflite_mel.filters import microfrontend as tables
from tflite_mel.ir import micro_ops
from tflite_mel.ir.framing import Framing, enclosing_power_of_two
from tflite_mel.ir.node import in_order
from tflite_mel.ir.signal import Signal
from tflite_mel.reference import microfrontend as steps
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import BandCount, Fraction, FrameSize, Stage

#: What micro_speech and microWakeWord divide the library's result by.
DIVISOR = 25.6
_LARGEST_GAIN_SHIFT = 20
#: The reference transforms so many samples at a time, which bounds its memory.
_BLOCK_SAMPLES = 1 << 16


class Microfrontend(Stage, kind="microfrontend"):
    """TFLite Micro's integer front end, bit for bit: window, 16-bit FFT, mel bands, noise reduction, PCAN and log.

    The defaults are the library's at 16 kHz. Samples become int16 by being multiplied by 32768, clipped and truncated.
    Stages before it may only pad or cut the clip. [Presets](presets.md#the-microfrontend) has more.
    """

    length: int = Field(
        default=400, ge=16, le=4096, description="The samples in a window. The FFT takes the next power of two."
    )
    hop: FrameSize = Field(default=160, description="The samples from one frame to the next.")
    bands: BandCount = Field(default=32, description="The library's `num_channels`.")
    fmin: float = Field(default=125.0, ge=0, le=1e6, description="The lower band limit, in Hz.")
    fmax: float = Field(default=7500.0, gt=0, le=1e6, description="The upper one. It is under the Nyquist frequency.")
    smoothing_bits: int = Field(default=10, ge=0, le=12, description="The fraction bits of the noise estimate.")
    even_smoothing: Fraction = Field(
        default=0.025, description="The share of the way to an even band that its noise estimate moves in each frame."
    )
    odd_smoothing: Fraction = Field(default=0.06, description="Likewise for odd bands.")
    min_signal_remaining: Fraction = Field(
        default=0.05, description="The share of a band that noise reduction leaves. 1 turns it off."
    )
    pcan: bool = Field(default=False, description="Divide each band by a power of its noise estimate.")
    pcan_strength: Fraction = Field(default=0.95, description="That power.")
    pcan_offset: float = Field(default=80.0, ge=0, le=1e9, description="Added to the estimate first.")
    gain_bits: int = Field(default=21, ge=10, le=31, description="The fraction bits of PCAN's gain.")
    log: bool = Field(default=True, description="Take the natural logarithm.")
    scale_shift: int = Field(default=6, ge=0, le=11, description="The fraction bits of the logarithm.")
    raw: bool = Field(default=False, description="Give the library's uint16 result, and not that over 25.6.")
    table_precision: tables.TablePrecision = Field(
        default="float64",
        description="Of the arithmetic that makes the window and the bank. TensorFlow has `float64`, and "
        "pymicro-features `float32`.",
    )
    weights: tables.WeightRounding = Field(
        default="rounded", description="How the bank's weights become whole. TFLite Micro's signal ops truncate them."
    )
    peak_search: Literal["skips", "restarts"] = Field(
        default="skips",
        description="What the search for a frame's peak does at a windowed sample of -32768, whose magnitude "
        "overflows. In TFLite Micro's signal ops it `restarts`.",
    )
    classifier_input: Literal["quantized", "codes"] = Field(
        default="quantized",
        description="What `join` feeds an int8 classifier: the features `quantized` by the classifier's own scale, or "
        "micro_speech's int8 `codes` whatever that scale is.",
    )

    title = "the microfrontend"
    takes = ("samples",)
    examples = [{"length": 200, "hop": 160, "bands": 24, "pcan": True, "peak_search": "restarts"}]

    @model_validator(mode="after")
    def _check(self) -> "Microfrontend":
        if self.fmin >= self.fmax:
            raise ValueError(f"'fmin' ({self.fmin:g}) must be under 'fmax' ({self.fmax:g})")
        # The library would shift by a negative number of bits, which C leaves undefined.
        if self.pcan and self.smoothing_bits < self._correction_bits:
            raise ValueError(f"with PCAN at this length, 'smoothing_bits' must be at least {self._correction_bits}")
        if self.pcan and not 0 <= self._gain_shift <= _LARGEST_GAIN_SHIFT:
            least = self.gain_bits - self._gain_shift
            most = min(least + _LARGEST_GAIN_SHIFT, 31)
            raise ValueError(f"with PCAN at this length, 'gain_bits' must be from {least} to {most}")
        return self

    @property
    def _n_fft(self) -> int:
        return enclosing_power_of_two(self.length)

    @property
    def _correction_bits(self) -> int:
        """The FFT divides by its size, and the root of the bank's weights multiplies by 64."""
        return self._n_fft.bit_length() - 1 - tables.WEIGHT_BITS // 2

    @property
    def _gain_shift(self) -> int:
        return self.gain_bits - self._correction_bits - 12

    @property
    def _window(self) -> np.ndarray:
        return tables.window(self.length, self.table_precision)

    @property
    def _shares(self) -> np.ndarray:
        return np.resize([tables.share(self.even_smoothing), tables.share(self.odd_smoothing)], self.bands)

    @property
    def _gains(self) -> np.ndarray:
        input_bits = self.smoothing_bits - self._correction_bits
        return tables.gain_curve(self.pcan_strength, self.pcan_offset, self.gain_bits, input_bits)

    def _bank(self, sample_rate: int) -> np.ndarray:
        limits = self.fmin, self.fmax
        return tables.bank(sample_rate, self._n_fft, self.bands, limits, self.table_precision, self.weights)

    def _check_suits(self, x: Signal) -> None:
        key, rate = x.origin.key, x.notes["sample_rate"]
        if changed := [node for node in in_order(x.node)[1:] if not node.op.only_moves]:
            raise MelError(
                f"'{key}' is exact only on the samples as they are, but '{changed[0].origin.key}' changes them first. "
                "Leave that out, and apply it to the audio itself."
            )
        if self.fmax >= rate / 2 or len(self._bank(rate)) > self._n_fft // 2:
            raise MelError(f"{key}.fmax is {self.fmax:g} Hz. Lower it to under the Nyquist frequency, {rate / 2:g} Hz.")
        if not self._bank(rate).any():
            raise MelError(f"No bin of '{key}' lies between fmin and fmax. Move them apart, or raise its length.")

    def build(self, x: Signal) -> Signal:
        self._check_suits(x)
        bank, restarts = self._bank(x.notes["sample_rate"]), self.peak_search == "restarts"
        frames = x.frames(Framing(self.length, self.hop))
        bands = frames.then(micro_ops.MicroBands(self._window, self._n_fft, bank, restarts))
        features = micro_ops.MicroFeatures(
            noise_bits=self.smoothing_bits,
            least_share=tables.share(self.min_signal_remaining),
            gains=self._gains if self.pcan else None,
            gain_shift=self._gain_shift,
            correction_bits=self._correction_bits,
            log_shift=self.scale_shift if self.log else None,
            is_divided=not self.raw,
        )
        result = bands.then(features, bands.then(micro_ops.MicroNoise(self._shares, self.smoothing_bits)))
        peaks = np.linspace(np.log1p(self.fmin / 700), np.log1p(self.fmax / 700), self.bands + 2)[1:-1]
        return result.described(content="bands", band_name="mel bands", frequencies=700 * np.expm1(peaks))

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        bank, restarts = self._bank(xp.notes["sample_rate"]), self.peak_search == "restarts"
        frames = np.asarray(xp.frame(x, self.length, self.hop))
        blocks = np.array_split(frames, min(len(frames), 1 + frames.size // _BLOCK_SAMPLES))
        to_bands = functools.partial(steps.bands, window=self._window, n_fft=self._n_fft, bank=bank)
        bands = np.concatenate([to_bands(steps.to_pcm(block), restarts_peak=restarts) for block in blocks])
        noise = steps.noise_estimates(bands, self._shares, self.smoothing_bits)
        result = steps.without_noise(bands, noise, self.smoothing_bits, tables.share(self.min_signal_remaining))
        if self.pcan:
            result = steps.pcan(result, noise, self._gains, self._gain_shift)
        if self.log:
            result = steps.logarithm(result, self._correction_bits, self.scale_shift)
        return xp.array(np.minimum(result, 65535) * (1.0 if self.raw else 1 / DIVISOR))

    def warnings(self, x: Signal) -> Iterator[str]:
        if empty := np.count_nonzero(~self._bank(x.notes["sample_rate"]).any(0)):
            yield f"{empty} of the bands of '{x.origin.key}' hold no bin. Use fewer bands, or raise its length."
