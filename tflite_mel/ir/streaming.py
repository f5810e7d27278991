"""Rewrites a graph of the whole clip as one call of a stream: a window becomes a buffer, and smoothing a carried value.

In call `c`, a signal of `n` steps a call holds the clip's steps from `c * n - delay` on. Steps before the clip's
first and after its last hold nothing of use, so an op that pads replaces them. It knows where the clip starts from a
count of calls, and where it ends from the overrun, which the caller writes. The first framing is the exception: the
caller pads it, which keeps the usual stream free of such work. docs/streaming.md has the caller's side.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tflite_mel.ir import micro_ops, ops, stream_ops
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node, Origin, UnsupportedOp
from tflite_mel.ir.signal import Signal
from tflite_mel.ir.timing import StreamLayout

_STEP_BY_STEP = (
    ops.Affine, ops.Apply, ops.Arrange, ops.Bands, ops.Clip, ops.Combine, ops.Concat, ops.FramePreemphasis, ops.Flatten,
    ops.Gain, ops.BandMax, ops.Log, ops.Matrix, ops.PowerSpectrum, micro_ops.MicroBands, micro_ops.MicroFeatures,
)  # fmt: skip


@dataclass(frozen=True)
class Chunk:
    """One call's steps of a signal, and how many steps they lag behind the call's samples."""

    signal: Signal
    delay: int


@dataclass(frozen=True)
class StreamingGraph:
    """One call of a stream."""

    features: Node
    #: The parts of the next state, in order.
    next_state: list[Node]
    state_size: int
    layout: StreamLayout
    #: What became of the whole clip's nodes.
    chunks: dict[Node, Chunk]


def streamed(graph: Graph, samples: int, *, keeps_raw_samples: bool = False, lag: int = 0) -> StreamingGraph:
    """For calls of this many samples. With `keeps_raw_samples`, the history is from before pre-emphasis.

    With a `lag`, the samples come from a resampler, which gives zeros outside the clip. The caller then pads nothing.
    """
    return _Pass(graph, samples, keeps_raw_samples, lag).run()


class _State:
    """Deals out the model's state, and collects the next."""

    def __init__(self) -> None:
        self.size = 0
        self.next: dict[int, Node] = {}

    def reserve(self, steps: int, shape: ops.Shape, origin: Origin) -> Signal:
        kept = Signal(Node.of(stream_ops.State(self.size, steps, shape), [], origin), origin)
        self.size += steps * math.prod(shape)
        return kept

    def keep(self, kept: Signal, source: Signal) -> None:
        """In the next call, `kept` holds the last steps of `source`."""
        assert isinstance(kept.node.op, stream_ops.State)
        self.next[kept.node.op.offset] = source.pad(_steps(kept) - _steps(source), 0).node

    def buffer(self, x: Signal, history: int, kept: Signal | None = None) -> Signal:
        """`x`, after so many of its earlier steps."""
        if not history:
            return x
        kept = kept or self.reserve(history, x.node.shape, x.origin)
        self.keep(kept, buffer := replace(kept, origin=x.origin).then(stream_ops.Append(), x))
        return buffer


class _Pass:
    def __init__(self, graph: Graph, samples: int, keeps_raw_samples: bool, lag: int) -> None:
        self._graph, self._samples, self._lag, self._state = graph, samples, lag, _State()
        self._chunks: dict[Node, Chunk] = {}
        self._calls: Signal | None = None
        self._overrun: Signal | None = None
        self._calls_that_matter = 0

        clip = graph.end_padding or graph.nodes[0]
        self._preemphasis = None if lag else _only_user(graph, clip, ops.SignalPreemphasis)
        first = None if lag else _only_user(graph, self._preemphasis or clip, ops.Frame)
        self._first_framing = first if first and _caller_can_pad(first, graph.timing.steps) else None
        self._emphasises_buffer = bool(keeps_raw_samples and self._preemphasis and self._first_framing)
        # The caller writes into these two, so they come first.
        self._history = self._first_framing and self._reserve_history(self._first_framing)
        self._previous = None
        if self._preemphasis and not self._emphasises_buffer:
            self._previous = self._state.reserve(1, (), self._preemphasis.origin)

    def run(self) -> StreamingGraph:
        rewrites: dict[type[ops.Op], Callable[..., Chunk]] = {
            **dict.fromkeys(_STEP_BY_STEP, self._step_by_step),
            **dict.fromkeys((ops.Filter, ops.Frame, ops.Pad), self._windowed),
            micro_ops.MicroNoise: self._noise_estimate,
            ops.Input: self._input,
            ops.SignalPreemphasis: self._emphasised,
            ops.Smooth: self._smoothed,
            ops.TrimLike: lambda node, op, x, like: x,
        }
        for node in self._graph.nodes:
            if node is self._graph.end_padding:
                self._chunks[node] = self._chunks[node.inputs[0]]
                continue
            if type(node.op) not in rewrites:
                raise UnsupportedOp(node, "streaming")
            inputs = (self._chunks[source] for source in node.inputs)
            own = (Chunk(replace(chunk.signal, origin=node.origin), chunk.delay) for chunk in inputs)
            self._chunks[node] = rewrites[type(node.op)](node, node.op, *own)
        if self._calls:
            self._state.keep(self._calls, (self._calls + 1).clip(high=self._calls_that_matter))
        if self._overrun:
            self._state.keep(self._overrun, self._overrun)
        output = self._chunks[self._graph.output.node]
        parts = [self._state.next[offset] for offset in sorted(self._state.next)]
        return StreamingGraph(output.signal.node, parts, self._state.size, self._layout(output.delay), self._chunks)

    def _layout(self, warm_up: int) -> StreamLayout:
        steps = self._graph.timing.steps
        emphasis: Any = self._preemphasis.op if self._preemphasis else ops.SignalPreemphasis(0.0)
        overrun: Any = self._overrun and self._overrun.node.op
        return StreamLayout(
            history=_steps(self._history) if self._history else 0,
            warm_up_frames=warm_up,
            preemphasis=emphasis.coefficient,
            delay=(warm_up + 1) * steps.hop + steps.before - steps.length,
            extrapolates=emphasis.extrapolates,
            overrun_index=overrun and overrun.offset,
        )

    def _reserve_history(self, node: Node) -> Signal:
        assert isinstance(node.op, ops.Frame)
        framing, others = node.op.framing, (other.op for other in self._graph.nodes if other is not node)
        # Where a later op pads, a frame must wait until the clip is sure to have it. If none does, the caller waits.
        is_padded_later = any(isinstance(op, ops.Windowed) and _pads(op.framing) for op in others)
        waits = max(0, -framing.after) if is_padded_later else 0
        least = max(max(framing.length + waits - framing.hop, framing.before) + self._emphasises_buffer, 1)
        return self._state.reserve(least + (framing.before - least) % framing.hop, (), node.origin)

    def _input(self, node: Node, op: ops.Input) -> Chunk:
        return Chunk(Signal(Node.of(ops.Input(self._samples), [], node.origin), node.origin), self._lag)

    def _step_by_step(self, node: Node, op: ops.Op, *inputs: Chunk) -> Chunk:
        delay = max(chunk.delay for chunk in inputs)
        aligned = [self._state.buffer(x.signal, delay - x.delay).pad(0, x.delay - delay).node for x in inputs]
        return Chunk(Signal(Node.of(op, aligned, node.origin), node.origin), delay)

    def _emphasised(self, node: Node, op: ops.SignalPreemphasis, x: Chunk) -> Chunk:
        if node is self._preemphasis and not self._previous:
            return x
        if op.extrapolates and node is not self._preemphasis:
            return self._extrapolated(node, op, x)
        previous = (node is self._preemphasis and self._previous) or self._state.reserve(1, (), node.origin)
        self._state.keep(previous, x.signal)
        return Chunk(x.signal.then(ops.SignalPreemphasis(op.coefficient), previous), x.delay)

    def _extrapolated(self, node: Node, op: ops.SignalPreemphasis, x: Chunk) -> Chunk:
        """The first result needs the second sample, so all wait for one more."""
        if not self._lag or node.inputs[0] not in (self._graph.nodes[0], self._graph.end_padding):
            raise UnsupportedOp(node, "streaming")
        buffer = self._state.buffer(x.signal, 2)
        before, own, following = buffer.pad(0, -1 - _steps(x.signal)), buffer.pad(-1, -1), buffer.pad(-2, 0)
        age = _positions(own) - self._first_position(x.delay + 1, node.grid.steps, node.origin)
        is_first = (age.apply("abs") * -1 + 1).clip(low=0)
        emphasised = own.then(ops.SignalPreemphasis(op.coefficient), before)
        return Chunk(emphasised + is_first * (own * 2 - following), x.delay + 1)

    def _windowed(self, node: Node, op: ops.Windowed, x: Chunk) -> Chunk:
        framing = op.framing
        if node is self._first_framing and self._history:
            history = reach = _steps(self._history)
            delay = (history - framing.before) // framing.hop
            buffer = self._state.buffer(x.signal, history, self._history)
            if self._emphasises_buffer and self._preemphasis:
                buffer = replace(buffer, origin=self._preemphasis.origin).then(self._preemphasis.op)
        else:
            ahead, back = _mirror_reach(framing)
            delay = max(0, math.ceil((framing.length + ahead - framing.before + x.delay) / framing.hop) - 1)
            reach = delay * framing.hop + framing.before - x.delay
            history = max(0, reach + back)
            buffer = self._state.buffer(x.signal, history)
            if _pads(framing):
                buffer = self._padded(buffer, x.delay + history, node.inputs[0].grid.steps, framing)
        windows = Framing(framing.length, framing.hop, reach - history, framing.length - framing.hop - reach)
        return Chunk(replace(buffer, origin=node.origin).then(replace(op, framing=windows)), delay)

    def _padded(self, buffer: Signal, lag: int, steps: Framing, framing: Framing) -> Signal:
        """The buffer, with padding in place of the steps outside the clip. It starts `lag` steps before the call."""
        first, last = self._first_position(lag, steps, buffer.origin), self._last_position(lag, steps, buffer.origin)
        position = _positions(buffer)
        if framing.pad_mode == "zeros":
            return buffer * ((position - first).minimum(last - position) + 1).clip(0, 1)
        if framing.pad_mode == "edge":
            source = position.maximum(first).minimum(last)
        else:
            # The mirrors stand on the end steps or beside them. A short clip is reflected again and again.
            margin = 0.5 * (framing.pad_mode == "symmetric")
            mirror = first - margin
            period = (last - mirror + margin) * 2
            phase = (position - mirror).apply("abs").then(ops.Combine("modulo"), period.clip(low=1))
            source = mirror + phase.minimum(period - phase)
        return buffer.then(stream_ops.Take(), source.clip(0, _steps(buffer) - 1))

    def _first_position(self, lag: int, steps: Framing, origin: Origin) -> Signal:
        """Where the clip's first step lies, counted from `lag` steps before the call. Far back, it stays put."""
        per_call = self._samples // steps.hop
        self._calls = self._calls or self._state.reserve(1, (), origin)
        self._calls_that_matter = max(self._calls_that_matter, lag // per_call + 1)
        return self._calls.affine(-per_call, lag)

    def _last_position(self, lag: int, steps: Framing, origin: Origin) -> Signal:
        """Likewise for the clip's last step. Until the caller gives an overrun, it lies past the call's own."""
        self._overrun = self._overrun or self._state.reserve(1, (), origin)
        # This is Framing.count, less one. The half keeps rounding from tipping the floor.
        spare = self._samples + steps.before + steps.after - steps.length + 0.5
        return self._overrun.affine(-1 / steps.hop, spare / steps.hop).apply("floor") + lag

    def _smoothed(self, node: Node, op: ops.Smooth, x: Chunk) -> Chunk:
        kept = self._state.reserve(1, node.shape, node.origin)
        age = _positions(x.signal) - self._first_position(x.delay, node.grid.steps, node.origin)
        has_started = (age + 1).clip(0, 1)
        is_first = has_started - age.clip(0, 1)
        rest = 1 - op.share
        start = x.signal * (is_first * rest) if op.initial is None else is_first * (rest * op.initial)
        smoothed = (x.signal * (has_started * op.share) + start).then(stream_ops.Decay(op), kept)
        self._state.keep(kept, smoothed)
        return Chunk(smoothed, x.delay)

    def _noise_estimate(self, node: Node, op: micro_ops.MicroNoise, x: Chunk) -> Chunk:
        kept, bands = self._state.reserve(1, node.shape, node.origin), x.signal
        if x.delay:
            # The estimate starts at zero, and stays there as long as the bands do.
            age = _positions(bands) - self._first_position(x.delay, node.grid.steps, node.origin)
            bands = bands * (age + 1).clip(0, 1)
        self._state.keep(kept, estimate := bands.then(op, kept))
        return Chunk(estimate, x.delay)


def _steps(x: Signal) -> int:
    assert x.node.grid.fixed
    return x.node.grid.fixed


def _positions(x: Signal) -> Signal:
    return Signal(Node.of(stream_ops.Positions(_steps(x)), [], x.origin), x.origin)


def _pads(framing: Framing) -> bool:
    return framing.before > 0 or framing.after > 0


def _caller_can_pad(first: Node, steps: Framing) -> bool:
    """The caller knows only the output's steps, so their edges must cover those of the first framing."""
    assert isinstance(first.op, ops.Frame)
    own = first.op.framing
    is_covered = (steps.before, steps.pad_mode) == (own.before, own.pad_mode) and steps.after >= own.after
    return is_covered and not first.op.is_centred


def _only_user(graph: Graph, node: Node, kind: type[ops.Op]) -> Node | None:
    users = [user for user in graph.nodes if node in user.inputs]
    return users[0] if len(users) == 1 and isinstance(users[0].op, kind) else None


def _mirror_reach(framing: Framing) -> tuple[int, int]:
    """How far past a window's end, and before its start, lie the steps that decide whether it exists and pad it."""
    # How far from a padded step the step that it shows can be, for each step of padding.
    spread = {"zeros": 0, "edge": 1, "symmetric": 2, "reflect": 2}[framing.pad_mode]
    ahead, back = (spread * padding - (framing.length - 1) for padding in (framing.before, framing.after))
    return max(0, ahead, -framing.after), max(0, back)
