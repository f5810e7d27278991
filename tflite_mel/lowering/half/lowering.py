"""Each IR op in a form that float16 can compute. An op that is not here is written as for a CPU."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.node import Node, in_order
from tflite_mel.lowering import floats, shared
from tflite_mel.lowering.array_ops import FloatOps, Lowering, Tensor
from tflite_mel.lowering.banded import banded_product
from tflite_mel.lowering.floats import FloatLowering, follows_a_log
from tflite_mel.lowering.half import idioms, spectrum
from tflite_mel.lowering.half.wide import LARGEST, Wide, exact_gain, squares
from tflite_mel.lowering.spectrum import as_rows
from tflite_mel.passes.decompose import decomposition

_POWERS = {"abs": 1.0, "sqrt": 0.5, "square": 2.0, "rsqrt": -0.5}
#: The difference of two such samples still fits in float16.
_LOUDEST_SAMPLE = 32000.0
#: float16 counts exactly only up to 2,048.
_NEED_EXACT_PLACES = (ops.BandsAt, ops.Ranked, ops.RunningSum, ops.SortBands, ops.SortSteps, ops.StepsAt)


def _is_zero(xp: FloatOps, x: Tensor) -> Tensor:
    root = xp.unary("abs", x)
    # Three roots let a factor that float16 holds lift anything over 1e-33 to 1.
    for _ in range(3):
        root = xp.unary("sqrt", root)
    return 1 - xp.binary("minimum", root * 2.0**14, 1.0)


def _apply(xp: FloatOps, op: ops.Apply, x: Tensor) -> Tensor:
    return 1 / (x + _is_zero(xp, x)) if op.function == "reciprocal_or_one" else floats.apply(xp, op, x)


def _combine(xp: FloatOps, op: ops.Combine, a: Tensor, b: Tensor) -> Tensor:
    # The small number that keeps a divisor from zero may be zero itself.
    is_guarded = op.operator == "divide" and not isinstance(b, np.ndarray)
    return shared.combine(xp, op, a, b + _is_zero(xp, b) if is_guarded else b)


class HalfLowering(FloatLowering):
    """Returns a node's tensor, as `FloatLowering` does. Strengths stay `Wide` for as long as their ops allow."""

    lowerings: ClassVar = {
        **{op: lowering for op, lowering in FloatLowering.lowerings.items() if op not in _NEED_EXACT_PLACES},
        ops.Apply: Lowering(_apply),
        ops.Combine: Lowering(_combine),
    }
    #: Gains and logarithms are not decomposed beforehand, since on wide values they cost next to nothing.
    methods: ClassVar = {
        **FloatLowering.methods,
        ops.ClipGain: lambda self, node, op: self(decomposition(node)),
        ops.Gain: lambda self, node, op: _saturated(self._xp, self(decomposition(node))),
        ops.Input: lambda self, node, op: _saturated(self._xp, self._waveform, _LOUDEST_SAMPLE),
        ops.Log: lambda self, node, op: self._log(node, op),
    }

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._wides: dict[Node, Wide | None] = {}

    def __call__(self, node: Node) -> Tensor:
        if node not in self.tensors:
            wide = self._wide(node)
            self.tensors[node] = wide.plain() if wide else self._plain(node)
            if node.op.is_elementwise:
                self._keep_bins(node)
        return self.tensors[node]

    def _plain(self, node: Node) -> Tensor:
        xp, op = self._xp, node.op
        if squared := idioms.smooth_sqrt_of(node):
            return xp.unary("sqrt", xp.binary("maximum", self(squared), 0.0))
        if op == ops.Apply("floor") and (count := idioms.whole_hops_of(node)):
            return self._whole_hops(*count)
        if value := idioms.stand_in_for_zero(node):
            return self(node.inputs[0]) + _is_zero(xp, self(node.inputs[0])) * value
        if idioms.is_infinite_mask(node):
            return self(node.inputs[0]) * LARGEST
        result = self._lowered(node)
        return _saturated(xp, result) if idioms.can_overflow(op) and not isinstance(result, np.ndarray) else result

    def _whole_hops(self, overrun: Node, samples: int, hop: int) -> Tensor:
        """Returns `(samples - overrun) // hop`. A quotient in float16 is too coarse to round down by itself."""
        xp, left = self._xp, samples % hop - self(overrun)
        nearest = xp.unary("floor", left * (1 / hop) + 0.5)
        return nearest + xp.clip(left - nearest * hop, -1, 0) + samples // hop

    def _matrix(self, node: Node, op: ops.Matrix) -> Tensor:
        xp, [source] = self._xp, node.inputs
        if not follows_a_log(source) or op.values().min() >= 0 or source.shape[-1] == 1:
            return super()._matrix(node, op)
        # The level that all bands share cancels in a DCT. Taken round the sums, it adds no rounding to them.
        rows = as_rows(xp, x := self(source))
        level, matrix = xp.reduce("mean", rows, [1]), self._weights(source, op)
        product = xp.matmul(rows - level, matrix) + xp.matmul(level, matrix.sum(0, keepdims=True))
        return xp.reshape_batched(product, x, *node.shape)

    def _log(self, node: Node, op: ops.Log) -> Tensor:
        if (wide := self._wide(node.inputs[0])) and op.offset >= 0:
            return (wide.plus(op.offset) if op.offset else wide).clipped(op.floor).logs()
        # A floor under float16's smallest value is zero there, but its logarithm is not lost.
        least, logs = op.floor or op.offset, self(decomposition(node))
        return self._xp.binary("maximum", logs, math.log(least)) if least > 0 else logs

    def _wide(self, node: Node) -> Wide | None:
        """Returns the node's values in the wide form, or None if it has none."""
        if node not in self._wides:
            self._wides[node] = wide = self._new_wide(node, node.op) if node.inputs else None
            if wide and node.op.is_elementwise:
                self._keep_bins(node)
        return self._wides[node]

    def _new_wide(self, node: Node, op: ops.Op) -> Wide | None:
        xp, source = self._xp, node.inputs[0]
        if isinstance(op, ops.PowerSpectrum):
            return self._wide_spectrum(node, op)
        if op == ops.Apply("exp"):
            return Wide(xp, self(source))
        if (x := self._wide(source)) is None:
            return self._wide_square(source) if op == ops.Apply("square") else None
        if idioms.smooth_sqrt_of(node):
            return x.to_the(0.5)
        if value := idioms.stand_in_for_zero(node):
            return x.with_zeros_as(value)
        if len(node.inputs) == 1:
            return self._of_one(node, op, x)
        if isinstance(op, ops.TrimLike):
            like = self._wide(node.inputs[1])
            return Wide(xp, xp.trim_like(x.logs(), like.exponent if like else self(node.inputs[1])))
        others = [wide for other in node.inputs[1:] if (wide := self._wide(other))]
        return self._of_several(op, x, others) if len(others) == len(node.inputs) - 1 else None

    def _of_one(self, node: Node, op: ops.Op, x: Wide) -> Wide | None:
        xp = self._xp
        match op:
            case _ if (factor := op.constant_factor) is not None and np.all(np.greater(factor, 0)):
                return x.times(factor)
            case ops.Affine() if np.all(np.greater(op.factor, 0)) and np.all(np.greater(op.shift, 0)):
                return x.times(op.factor).plus(op.shift)
            case ops.Apply(function="reciprocal_or_one"):
                return x.with_zeros_as(1.0).to_the(-1.0)
            case ops.Apply() if op.function in _POWERS:
                return x if op.function == "abs" else x.to_the(_POWERS[op.function])
            case ops.Clip() if op.high is None or op.high > 0:
                return x.clipped(op.low, op.high)
            case ops.Bands() if x.mantissa is not None and np.ndim(x.factor) == 0:
                return replace(x, mantissa=self._write(op, x.mantissa))
            case ops.Bands() | ops.BandMax() | ops.Limit() | ops.Reduce(function="max"):
                return Wide(xp, self._write(op, x.logs()))
            case ops.Reduce():
                largest = self._write(replace(op, function="max"), logs := x.logs())
                return Wide(xp, largest + xp.unary("log", self._write(op, xp.unary("exp", logs - largest))))
            case ops.Matrix() if op.values().min() >= 0:
                return self._wide_product(node, op, x.with_mantissa())
        return None

    def _of_several(self, op: ops.Op, x: Wide, others: list[Wide]) -> Wide | None:
        xp, [y, *_] = self._xp, others
        match op:
            case ops.Concat():
                return Wide(xp, xp.concat([part.logs() for part in (x, *others)]))
            case ops.ClipGain():
                return replace(x, exponent=self._write(ops.Combine("add"), x.exponent, y.logs()))
            case ops.Combine(operator="add") if len(x.exponent.shape) == len(y.exponent.shape):
                return x.plus(y)
            case ops.Combine(operator="multiply" | "divide" | "maximum" | "minimum"):
                of_logs: Any = {"multiply": "add", "divide": "subtract"}.get(op.operator, op.operator)
                return Wide(xp, self._write(ops.Combine(of_logs), x.logs(), y.logs()))
        return None

    def _wide_square(self, source: Node) -> Wide | None:
        """Logarithms and what follows them span little, so their squares stay plain."""
        xp = self._xp
        if follows_a_log(source):
            return None
        if source.op == ops.Apply("reciprocal_or_one"):
            divisor = self(source.inputs[0])
            return Wide.of(xp, xp.unary("abs", divisor + _is_zero(xp, divisor))).to_the(-2.0)
        if not source.shape:
            return Wide.of(xp, xp.unary("abs", self(source))).to_the(2.0)
        # A window may hold the waveform's gain, which is better left out until the logarithm.
        if (factor := source.op.constant_factor) is not None and (size := np.abs(factor).max()):
            return squares(xp, [self(source.inputs[0]) * (factor / size)]).times(size**2)
        return squares(xp, [_saturated(xp, self(source))])

    def _wide_spectrum(self, node: Node, op: ops.PowerSpectrum) -> Wide:
        xp, [source] = self._xp, node.inputs
        window, wanted = np.ones(source.shape) * op.window, self._wanted_bins.get(node, range(node.shape[0]))
        emphases = (op.emphasis, *(earlier.op for earlier in in_order(source)))
        is_emphasised = any(getattr(emphasis, "coefficient", 0) > 0.5 for emphasis in emphases)
        plan = spectrum.SplitDft.of(op.n_fft, len(window), wanted, compact=self._compact, is_emphasised=is_emphasised)
        frames = self(source)
        gain = exact_gain(xp, rows := as_rows(xp, frames))
        power = spectrum.power(xp, self._rows_for(op, rows * gain), gain, window, plan)
        mantissa, order = power.mantissa, np.unique(plan.bins, return_index=True)[1]
        if node in self._wanted_bins:
            self.bins[node] = plan.bins
        elif not np.array_equal(order, np.arange(len(plan.bins))):
            mantissa = xp.take(mantissa, order, 1)
        exponent = xp.reshape_batched(power.exponent, frames, 1)
        return Wide(xp, exponent, xp.reshape_batched(mantissa, frames, mantissa.shape[1]), power.factor)

    def _wide_product(self, node: Node, op: ops.Matrix, x: Wide) -> Wide:
        """Each band's weights are scaled to sum to 1, so that it can neither overflow nor vanish."""
        matrix = self._weights(node.inputs[0], op) * np.reshape(x.factor, (-1, 1))
        sums = np.where(matrix.any(0), matrix.sum(0), 1.0)
        product = banded_product(self._xp, as_rows(self._xp, x.mantissa), matrix / sums)
        return replace(x, mantissa=self._xp.reshape_batched(product, x.mantissa, *node.shape), factor=sums)


def _saturated(xp: FloatOps, x: Tensor, largest: float = LARGEST) -> Tensor:
    return xp.clip(x, -largest, largest)
