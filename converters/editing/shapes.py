"""Whether a front end's features fit a classifier's input without being scrambled."""

import math
from collections.abc import Sequence

from tflite_mel.errors import MelError, warn
from tflite_mel.runtime.model import Model


def fitted_shape(front: Model, wanted: Sequence[int | None]) -> tuple[int, ...]:
    """The classifier's input shape, with its unknown sizes filled in. Only axes of 1 may differ, or it may be flat."""
    features = front.outputs[0].shape
    batch, flat = features[0], math.prod(features[1:])
    if _has_fixed_shape(front):
        plane = _without_ones(features[1:])
        for sizes in ([batch, *plane], [batch, flat], [math.prod(features[:-2]), *features[-2:]]):
            if shape := _aligned(wanted, sizes):
                return shape
    shown = ["any" if size is None else size for size in wanted]
    gives = f"gives {list(features)}" if _has_fixed_shape(front) else "has no fixed length"
    raise MelError(
        f"The front end {gives}, but the classifier takes {shown}. {_fix(front, wanted)}".replace("'any'", "any")
    )


def _has_fixed_shape(front: Model) -> bool:
    return bool(front.options.samples or front.spec.graph.output.node.grid.fixed)


def warn_of_frames_as_batch(front: Model, taken: Sequence[int], scores: Sequence[int]) -> None:
    """A classifier of single frames is legal, but more often it was trained on their mean."""
    graph, features = front.spec.graph, front.outputs[0].shape
    examples = math.prod(features[: 2 if graph.has_patches else 1])
    if taken[0] > examples and taken[0] in features[1:] and tuple(scores[:1]) == (taken[0],):
        rows = "bands" if graph.layout.bands_first else "frames"
        warn(
            f"The classifier takes the clip's {taken[0]} {rows} as a batch of {taken[0]} examples, so the model gives "
            f"{taken[0]} rows of scores, and not one for the clip. That is right only if it was trained on single "
            f"{rows}. If it was trained on their mean over time, convert the front end with: --set mean={{}}"
        )


def _aligned(wanted: Sequence[int | None], sizes: Sequence[int]) -> tuple[int, ...] | None:
    if not wanted:
        return None if _without_ones(sizes) else ()
    first, *rest = wanted
    if sizes and first in (None, sizes[0]) and (tail := _aligned(rest, sizes[1:])) is not None:
        return (sizes[0], *tail)
    if first == 1 and (tail := _aligned(rest, sizes)) is not None:
        return (1, *tail)
    return _aligned(wanted, sizes[1:]) if sizes and sizes[0] == 1 else None


def _without_ones(shape: Sequence[int | None]) -> list[int]:
    return [size for size in shape if size and size != 1]


def _fix(front: Model, wanted: Sequence[int | None]) -> str:
    graph, plane = front.spec.graph, _without_ones(wanted[1:])
    bands, bands_first = graph.output.bands, graph.layout.bands_first
    flags = []
    if len(plane) == 2 and bands in plane:
        if plane[0 if bands_first else 1] != bands:
            bands_first = not bands_first
            flags.append(f"--set output.bands_first={str(bands_first).lower()}")
        frames = plane[1 if bands_first else 0]
    elif len(plane) == 1 and plane[0] % bands == 0 and None not in wanted[1:]:
        frames = plane[0] // bands
    elif _has_fixed_shape(front):
        return f"Convert the Spec that the classifier was trained on: this one has {bands} bands."
    else:
        return "Convert the front end again, with --seconds or --samples."
    grid = graph.output.node.grid
    if "length" in graph.timing.whole_clip:
        flags += [f"--set length.frames={frames}"] * (frames != grid.fixed)
    elif not grid.fixed and (not front.options.samples or frames != grid.count(front.options.samples)):
        flags.append(f"--samples {grid.steps.samples_for(frames)} (or the length that you trained on)")
    if wanted[0] not in (None, front.options.batch):
        flags.append(f"--batch {wanted[0]}")
    warning = "A reshape would scramble time and bands. " if bands_first != graph.layout.bands_first else ""
    return f"{warning}Convert the front end again, with {' '.join(flags) or 'the Spec that you trained on'}."
