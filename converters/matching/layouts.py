"""The ways in which the given array may hold a clip's frames and bands."""

import math
from collections.abc import Iterator
from dataclasses import replace

from tflite_mel.files.features import Features
from tflite_mel.ir.layout import Layout
from tflite_mel.spec import Spec
from tflite_mel.stages.output import Output

#: The features as [frames, bands], and the layout that they were given in.
Unpacked = tuple[Features, Layout]


def as_plane(given: Features) -> list[Unpacked]:
    """Returns the features with time along either axis, or nothing unless just two of their axes are above size 1."""
    shape = given.values.shape
    if len(plane := _squeezed(shape)) != 2:
        return []
    matrix, channel_axis = given.reshaped(*plane), _ends_in_channel(shape)
    return [(matrix, Layout(False, channel_axis)), (matrix.transposed(), Layout(True, channel_axis))]


def as_made_by(given: Features, spec: Spec) -> Iterator[Unpacked]:
    """Yields each layout in which some number of a Spec's steps have the given shape, starting with its own."""
    own, step, shape = spec.graph.layout, spec.graph.output.node.shape, given.values.shape
    count, left_over = divmod(given.values.size, math.prod(step))
    if left_over or not count:
        return
    plain = Layout(False, _ends_in_channel(shape), own.channels, own.channels_first)
    swapped = replace(plain, bands_first=True)
    others = (swapped, plain) if own.bands_first else (plain, swapped)
    for layout in dict.fromkeys((own, *others)):
        wanted = layout.shape((count, *step))
        # Leading axes of size 1 are a batch, which no Spec gives. Any other such axis calls for a plain layout.
        is_exact = shape[-len(wanted) :] == wanted
        if _squeezed(shape) == _squeezed(wanted) and (is_exact or layout in others):
            values, rounding = (layout.as_matrix(x.reshape(wanted), step) for x in (given.values, given.rounding))
            yield Features(given.name, values, rounding), layout


def laid_out(spec: Spec, layout: Layout) -> Spec:
    """Returns a Spec that gives the same features in this layout."""
    if layout == spec.graph.layout:
        return spec
    return spec.replace({"output": Output(**vars(layout))})


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size > 1]


def _ends_in_channel(shape: tuple[int, ...]) -> bool:
    return len(shape) > 2 and shape[-1] == 1
