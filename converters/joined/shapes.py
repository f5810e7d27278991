"""Whether features, or another classifier's results, fit a classifier's input without being scrambled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tflite_mel.errors import MelError, warn
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model

from . import advice

#: A classifier's input shape, with None for a size that it leaves open.
Sizes = Sequence[int | None]


@dataclass(frozen=True)
class Fit:
    """How a classifier is fed."""

    shape: tuple[int, ...]
    #: In a stream, the frames or the earlier classifier's results in its window.
    steps: int = 1
    #: Which output of the model before it.
    output: int = 0


#: Says how an input of these sizes is fed, given whether the classifier has further inputs for a state.
Fitted = Callable[[Sizes, bool], Fit]


def unpaired_inputs_error(name: str, inputs: Sequence[tuple[str, Sizes]]) -> MelError:
    """Returns the error for a classifier with these names and shapes of inputs, of which several are no state."""
    listed = ", ".join(f"{each} {_shown(sizes)}" for each, sizes in inputs)
    return MelError(
        f"{name} has {len(inputs)} inputs ({listed}). It must have one for the features. Each other input must be a "
        "state, with an output of the same shape and type for its next value."
    )


def fit_to_front_end(front: Model, wanted: Sizes) -> Fit:
    """Returns how the features feed an input of shape `wanted`. Only axes of 1 may differ, or it may be flat."""
    if front.options.stream:
        return _fit_to_frames(front, wanted)
    features = front.outputs[0].shape
    if _has_fixed_shape(front) and (shape := _fitted(features, wanted)):
        return Fit(shape)
    gives = f"gives {list(features)}" if _has_fixed_shape(front) else "has no fixed length"
    fix = advice.for_clips(front, wanted, lambda shape: _fitted(shape, wanted))
    raise MelError(f"The front end {gives}, but the classifier takes {_shown(wanted)}. {_if_audio(front, wanted)}{fix}")


def _if_audio(front: Model, wanted: Sizes) -> str:
    """Returns a hint for an input that may be audio.

    A network on raw samples has no front end inside to be found, and its input looks like flat features.
    """
    [samples, *others] = without_ones(wanted) or [1]
    may_be_audio = not others and is_length_of_a_clip(front, samples)
    return "If those are samples of audio, it needs no front end. If they are features: " if may_be_audio else ""


def is_length_of_a_clip(front: Model, size: int) -> bool:
    """Returns whether so many samples are whole seconds of audio, or the front end's own clip."""
    return size % front.spec.sample_rate == 0 or size == front.input_format.resampled(front.options.samples or 0)


def fit_to_results(outputs: Sequence[TensorInfo], name: str, streams: bool, wanted: Sizes) -> Fit:
    """Returns how the first of an earlier classifier's `outputs` that fits feeds this one.

    In a stream, it may take several calls' results.
    """
    for number, info in enumerate(outputs):
        steps, rest = divmod(_values(wanted), max(1, math.prod(info.shape))) if streams else (1, 0)
        given = (1, steps, *info.shape) if streams else info.shape or (1,)
        if (info.dtype == "float32" or info.scale) and steps and not rest and (shape := _fitted(given, wanted)):
            return Fit(shape, steps, number)
    gives = " and ".join(str(list(info.shape)) for info in outputs)
    fix = "It must take a whole number of those, oldest first." if streams else "Only a stream keeps a window of those."
    raise MelError(f"{name} takes {_shown(wanted)}, but the model before it gives {gives}. {fix} Check their order.")


def _fit_to_frames(front: Model, wanted: Sizes) -> Fit:
    features, axis = front.outputs[0].shape, 1 + front.timing.time_axis
    new, steps = features[axis], _values(wanted) * features[axis] // math.prod(features)
    shape = _fitted((*features[:axis], steps, *features[axis + 1 :]), wanted) if steps else None
    if shape and None not in wanted[1:] and steps >= new:
        return Fit(shape, steps)
    if None in wanted[1:]:
        fix = "A stream needs to know its window, so convert the classifier with a fixed number of frames."
    elif shape:
        flags = advice.for_a_call_of(front, steps, or_fewer=True)
        fix = f"It would miss some frames. Convert the front end with {flags}."
    elif _fits_swapped(front, steps, wanted):
        fix = f"A reshape would scramble time and bands. Convert the front end again, with {advice.other_order(front)}"
    else:
        fix = advice.other_spec(front)
    raise MelError(f"The front end gives {list(features)} a call, but the classifier takes {_shown(wanted)}. {fix}")


def _fits_swapped(front: Model, steps: int, wanted: Sizes) -> bool:
    graph = front.spec.graph
    swapped = replace(graph.layout, bands_first=not graph.layout.bands_first)
    return bool(steps and _fitted((1, *swapped.shape((steps, *graph.output.node.shape))), wanted))


def _fitted(given: Sequence[int], wanted: Sizes) -> tuple[int, ...] | None:
    """Returns `wanted` with its open sizes filled in, or None unless it holds `given`'s values in their order."""
    batch, flat = given[0], math.prod(given[1:])
    options = [batch, *without_ones(given[1:])], [batch, flat], [math.prod(given[:-2]), *given[-2:]]
    return next(filter(None, (_aligned(wanted, sizes) for sizes in options)), None)


def _values(wanted: Sizes) -> int:
    return math.prod(size or 1 for size in wanted)


def _shown(wanted: Sizes) -> str:
    return f"[{', '.join('any' if size is None else str(size) for size in wanted)}]"


def _has_fixed_shape(front: Model) -> bool:
    return bool(front.options.samples or front.spec.graph.output.node.grid.fixed)


def warn_of_frames_as_batch(front: Model, taken: Sequence[int], scores: Sequence[int]) -> None:
    """Warns of a classifier of single frames, which is legal, but more often was trained on their mean."""
    graph, features = front.spec.graph, front.outputs[0].shape
    examples = math.prod(features[: 2 if graph.has_patches else 1])
    if taken[0] > examples and taken[0] in features[1:] and tuple(scores[:1]) == (taken[0],):
        rows = "bands" if graph.layout.bands_first else "frames"
        warn(
            f"The classifier takes the clip's {taken[0]} {rows} as a batch of {taken[0]} examples, so the model gives "
            f"{taken[0]} rows of scores, and not one for the clip. That is right only if it was trained on single "
            f"{rows}. If it was trained on their mean over time, convert the front end with: {advice.MEAN_OVER_TIME}"
        )


def _aligned(wanted: Sequence[int | None], sizes: Sequence[int]) -> tuple[int, ...] | None:
    if not wanted:
        return None if without_ones(sizes) else ()
    first, *rest = wanted
    if sizes and first in (None, sizes[0]) and (tail := _aligned(rest, sizes[1:])) is not None:
        return (sizes[0], *tail)
    if first == 1 and (tail := _aligned(rest, sizes)) is not None:
        return (1, *tail)
    return _aligned(wanted, sizes[1:]) if sizes and sizes[0] == 1 else None


def without_ones(shape: Sequence[int | None]) -> list[int]:
    """Returns the sizes that are known, and are not 1."""
    return [size for size in shape if size and size != 1]
