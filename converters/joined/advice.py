"""The flags with which to convert a front end again, so that it fits a classifier. Lengths count input samples."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from tflite_mel.errors import MelError
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.runtime.model import Model
from tflite_mel.spec import Spec
from tflite_mel.stages.base import MAX_SAMPLES

#: Whether features of a shape, batch and all, fit the classifier.
Fits = Callable[[Sequence[int]], object]
MEAN_OVER_TIME = "--set mean={}"
_SCRAMBLE = "A reshape would scramble time and bands. "
_LENGTH_KEYS = {"length": "frames", "resize": "frames", "waveform": "samples"}


def other_order(front: Model) -> str:
    """Returns the flag that swaps time and bands."""
    return f"--set output.bands_first={str(not front.spec.graph.layout.bands_first).lower()}"


def other_spec(front: Model) -> str:
    """Returns the advice for a front end that no flag can make fit."""
    return f"Convert the Spec that the classifier was trained on: this one has {front.spec.graph.output.bands} bands."


def for_clips(front: Model, wanted: Sequence[int | None], fits: Fits) -> str:
    """Returns advice that has been tried: with its flags, the features have a shape that `fits`."""
    graph, options = front.spec.graph, front.options
    values = math.prod(size or 1 for size in wanted[len(wanted) > 1 :])
    if values == graph.output.bands and None not in wanted[1:]:
        with suppress(MelError):
            if fits((options.batch, *front.spec.replace({"mean": {}}).shape(graph.timing.min_samples))):
                return (
                    "That is one value for each band. If it was trained on their mean over time, convert the front "
                    f"end again, with {MEAN_OVER_TIME}"
                )
    # The steps are one of the classifier's sizes, or all that its flat input holds, or it takes one patch.
    counts = [*filter(None, wanted[1:]), values // math.prod(graph.output.node.shape), 1]
    counts = sorted({count for count in counts if count}, reverse=True)
    for batch, swaps in itertools.product(dict.fromkeys((options.batch, wanted[0] or 1, 1)), (False, True)):
        with suppress(MelError):
            spec = front.spec.replace({"output.bands_first": not graph.layout.bands_first}) if swaps else front.spec
            for shape, length in _shapes(front, spec, [] if None in wanted[1:] else counts):
                if fits((batch, *shape)):
                    order = [other_order(front)] if swaps else []
                    flags = order + ([f"--batch {batch}"] if batch != options.batch else []) + length
                    return f"{_SCRAMBLE if swaps else ''}Convert the front end again, with {' '.join(flags)}"
    if not (options.samples or graph.output.node.grid.fixed) and None in wanted[1:]:
        return "Convert the front end again, with the --seconds or the --samples of your clips."
    return other_spec(front)


def _shapes(front: Model, spec: Spec, counts: Sequence[int]) -> Iterator[tuple[tuple[int, ...], list[str]]]:
    """Yields the shape of one clip's features at the present length and then at others, each with its flags."""
    audio, samples, grid = front.input_format, front.options.samples, spec.graph.output.node.grid
    if samples or grid.fixed:
        yield spec.shape(audio.resampled(samples or front.min_samples)), []
    for count in counts:
        if not grid.fixed:
            if length := _input_for(spec, audio, count):
                instead = " in place of its present length" if samples else ""
                yield spec.shape(audio.resampled(length)), [f"--samples {length}{instead}"]
            continue
        # The Spec itself fixes the length, so one of its keys must change.
        for key, stage in spec.stages_by_key.items():
            if (name := _LENGTH_KEYS.get(stage.name)) and getattr(stage, name):
                value = grid.steps.samples_for(count) if name == "samples" else count
                with suppress(MelError):
                    changed = spec.replace({f"{key}.{name}": value})
                    yield changed.shape(changed.graph.timing.min_samples), [f"--set {key}.{name}={value}"]


def _input_for(spec: Spec, audio: InputFormat, steps: int) -> int | None:
    """Returns the input samples that give so many steps, as the same time as the shortest clip at the Spec's rate."""
    count = spec.graph.output.node.grid.count
    least = bisect.bisect_left(range(MAX_SAMPLES), steps, lo=spec.graph.timing.min_samples, key=count)
    lengths = (least * audio.down // audio.up, audio.input_for(least))
    return next((n for n in lengths if count(audio.resampled(n)) == steps and n <= MAX_SAMPLES), None)


def for_a_stream(front: Model) -> str:
    """Returns how to make a stream in which each call gives the features that one clip gives now."""
    audio, samples = front.input_format, front.options.samples
    if samples and not front.timing.whole_clip:
        steps = front.spec.graph.output.node.grid.count(audio.resampled(samples))
        return f"In place of its present length, convert the front end with {for_a_call_of(front, steps)}."
    if samples:
        return f"Give join --stream {samples}, or the step from one clip to the next that it was trained with."
    return "Convert the front end with the --seconds of a clip, and give join the --stream from one clip to the next."


def for_a_call_of(front: Model, steps: int, *, or_fewer: bool = False) -> str:
    """Returns the flags with which a streaming front end gives so many steps in a call."""
    audio, hop = front.input_format, front.timing.steps.hop
    unit = audio.whole_hops(hop)
    units, rest = divmod(steps, audio.resampled(unit) // hop)
    if units and (or_fewer or not rest):
        return f"--stream {units * unit}{' or less' * or_fewer}"
    return f"--stream {steps * hop} and no --input-rate, since that is no whole number of samples at {audio.rate} Hz"
