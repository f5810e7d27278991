"""A segment as a C function: it reads from queues, computes, and hands the steps to its sink, while it can."""

import numpy as np

from tflite_mel.ir import ops
from tflite_mel.ir.node import Node
from tflite_mel.runtime.flatbuffer import TensorInfo

from ..text import block, call
from .body import Array, Body
from .forms import Forms
from .plan import Pass, Segment
from .sources import Sources
from .state import State


class SegmentWriter:
    """Writes a segment. Its arrays lie in the work area from `first_slot` on, after a reduction's `sums`."""

    def __init__(self, segment: Segment, of: Pass, state: State, first_slot: int, sums: str | None) -> None:
        self._segment, self._pass, self._state, self._sums = segment, of, state, sums
        self._math, self._body = state.arithmetic, Body(first_slot)
        self._sources = Sources(segment, of, state, self._body)

    def write(self, features: TensorInfo) -> str:
        """Writes the segment's function, and returns its name."""
        segment, body = self._segment, self._body
        saves = [node for node in self._own_nodes() if node is self._pass.saves]
        forms = Forms(segment, body, self._math, self._sources.load, self._memory, [*saves, segment.result])
        for node in saves:
            body.call("store_features", "job", self._sources.made, array := forms.array(node), "count")
            body.release(array)
        result = forms.array(segment.result)
        if segment.sink == "output":
            self._output(result, features)
        else:
            (self._enqueue if segment.sink == "queue" else self._summarize)(result)
        self._state.make_room_for(body)

        loop = block(
            "for (int moved = 0;; moved = 1)", [*self._sources.count(), "", *body.lines, "", *self._sources.moves()]
        )
        lines = ["${name}_state *const state = job->state;", loop]
        return self._math.code.function("static int", "segment", "task *job, int least", lines, self._about())

    def _own_nodes(self) -> list[Node]:
        """Returns the segment's nodes, without those that it takes from their own queues."""
        readers = self._segment.readers
        return [node for node in self._segment.inputs if node not in readers or readers[node].queue is not node]

    def _about(self) -> str:
        stages = ", ".join(dict.fromkeys(node.origin.title for node in self._own_nodes()))
        sinks = {"queue": "a queue", "summary": f"a summary for {self._segment.goal.origin.title}"}
        return f"Feeds {sinks.get(self._segment.sink, 'the output')}{', through: ' * bool(stages)}{stages}."

    def _memory(self, node: Node, width: int) -> tuple[str, str]:
        return self._state.row((node, self._segment), "memory", node, width), self._state.counter("started", node)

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
            self._body.lines.append(f"if ({self._sources.made} == 0) {first};")

    def _output(self, x: Array, features: TensorInfo) -> None:
        x = self._math.as_values(self._body, x)
        if features.scale:
            limits = np.iinfo(features.dtype)
            self._body.call("store_quantized", "job", "job->written", x, "count", limits.min, limits.max)
        else:
            self._body.call("store_features", "job", "job->written", x, "count")
        self._body.lines.append("job->written += (size_t)count;")
