"""A segment as a C function: it reads from queues, computes, and hands the steps to its sink, while it can."""

from collections.abc import Iterator

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.grid import Grid
from tflite_mel.ir.node import Node
from tflite_mel.runtime.flatbuffer import TensorInfo

from ..text import block, call, plus
from .body import Array, Body
from .forms import Forms, width_of
from .plan import Pass, Reader, Segment, is_summary
from .state import State


def steps_of(grid: Grid, samples: str) -> str:
    """An expression for a signal's number of steps, for a clip that is long enough."""
    if grid.fixed:
        return str(grid.fixed)
    for steps, rounding in grid.roundings:
        rounded = call("rounded_up", _counted(steps, samples), rounding.least, rounding.multiple)
        samples = plus(rounded + f" * {steps.hop}" * (steps.hop > 1), -steps.spare)
    return _counted(grid.steps, samples)


def _counted(steps: Framing, samples: str) -> str:
    total = plus(samples, steps.spare)
    return total if steps.hop == 1 else f"({total}) / {steps.hop}" if " " in total else f"{total} / {steps.hop}"


class SegmentWriter:
    """Its arrays lie in the work area from `first_slot` on. `sums` is where a reduction gathers, before that."""

    def __init__(self, segment: Segment, of: Pass, state: State, first_slot: int, sums: str | None) -> None:
        self._segment, self._pass, self._state, self._sums = segment, of, state, sums
        self._math, self._body = state.arithmetic, Body(first_slot)

    def write(self, features: TensorInfo) -> str:
        """Gives the function's name."""
        segment, body = self._segment, self._body
        saves = [node for node in self._own_nodes() if node is self._pass.saves]
        forms = Forms(segment, body, self._math, self._load, self._memory, [*saves, segment.result])
        for node in saves:
            body.call("store_features", "job", self._made, array := forms.array(node), "count")
            body.release(array)
        result = forms.array(segment.result)
        if segment.sink == "output":
            self._output(result, features)
        else:
            (self._enqueue if segment.sink == "queue" else self._summarize)(result)
        self._state.make_room_for(body)

        loop = block("for (int moved = 0;; moved = 1)", [*self._count(), "", *body.lines, "", *self._moves()])
        lines = ["${name}_state *const state = job->state;", loop]
        return self._math.code.function("static int", "segment", "job *job, int least", lines, self._about())

    def _own_nodes(self) -> list[Node]:
        """All but those that it takes from their own queues."""
        readers = self._segment.readers
        return [node for node in self._segment.inputs if node not in readers or readers[node].queue is not node]

    def _about(self) -> str:
        stages = ", ".join(dict.fromkeys(node.origin.title for node in self._own_nodes()))
        sinks = {"queue": "a queue", "summary": f"a summary for {self._segment.goal.origin.title}"}
        return f"Feeds {sinks.get(self._segment.sink, 'the output')}{', through: ' * bool(stages)}{stages}."

    @property
    def _made(self) -> str:
        """The steps that it has made."""
        return self._state.counter("made", self._segment)

    def _position(self, reader: Reader) -> str:
        return self._state.counter("position", reader)

    def _framing(self, reader: Reader) -> str:
        f = reader.framing
        fields = {"length": f.length, "hop": f.hop, "before": f.before, "after": f.after, "least": reader.least}
        fields["is_padded"] = int(bool(reader.length) or max(f.before, f.after) > 0)
        item = ", ".join(f".{key} = {value}" for key, value in {**fields, "mode": f"PAD_{f.pad_mode.upper()}"}.items())
        return self._math.code.table("framing", "framing", [f"{{{item}}}"], "How a queue is cut into windows.")

    def _ready(self, reader: Reader) -> tuple[str, str]:
        """Expressions for how many steps the reader can give now, and for whether it has given all."""
        queue, position, op = self._state.queues[reader.queue].progress, self._position(reader), reader.length
        if isinstance(op, ops.Fit):
            ready = call("fitted_ready", f"&{queue}", f"&{position}", f"{op.steps} - {self._made}")
            return ready, f"{self._made} == {op.steps}"
        if isinstance(op, ops.Resize):
            place = f"&{position}", f"&{self._state.counter('made', reader)}", self._made, *self._sizes(reader, op)
            return call("resized_ready", f"&{queue}", self._framing(reader), *place), f"{self._made} == {op.steps}"
        if isinstance(op, ops.Multiple):
            rule = f"&{self._state.counter('made', reader)}", op.rounding.least, op.rounding.multiple
            ready = call("rounded_ready", f"&{queue}", position, *rule)
        else:
            ready = call("windows_ready", f"&{queue}", self._framing(reader), position)
        return ready, f"{queue}.ended && !{ready}"

    def _sizes(self, reader: Reader, op: ops.Resize) -> tuple[str, int]:
        return steps_of(reader.queue.grid, "job->samples"), op.steps

    def _moves(self) -> Iterator[str]:
        """After `count` steps."""
        for reader in self._segment.readers.values():
            if not isinstance(reader.length, ops.Resize):
                yield f"{self._position(reader)} += count * {reader.framing.hop};"
            if isinstance(reader.length, ops.Multiple):
                yield f"{self._state.counter('made', reader)} += (size_t)count;"
        if self._state.has_counter("made", self._segment):
            yield f"{self._made} += (size_t)count;"

    def _count(self) -> list[str]:
        """Works out how many steps to make next, and returns if they are too few."""
        segment = self._segment
        limits: list[str] = []
        ends: list[str] = []
        for reader in segment.readers.values():
            limit, end = self._ready(reader)
            limits, ends = [*limits, limit], [*ends, end]
        reads_saved = self._pass.saved in segment.inputs and self._pass.saved not in segment.readers
        if reads_saved or not limits:
            grid = self._pass.saved.grid if self._pass.saved and reads_saved else Grid(fixed=1)
            left = f"{steps_of(grid, 'job->samples')} - {self._made}"
            limits.append(call("up_to_lanes", left))
            ends.append(f"{left} == 0")
        leave = ["return moved;"]
        if segment.sink == "queue":
            own = self._state.queues[segment.goal]
            limits.append(f"{own.capacity} - {own.progress}.steps")
            leave[:0] = [f"if ({end}) {own.progress}.ended = 1;" for end in ends]
        counts = [f"int count = {limits[0]};", *(f"count = smaller(count, {limit});" for limit in limits[1:])]
        # Resized steps come one at a time, so there is no use in waiting for more.
        is_resized = any(isinstance(reader.length, ops.Resize) for reader in segment.readers.values())
        test = "if (count < smaller(least, 1))" if is_resized else "if (count < least)"
        return [*counts, block(test, leave) if leave[1:] else f"{test} return moved;"]

    # Sources

    def _load(self, node: Node, room: int) -> Array:
        body, math = self._body, self._math
        if reader := self._segment.readers.get(node):
            windows = self._windows(node, reader, room)
            return windows if reader.queue is node else self._from_windows(node, reader, windows, room)
        x = math.new(body, node.origin.title, width_of(node), room)
        if is_summary(node):
            body.call("spread", x, self._state.row(node, "summary", node), x.width)
        elif isinstance(node.op, ops.Count):
            body.lines.append(f"{x}[0] = counted({steps_of(node.inputs[0].grid, 'job->samples')});")
        else:
            body.call("load_features", x, "job", self._made, "count")
        return x

    def _windows(self, node: Node, reader: Reader, room: int) -> Array:
        body, queue, framing, filler = self._body, self._state.queues[reader.queue], reader.framing, "NULL"
        about, width = node.origin.title, framing.length * width_of(reader.queue)
        kind = "value" if queue.exponent is None else "word"
        x = body.array(about, kind, width, max(framing.length * queue.width, room), queue.exponent)
        if reader.filler:
            words = self._math.words(reader.filler) * width
            filler = self._math.code.table("word", "filler", words, f"What {about} pads with.")
        scratch = body.scratch(max(framing.length, framing.hop) * queue.width)
        place = (self._framing(reader), self._position(reader), "count")
        body.call("load_windows", x, "job", scratch, queue.data, f"{queue.progress}.steps", queue.width, *place, filler)
        return x

    def _from_windows(self, node: Node, reader: Reader, windows: Array, room: int) -> Array:
        body, math, op = self._body, self._math, node.op
        if isinstance(op, ops.Preemphasis):
            first = f"{self._position(reader)} == 0", self._state.queues[reader.queue].data
            return math.preemphasize(body, windows, op, first)
        if isinstance(op, ops.Resize):
            return self._between(node, math.as_values(body, windows), self._sizes(reader, op))
        if not isinstance(op, ops.Filter):
            return windows
        windows, taps = math.as_values(body, windows), math.numbers("taps", op.taps, f"For {node.origin.title}.")
        x = math.new(body, "filtered", width_of(node), room)
        body.call("filter", x, windows, x.width, len(op.taps), taps, math.number(round(float(op.taps.sum()), 12)))
        body.release(windows)
        return x

    def _between(self, node: Node, pair: Array, sizes: tuple[str, int]) -> Array:
        body, operator, units = self._body, self._math.operator, 2 * sizes[1]
        x, share = self._math.new(body, "resized", width_of(node)), body.name("share")
        rest = call("counted", f"(size_t)({call('resized_place', self._made, *sizes)} % {units})")
        body.lines.append(f"const value {share} = {operator('divide', rest, call('counted', units))};")
        lines = [f"const value rise = {operator('subtract', f'{pair}[i + {x.width}]', f'{pair}[i]')};"]
        lines.append(f"{x}[i] = {operator('add', f'{pair}[i]', operator('multiply', 'rise', share))};")
        body.lines.append(block(f"for (int i = 0; i < {x.width}; i++)", lines))
        body.release(pair)
        return x

    def _memory(self, node: Node) -> tuple[str, str]:
        return self._state.row((node, self._segment), "memory", node), self._state.counter("started", node)

    # Sinks

    def _enqueue(self, x: Array) -> None:
        queue = self._state.queues[self._segment.goal]
        # A queue has one exponent for all its steps, and pads plain words only with zeros.
        is_padded = any(reader.filler for reader in self._pass.readers_of(queue.node))
        x = x if isinstance(x.exponent, int) and not is_padded else self._math.as_values(self._body, x)
        queue.exponent = x.exponent if isinstance(x.exponent, int) else None
        queue.width = x.width * (self._math.words_per_value if x.exponent is None else 1)
        self._body.call("store_rows", f"{queue.data} + {queue.progress}.steps * {queue.width}", x, queue.width, "count")
        self._body.lines.append(f"{queue.progress}.steps += count;")

    def _summarize(self, x: Array) -> None:
        x, node = self._math.as_values(self._body, x), self._segment.goal
        if isinstance(node.op, ops.Reduce):
            gather = {"mean": "add_to_sums", "max": "raise_maxima"}[node.op.function]
            self._body.call(gather, self._sums, x, x.width, "count")
        else:
            first = call(
                "store_rows", self._state.row(node, "summary", node), x, x.width * self._math.words_per_value, 1
            )
            self._body.lines.append(f"if ({self._made} == 0) {first};")

    def _output(self, x: Array, features: TensorInfo) -> None:
        x = self._math.as_values(self._body, x)
        if features.scale:
            limits = np.iinfo(features.dtype)
            self._body.call("store_quantized", "job", "job->written", x, "count", limits.min, limits.max)
        else:
            self._body.call("store_features", "job", "job->written", x, "count")
        self._body.lines.append("job->written += (size_t)count;")
