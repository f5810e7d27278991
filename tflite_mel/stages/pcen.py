"""Per-channel energy normalisation."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from tflite_mel.ir import ops
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import PositiveFloat32, Stage


class Pcen(Stage, kind="pcen"):
    """`(x / (m + epsilon) ** gain + bias) ** power - bias ** power`, where `m` is `x` smoothed over time."""

    smoothing: float = Field(ge=1e-3, le=1, description="The share of the way to `x` that `m` moves in each frame.")
    gain: NonNegativeFloat = Field(default=0.98, description="How much of the smoothed strength is divided out.")
    bias: NonNegativeFloat = Field(default=2.0, description="Added before the root.")
    power: PositiveFloat = Field(default=0.5, description="The root's exponent.")
    epsilon: PositiveFloat32 = Field(default=1e-6, description="Keeps silence from being divided by zero.")
    initial: NonNegativeFloat | Literal["first_frame"] = Field(default=1.0, description="`m` before the first frame.")

    title = "PCEN"
    takes = ("bins", "bands")
    examples = [{"smoothing": 0.025}, {"smoothing": 0.3, "initial": "first_frame", "bias": 0, "power": 0.25}]

    def build(self, x: Signal) -> Signal:
        self.check_linear(x)
        smoothed = x.then(ops.Smooth(self.smoothing, None if self.initial == "first_frame" else self.initial))
        gained = x * _power(smoothed + self.epsilon, -self.gain)
        return (self._compressed(gained) if self.bias else _power(gained, self.power)).described(unit="PCEN")

    def _compressed(self, gained: Signal) -> Signal:
        # (1 + u) ** p - 1 loses a small u to rounding, and a quiet clip has nothing else. There its series is exact.
        u, p = gained / self.bias, self.power
        small = u.clip(high=0.01)
        series = small * (p + small * small.affine(p * (p - 1) * (p - 2) / 6, p * (p - 1) / 2))
        share = ((u - 0.005) * 200).clip(0, 1)
        return (series + share * (_power(u + 1, p) - 1 - series)) * self.bias**p

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        start = x[0] if self.initial == "first_frame" else 0 * x[0] + self.initial
        smoothed = xp.scan(lambda past, now: past + self.smoothing * (now - past), x, start)
        return (x / (smoothed + self.epsilon) ** self.gain + self.bias) ** self.power - self.bias**self.power


def _power(base: Signal, exponent: float) -> Signal:
    # TFLite Micro has no POW.
    return base.clip(low=1e-37).apply("sqrt") if exponent == 0.5 else (base.log(floor=1e-37) * exponent).apply("exp")
