"""Each IR op in float32 array ops. A signal is [batch, steps, *shape].

Several forms here that look roundabout are there for precision, so nothing may reassociate them.
"""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from tflite_mel.ir import micro_ops, ops, stream_ops
from tflite_mel.ir.node import Node, UnsupportedOp, in_order
from tflite_mel.lowering import filtering, framed_product, lengths, scalar_dft, slicing, spectrum
from tflite_mel.lowering.array_ops import FloatOps, Tensor
from tflite_mel.lowering.banded import in_order_of, plan_blocks
from tflite_mel.lowering.cost import XNNPACK, Costs
from tflite_mel.lowering.dft_plans import DenseDft, DftPlan, bins_used_by, cheapest_plan
from tflite_mel.lowering.microfrontend import bands, features, noise
from tflite_mel.lowering.weak_bass import precise_spectra

_ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}


class FloatLowering:
    """Gives a node's tensor, writing what it needs on the way.

    A `compact` DFT is smaller and a little slower, and has no grouped convolution. With `costs` of kernels that have
    no vector lanes, there is no convolution at all.
    """

    def __init__(
        self,
        xp: FloatOps,
        outputs: Iterable[Node],
        waveform: Tensor,
        state: Tensor = None,
        *,
        compact: bool,
        costs: Costs = XNNPACK,
    ) -> None:
        self._xp, self._waveform, self._state, self._compact = xp, waveform, state, compact
        self._costs = costs
        #: Those written so far. A node that another op took in has none.
        self.tensors: dict[Node, Tensor] = {}
        #: For a spectrum on its way to a matrix, the frequency bin in each column. They are in the DFT's own order.
        self.bins: dict[Node, np.ndarray] = {}
        self._forms: dict[type[ops.Op], Callable[..., Tensor]] = {
            micro_ops.MicroBands: lambda op, frames: bands.bands(xp, op, frames),
            micro_ops.MicroFeatures: lambda op, *inputs: features.features(xp, op, *inputs),
            micro_ops.MicroNoise: lambda op, *inputs: noise.noise(xp, op, *inputs),
            ops.Affine: self._affine,
            ops.Apply: self._apply,
            ops.Arrange: lambda op, x: slicing.arrange(xp, x, op.layout),
            ops.Bands: lambda op, x: x[:, :, op.start : op.stop],
            ops.Clip: self._clip,
            ops.Combine: self._combine,
            ops.Concat: lambda op, *parts: xp.concat(parts),
            ops.Count: lambda op, x: xp.count(x),
            ops.FramePreemphasis: self._emphasize,
            ops.Filter: self._filter,
            ops.PadOrTrim: self._fit,
            ops.Flatten: lambda op, x: xp.reshape_batched(x, x, math.prod(x.shape[2:])),
            ops.Frame: self._frame,
            ops.Gain: self._gain,
            ops.Input: lambda op: self._waveform,
            ops.BandMax: lambda op, x: xp.reduce("max", x, [2]),
            ops.Log: self._log,
            ops.Limit: lambda op, x: xp.at_most(x, op.steps),
            ops.PadToMultiple: lambda op, x: lengths.pad_to_multiple(xp, x, op),
            ops.Pad: lambda op, x: filtering.pad(xp, x, op),
            ops.SignalPreemphasis: lambda op, x, *before: filtering.preemphasis(xp, x, op, *before),
            ops.Reduce: lambda op, x: xp.reduce(op.function, x, range(1, len(x.shape) if op.over_bands else 2)),
            ops.Resize: lambda op, x: lengths.resize(xp, x, op),
            ops.Smooth: self._smooth,
            ops.TrimLike: lambda op, x, like: xp.trim_like(x, like),
            stream_ops.Append: lambda op, *parts: xp.concat(parts, 1),
            stream_ops.Decay: lambda op, drive, start: filtering.decay(xp, drive, start, op.smooth),
            stream_ops.Positions: lambda op: np.arange(op.steps, dtype=np.float32)[None],
            stream_ops.State: lambda op: slicing.part_of_state(xp, self._state, op),
            stream_ops.Take: self._take,
        }
        # These two look at their neighbours in the graph.
        self._patterns: dict[type[ops.Op], Callable[..., Tensor]] = {
            ops.Matrix: self._matrix,
            ops.PowerSpectrum: self._power_spectrum,
        }
        nodes = in_order(*outputs)
        for node in nodes:
            if type(node.op) not in {*self._forms, *self._patterns}:
                raise UnsupportedOp(node, xp.name)
        self._precise = precise_spectra(nodes)
        self._wanted_bins = _bins_that_matrices_want(nodes)

    def __call__(self, node: Node) -> Tensor:
        if node not in self.tensors:
            if pattern := self._patterns.get(type(node.op)):
                self.tensors[node] = pattern(node, node.op)
            else:
                if isinstance(node.op, ops.Gain):
                    # The clip's own gain comes first, so that the samples need not be kept for it through the DFT.
                    self(node.inputs[-1])
                self.tensors[node] = self._forms[type(node.op)](node.op, *map(self, node.inputs))
                if node.inputs and node.inputs[0] in self.bins:
                    self.bins[node] = self.bins[node.inputs[0]]
        return self.tensors[node]

    def _power_spectrum(self, node: Node, op: ops.PowerSpectrum) -> Tensor:
        if node in self._precise:
            return self(self._precise[node])
        xp, steps = self._xp, spectrum.FrameSteps.before(node)
        wanted = self._wanted_bins.get(node, range(op.n_fft // 2 + 1))
        plan, source = self._plan(op.n_fft, len(steps.window), wanted), steps.source
        if isinstance(plan, DenseDft):
            like = self(source)
            power = spectrum.dense_power(xp, spectrum.as_rows(xp, like), steps.folded_into(plan))
        elif isinstance(plan, scalar_dft.ScalarDft):
            like = self(source)
            groups = scalar_dft.in_groups(xp, like)
            emphasized = (spectrum.as_rows(xp, self._emphasize(steps.emphasis, rows)) for rows in groups)
            power = xp.concat([scalar_dft.scalar_power(xp, rows, steps.window, plan) for rows in emphasized], 0)
        elif (
            isinstance(source.op, ops.Frame) and steps.only_windows and spectrum.shares_halves(source.op.framing, plan)
        ):
            like = self(source.inputs[0])
            power = spectrum.power_of_shared_halves(xp, like, source.op.framing, steps.window, plan)
        else:
            like = self(source)
            rows = spectrum.as_rows(xp, self._emphasize(steps.emphasis, like))
            power = spectrum.factored_power(xp, rows, steps.window, plan)
        if node in self._wanted_bins:
            self.bins[node] = plan.bins
        elif not isinstance(plan, DenseDft):
            power = xp.take(power, np.unique(plan.bins, return_index=True)[1], 1)
        return xp.reshape_batched(power, like, power.shape[1])

    def _plan(self, n_fft: int, length: int, wanted: range) -> DftPlan | scalar_dft.ScalarDft:
        if self._costs.is_scalar:
            return scalar_dft.cheapest_plan(n_fft, length, wanted, self._costs)
        return cheapest_plan(n_fft, length, wanted, compact=self._compact)

    def _matrix(self, node: Node, op: ops.Matrix) -> Tensor:
        xp, [source], matrix = self._xp, node.inputs, op.values()
        if isinstance(source.op, ops.Frame) and framed_product.suits(op, source.op.framing):
            return framed_product.framed_product(xp, self(source.inputs[0]), source.op.framing, op)
        x = self(source)
        if source in self.bins:
            # Reordering the matrix to match the bins costs nothing at run time.
            matrix = in_order_of(self.bins[source], matrix)
        if x.shape[-1] % 4 and any(isinstance(earlier.op, ops.Log) for earlier in in_order(source)):
            # LiteRT's GPU backend holds bands in fours. The log of a spare lane is -inf, which a product makes NaN.
            x = xp.binary("maximum", x, -1e30)
        rows = spectrum.as_rows(xp, x)
        product = spectrum.matmul_in_runs(xp, rows, matrix) if op.in_runs else self._in_blocks(rows, matrix)
        return xp.reshape_batched(product, x, *node.shape)

    def _in_blocks(self, rows: Tensor, matrix: np.ndarray) -> Tensor:
        xp, blocks = self._xp, plan_blocks(matrix, self._costs)
        return xp.concat([xp.matmul(rows[:, b.rows], matrix[b.rows, b.bands]) for b in blocks])

    def _affine(self, op: ops.Affine, x: Tensor) -> Tensor:
        x = x * op.factor if np.any(op.factor != 1) else x
        return x + op.shift if np.any(op.shift) else x

    def _gain(self, op: ops.Gain, x: Tensor, per_clip: Tensor = None) -> Tensor:
        return x * op.factor if per_clip is None else self._combine(ops.Combine("multiply"), x, per_clip)

    def _clip(self, op: ops.Clip, x: Tensor) -> Tensor:
        x = x if op.low is None else self._xp.binary("maximum", x, op.low)
        return x if op.high is None else self._xp.binary("minimum", x, op.high)

    def _log(self, op: ops.Log, x: Tensor) -> Tensor:
        return self._xp.unary("log", self._clip(ops.Clip(op.floor), self._affine(ops.Affine(shift=op.offset), x)))

    def _apply(self, op: ops.Apply, x: Tensor) -> Tensor:
        if op.function != "reciprocal_or_one":
            return self._xp.unary(op.function, x)
        return 1 / (x + (1 - self._xp.binary("minimum", self._xp.unary("abs", x) * 1e30, 1.0)))

    def _combine(self, op: ops.Combine, a: Tensor, b: Tensor) -> Tensor:
        rank = max(len(a.shape), len(b.shape))
        a, b = (self._with_rank(x, rank) for x in (a, b))
        return _ARITHMETIC[op.operator](a, b) if op.operator in _ARITHMETIC else self._xp.binary(op.operator, a, b)

    def _with_rank(self, x: Tensor, rank: int) -> Tensor:
        """With axes of size 1 after its own."""
        ones = [1] * (rank - len(x.shape))
        if isinstance(x, np.ndarray):
            return x.reshape(*x.shape, *ones)
        return self._xp.reshape_batched(x, x, *x.shape[2:], *ones) if ones else x

    def _emphasize(self, op: ops.FramePreemphasis, frames: Tensor) -> Tensor:
        xp, rows = self._xp, spectrum.as_rows(self._xp, frames)
        centred = rows - xp.reduce("mean", rows, [1]) if op.remove_mean else rows
        if op.coefficient:
            centred = filtering.emphasise(rows, xp.concat([rows[:, :1], rows[:, :-1]]), op.coefficient, centred)
        return xp.reshape_batched(centred, frames, frames.shape[-1])

    def _frame(self, op: ops.Frame, x: Tensor) -> Tensor:
        return slicing.split_steps(self._xp, *filtering.mirrored_if_centred(self._xp, x, op))

    def _filter(self, op: ops.Filter, x: Tensor) -> Tensor:
        if len(op.taps) == 1:
            return self._affine(ops.Affine(op.taps[0]), slicing.pad(self._xp, x, op.framing)[:, :: op.framing.hop])
        if len(x.shape) == 2:
            return filtering.filter_samples(self._xp, x, op, self._costs)
        return (filtering.filter_by_shifts if self._costs.is_scalar else filtering.filter_bands)(self._xp, x, op)

    def _smooth(self, op: ops.Smooth, x: Tensor) -> Tensor:
        first = self._xp.trim(x, 1)
        start = first if op.initial is None else self._filled_like(first, op.initial)
        return filtering.decay(self._xp, x * op.share, start, op)

    def _filled_like(self, x: Tensor, value: float) -> Tensor:
        # TFLiteConverter folds `0 * x` to a wrong shape.
        return self._xp.binary("minimum", self._xp.binary("maximum", x, value), value)

    def _fit(self, op: ops.PadOrTrim, x: Tensor) -> Tensor:
        if op.padding in ("whole", "fill"):
            return lengths.repeat(self._xp, x, op)
        fitted = slicing.fit(self._xp, x, op.steps)
        if not op.value or (x.shape[1] or 0) >= op.steps:
            return fitted
        # The value is added to the new steps alone. Added to all and taken off again, it would round weak ones away.
        own_steps = slicing.fit(self._xp, self._filled_like(x[:, :, :1], op.value), op.steps)
        return fitted + (op.value - own_steps)

    def _take(self, op: stream_ops.Take, x: Tensor, positions: Tensor) -> Tensor:
        xp, (batch, steps, *shape) = self._xp, x.shape
        # GPUs take only a vector of indices, so the clips are laid end to end.
        indices = self._affine(ops.Affine(shift=steps * np.arange(batch)[:, None]), positions)
        taken = xp.take(xp.reshape(x, -1, math.prod(shape)), xp.reshape(indices, -1), 0)
        return xp.reshape_batched(taken, x, *shape)


def _bins_that_matrices_want(nodes: list[Node]) -> dict[Node, range]:
    """For each PowerSpectrum that goes only into a matrix, and by ops that treat all bins alike."""
    users = Counter(source for node in nodes for source in node.inputs)
    wanted = {}
    for node in nodes:
        if isinstance(node.op, ops.Matrix):
            source = node.inputs[0]
            while users[source] == 1 and _treats_bins_alike(source.op):
                source = source.inputs[0]
            if users[source] == 1 and isinstance(source.op, ops.PowerSpectrum):
                wanted[source] = bins_used_by(node.op.values())
    return wanted


def _treats_bins_alike(op: ops.Op) -> bool:
    if isinstance(op, ops.Affine):
        return np.ndim(op.factor) == np.ndim(op.shift) == 0
    return isinstance(op, ops.Apply | ops.Clip | ops.Gain | ops.Log)
