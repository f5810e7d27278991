"""A pass as a C function that moves all its segments on, and the statements that run it over a whole clip."""

import functools
from dataclasses import dataclass

from tflite_mel.ir import ops
from tflite_mel.ir.node import Node
from tflite_mel.runtime.flatbuffer import TensorInfo

from ..text import block, call, plus
from .forms import width_of
from .plan import Pass
from .segments import SegmentWriter
from .sources import steps_of
from .state import State

#: Under every feature, and within what both kinds of arithmetic hold.
_LOWEST = -3e38


@dataclass(frozen=True)
class WrittenPass:
    """The name of a pass's C function, and the statements with which `run` drives it."""

    function: str
    statements: list[str]


class _Reduction:
    """A mean or a maximum that is gathered by band and by lane, in the work area from `slot` on."""

    def __init__(self, node: Node, op: ops.Reduce, slot: int, state: State) -> None:
        [source], is_mean, sums = node.inputs, op.function == "mean", f"(value *)(job.work + {slot})"
        count, first = width_of(source) * (1 + is_mean), state.arithmetic.value(0.0 if is_mean else _LOWEST)
        self.sums, self.slots = sums.replace("job.", "job->"), count * state.arithmetic.words_per_value
        self.start = f"for (int i = 0; i < {count}; i++) ({sums})[i] = {first};"
        arguments = [state.row(node, "summary", node), sums, width_of(node), width_of(source) // width_of(node)]
        steps = steps_of(source.grid, "samples")
        self.finish = f"{call('finish_means', *arguments, steps) if is_mean else call('finish_maxima', *arguments)};"


def write_pass(plan: Pass, state: State, features: TensorInfo) -> WrittenPass:
    """Writes a pass and its segments. `features` is the output's type."""
    reductions, slots = {}, 0
    for segment in plan.ends:
        if segment.sink == "summary" and isinstance(segment.goal.op, ops.Reduce):
            reductions[segment] = _Reduction(segment.goal, segment.goal.op, slots, state)
            slots += reductions[segment].slots

    lines = ["${name}_state *const state = job->state;"] * bool(plan.queues) + _early_exit(plan, state)
    lines.append("int moved = 0;")
    for segment in plan.segments:
        sums = reductions[segment].sums if segment in reductions else None
        lines.append(f"moved |= {SegmentWriter(segment, plan, state, slots, sums).write(features)}(job, least);")
    lines += [*(_drop(plan, queue, state) for queue in plan.queues), "return moved;"]
    goals = (segment.goal.origin.title if segment.sink == "summary" else "the output" for segment in plan.ends)
    about = f"A pass over the clip, for {' and '.join(dict.fromkeys(goals))}."
    function = state.arithmetic.code.function("static int", "pass", "task *job, int least", lines, about)

    statements = [reduction.start for reduction in reductions.values()]
    if plan.audio:
        feed = f"{'feed_channels' if plan.audio.shape else 'feed'}(&job, {function}, audio, samples);"
        if state.input_words:
            feed = f"feed_converted(&job, {function}, audio, taken), end_converting(&job, {function});"
        statements += [_repeating(plan, plan.audio) + feed, "state->progress.queue[0].ended = 1;"]
    statements += [f"drain(&job, {function});", *(reduction.finish for reduction in reductions.values())]
    return WrittenPass(function, [*statements, "restart(state);"])


def samples_wanted(plan: Pass, state: State) -> str:
    """Returns an expression for the number of samples that must still come before the pass can make a step."""
    readers = plan.readers_of(plan.audio) if plan.audio else []
    if not plan.audio or any(reader.length for reader in readers):
        return "0"
    ends = (plus(state.counter("position", each), each.framing.length - each.framing.before) for each in readers)
    return f"{functools.reduce(functools.partial(call, 'smaller'), ends)} - {state.queues[plan.audio].progress}.steps"


def _early_exit(plan: Pass, state: State) -> list[str]:
    """Once a pass that wants only first steps has them, it drops the other samples without computing their frames."""
    wants_first_steps = all(end.sink == "summary" and not end.goal.op.spans_its_input for end in plan.ends)
    if not wants_first_steps or plan.saves or not plan.audio:
        return []
    has_them = " && ".join(state.counter("made", end) for end in plan.ends)
    return [block(f"if ({has_them})", [f"{state.queues[plan.audio].progress}.steps = 0;", "return 0;"])]


def _repeating(plan: Pass, audio: Node) -> str:
    """Returns the head of a loop, if the clip is repeated. Its reader cuts off what is too much."""
    [fit, *_] = (reader.length for reader in plan.readers_of(audio))
    if not isinstance(fit, ops.PadOrTrim) or not fit.repeats:
        return ""
    condition = f"fed < {fit.steps}" if fit.padding == "fill" else f"!fed || fed + samples <= {fit.steps}"
    return f"for (size_t fed = 0; {condition}; fed += samples) "


def _drop(plan: Pass, node: Node, state: State) -> str:
    """Makes room in a queue, by dropping the steps that all its readers have passed."""
    queue, readers = state.queues[node], plan.readers_of(node)
    first, *others = (plus(state.counter("position", reader), -reader.framing.before) for reader in readers)
    kept = max(reader.least for reader in readers)
    lines = [f"int passed = {first};", *(f"passed = smaller(passed, {other});" for other in others)]
    lines.append(f"const int dropped = {call('drop', f'&{queue.progress}', queue.data, queue.width, 'passed', kept)};")
    lines += [f"{state.counter('position', reader)} -= dropped;" for reader in readers]
    return block("", [*lines, "moved |= dropped;"])
