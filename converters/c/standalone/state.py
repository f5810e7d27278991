"""Deals out the fields of the state, which is all the memory that the code has."""

from dataclasses import dataclass

from tflite_mel.ir.node import Node

from .arithmetic import Arithmetic
from .body import Body
from .forms import width_of
from .plan import Pass
from .sequel import Sequel

#: Samples are moved at least so many at a time for each lane, even if their reader takes them one by one.
_SAMPLE_RUN = 32


@dataclass
class Queue:
    """The latest steps of a signal."""

    number: int
    node: Node
    #: It holds `steps + (lanes - 1) * per_lane`.
    steps: int = 0
    per_lane: int = 0
    #: The words in a step.
    width: int = 0
    #: In fixed point, it holds plain words that count in steps of two to this power.
    exponent: int | None = None

    @property
    def data(self) -> str:
        """The queue's array."""
        return f"state->queue_{self.number}"

    @property
    def progress(self) -> str:
        """How full it is, and whether more will come."""
        return f"state->progress.queue[{self.number}]"

    @property
    def capacity(self) -> str:
        """The macro for the steps that it holds."""
        return f"QUEUE_{self.number}_STEPS"

    def steps_with(self, lanes: str | None) -> str:
        """Returns an expression for the steps that the queue holds. None stands for one lane."""
        return f"({self.steps} + ({lanes} - 1) * {self.per_lane})" if lanes else str(self.steps)


class State:
    """Passes share the queue of a signal, the first of which is the clip's."""

    def __init__(self, passes: list[Pass], arithmetic: Arithmetic, input_words: int = 0) -> None:
        self.arithmetic = arithmetic
        #: What mixing down and resampling take, if the input needs either.
        self.input_words = input_words
        self.queues: dict[Node, Queue] = {}
        for each in passes:
            for node in each.queues:
                queue = self.queues.setdefault(node, Queue(len(self.queues), node))
                steps, per_lane = each.capacity(node)
                extra = 0 if node.shape and not node.op.is_audio_input else max(0, _SAMPLE_RUN - per_lane)
                queue.steps, queue.per_lane = max(queue.steps, steps + extra), max(queue.per_lane, per_lane + extra)
        audio = next(iter(self.queues.values()))
        audio.width, audio.exponent = width_of(audio.node), arithmetic.sample_exponent
        #: Arrays of one step each: their names, sizes in words, and what they are for.
        self._rows: dict[object, tuple[str, int, str]] = {}
        self._counters: dict[str, dict[object, int]] = {}
        #: The slots of the work area, for one lane and for more.
        self._work = self._work_with_lanes = 0
        self._sequel = Sequel()

    def row(self, key: object, name: str, node: Node, width: int = 0) -> str:
        """Returns an array for one step of the node, or for `width` values. The same key gives the same array."""
        size = (width or width_of(node)) * self.arithmetic.words_per_value
        return f"state->{self._rows.setdefault(key, (f'{name}_{len(self._rows)}', size, node.origin.title))[0]}"

    def counter(self, kind: str, key: object) -> str:
        """Returns a counter that is zero when a pass starts. The same key gives the same counter."""
        numbers = self._counters.setdefault(kind, {})
        return f"state->progress.{kind}[{numbers.setdefault(key, len(numbers))}]"

    def has_counter(self, kind: str, key: object) -> bool:
        """Whether it has been asked for."""
        return key in self._counters.get(kind, {})

    def make_room_for(self, body: Body) -> None:
        """Makes the work area, which all segments share, large enough for this body."""
        self._work, self._work_with_lanes = max(self._work, body.size), max(self._work_with_lanes, body.size_with_lanes)

    def share_with(self, sequel: Sequel) -> None:
        """Adds the sequel's fields. It has the work area to itself between the front end's calls."""
        self._sequel, self._work = sequel, max(self._work, sequel.work_words)

    def size(self, lanes: int) -> int:
        """Returns the state's size in bytes, without its counters."""
        queues = sum((queue.steps + (lanes - 1) * queue.per_lane) * queue.width for queue in self.queues.values())
        work = max((self._work_with_lanes + 1) * lanes * (lanes > 1), self._work)
        rows = sum(size for _, size, _ in self._rows.values())
        return 4 * (self.input_words + queues + work + rows) + self._sequel.field_bytes

    def fields(self, lanes: str | None) -> list[str]:
        """Returns the struct's fields, for the number of lanes that the macro `lanes` gives."""
        counters = [
            f"{'size_t' if kind == 'made' else 'int'} {kind}[{len(keys)}];" for kind, keys in self._counters.items()
        ]
        progress = [f"${{name}}_queue queue[{len(self.queues)}];", *counters, "size_t received;"]
        progress += ["${name}_input input;"] * bool(self.input_words) + self._sequel.restarted_fields
        word, fields = self.arithmetic.word, ["struct {", *(f"  {line}" for line in progress), "} progress;"]
        for queue in self.queues.values():
            size = queue.steps_with(lanes) + f" * {queue.width}" * (queue.width > 1)
            fields.append(
                f"{word} queue_{queue.number}[{size}]; /* The latest {'frames' if queue.node.shape else 'samples'}. */"
            )
        fields += [f"{word} {name}[{size}]; /* For {title}. */" for name, size, title in self._rows.values()]
        # With lanes it has one slot to spare, so that the code can align it.
        with_lanes = f"{self._work_with_lanes + 1} * {lanes}"
        is_larger = f"{lanes} > 1" + f" && {with_lanes} > {self._work}" * bool(self._sequel.work_words)
        work = f"{is_larger} ? {with_lanes} : {self._work}" if lanes else self._work
        return [*fields, *self._sequel.fields, f"{word} work[{work}];"]
