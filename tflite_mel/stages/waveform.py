"""What is done to the samples before they are framed."""

from typing import Annotated, Literal

from pydantic import Field

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import MAX_SAMPLES, Fraction, Stage

#: Added to the variance by `normalize: standard`, as wav2vec 2.0 does.
_EPSILON = 1e-7


class Waveform(Stage, kind="waveform"):
    """Conditions the samples, in the order of its keys."""

    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES)] | None = Field(
        default=None, description="Pad with zeros, or trim, to this length."
    )
    normalize: Literal["peak", "signed_peak", "standard"] | None = Field(
        default=None,
        description="`peak` divides by the largest magnitude, and `signed_peak` by the largest sample. A peak of zero "
        "divides nothing. `standard` gives `(x - mean) / sqrt(variance + 1e-7)`.",
    )
    gain: float = Field(
        default=1.0,
        ge=1e-12,
        le=1e12,
        description="The input is always at full scale 1. Use 32768 for a front end that reads 16-bit integers.",
    )
    preemphasis: Fraction = Field(default=0.0, description="`x[n] - c * x[n - 1]`, before the edges are padded.")
    preemphasis_start: Literal["zero", "extrapolated"] = Field(
        default="zero",
        description="The sample before the first. `extrapolated` makes the first result `3 x[0] - x[1]`, as "
        "`librosa.effects.preemphasis` does.",
    )

    takes = ("samples",)
    examples = [
        {"gain": 32768, "preemphasis": 0.9},
        {"preemphasis": 0.97, "preemphasis_start": "extrapolated"},
        {"samples": 9000, "normalize": "peak"},
        {"normalize": "signed_peak", "gain": 0.5},
        {"normalize": "standard", "preemphasis": 0.97},
    ]

    @property
    def extrapolates(self) -> bool:
        """Whether the pre-emphasis starts as librosa's does."""
        return bool(self.preemphasis) and self.preemphasis_start == "extrapolated"

    def build(self, x: Signal) -> Signal:
        origin = x.origin
        if self.samples:
            x = x.for_key("samples").then(ops.Fit(self.samples, name=f"{origin.key}.samples")).described(origin=origin)
        if self.normalize:
            x = self._normalized(x.for_key("normalize")).described(origin=origin)
        x = x.gain(self.gain)
        if self.preemphasis:
            key = "preemphasis_start" if self.extrapolates else "preemphasis"
            x = x.for_key(key).then(ops.Preemphasis(self.preemphasis, self.extrapolates))
        return x

    def _normalized(self, x: Signal) -> Signal:
        if self.normalize == "standard":
            centred = x - x.mean()
            return centred.gain((centred.apply("square").mean() + _EPSILON).apply("rsqrt"))
        return x.gain((x.apply("abs") if self.normalize == "peak" else x).max().apply("reciprocal_or_one"))

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        if self.samples:
            x = xp.fit(x, self.samples)
        if self.normalize == "standard":
            x = x - xp.mean(x)
            x = x / (xp.mean(x**2) + _EPSILON) ** 0.5
        elif self.normalize:
            x = x / (float(xp.max(abs(x) if self.normalize == "peak" else x)) or 1.0)
        start = 2 * x[:1] - x[1:2] if self.extrapolates else 0 * x[:1]
        return self.gain * (x + xp.concat([start, -self.preemphasis * x[:-1]], 0))
