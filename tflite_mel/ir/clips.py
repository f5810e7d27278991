"""Works out which samples of a clip reach its features, so that a long recording can be cut with none lost."""

from collections.abc import Iterable

from tflite_mel.ir.framing import Framing
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.ir.node import Node
from tflite_mel.ir.timing import Clips

#: Framing leaves out what does not fill a hop. Up to this long, that belongs to the frames and is no gap.
_REMAINDER_SECONDS = 0.05
#: Longer than any cut, in samples.
_ENDLESS = 2**38


def clips_of(graph: Graph, samples: int | None = None, audio: InputFormat | None = None) -> Clips | None:
    """Returns how to cut a recording for a model that takes `samples`, or any length if that is None.

    The result is None where one call covers a recording of any length. Sizes count the samples of `audio`.
    """
    audio = audio or InputFormat(graph.sample_rate, 1, graph.sample_rate)
    taken = audio.resampled(samples) if samples else _ENDLESS
    first, stop = _span(graph, taken, to_next_frame=True)
    reach = _span(graph, taken)[1]
    if reach > _ENDLESS // 2:
        return None
    if taken - reach <= _REMAINDER_SECONDS * graph.sample_rate:
        # A recording as long as the model's input is not worth a second clip for so little.
        reach = taken

    def in_input_samples(count: int) -> int:
        return samples if samples and count == taken else max(1, count * audio.down // audio.up)

    step, reach = in_input_samples(stop - first), in_input_samples(reach)
    return Clips(step, reach, samples or max(reach, audio.input_for(graph.timing.min_samples)))


def clips_of_all(graphs: Iterable[Graph], samples: int | None, audio: InputFormat) -> Clips | None:
    """Returns how to cut a recording for a model with a result from each graph: as for the one that hears the most."""
    each = [clips_of(graph, samples, audio) for graph in graphs]
    return max(filter(None, each), key=lambda clips: (clips.reach, clips.step)) if all(each) else None


def _span(graph: Graph, samples: int, *, to_next_frame: bool = False) -> tuple[int, int]:
    """Returns the first sample that the output covers, and the one after the last.

    With `to_next_frame`, a span that lacks whole frames ends where the next frame would begin. A clip that starts
    there continues the same run of frames.
    """
    spans = {graph.output.node: (0, graph.output.node.grid.count(samples))}
    for node in reversed(graph.nodes):
        if node not in spans:
            continue
        first, stop = spans[node]
        for source in _carriers(node):
            steps = source.grid.count(samples)
            if node.op.spans_its_input:
                span = 0, steps
            elif framing := node.op.time_window:
                excused = 0 if source.shape else round(_REMAINDER_SECONDS * graph.sample_rate / source.grid.steps.hop)
                span = _windows(framing, first, stop, steps, excused, to_next_frame)
            else:
                span = first, stop
            known = spans.get(source, span)
            spans[source] = min(known[0], span[0], steps - 1), min(max(known[1], span[1]), steps)
    return spans[graph.nodes[0]]


def _carriers(node: Node) -> list[Node]:
    """Returns the inputs whose steps become the node's. A statistic that is applied to every step is not one."""
    inputs = list(node.inputs[: node.op.inputs_read])
    return [source for source in inputs if source.grid.fixed != 1] or inputs


def _windows(framing: Framing, first: int, stop: int, steps: int, excused: int, to_next: bool) -> tuple[int, int]:
    """Returns the span that the windows from `first` up to `stop` cover, of an input of so many `steps`.

    At the input's edges, `excused` steps may be left out by the framing's own rule and still count as covered.
    """
    start, end = max(0, framing.start(first)), framing.start(stop - 1) + framing.length
    if (first, stop) == (0, framing.count(steps)) and start + steps - end <= excused:
        return 0, steps
    remainder = min(excused, framing.hop - 1)
    if to_next and remainder and end + remainder < steps:
        return start, max(start + 1, min(end, start + (stop - first) * framing.hop))
    return start, max(start + 1, end + remainder)
