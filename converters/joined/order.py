"""The order of time and bands for a flat or a square input, whose shape fits either order."""

import math
from dataclasses import replace

from tflite_mel import presets
from tflite_mel.errors import MelError
from tflite_mel.runtime.model import Model
from tflite_mel.spec import Spec
from tflite_mel.stages.output import Output
from tflite_mel.stages.stack import Stack

from .advice import other_order
from .classifiers import Classifier
from .first_layers import FirstLayers
from .shapes import is_length_of_a_clip, without_ones

#: Each preset of this use is the input of published classifiers, which take that preset's own order.
_PUBLISHED = "Keywords and wake words"
_ALONG_TIME = ("CONV_2D", "DEPTHWISE_CONV_2D", "PAD", "MIRROR_PAD")


def checked_order(front: Model, classifier: Classifier, layers: FirstLayers) -> str | None:
    """Returns a note that says which order is used, or raises if that order is seen to be wrong.

    There is no note if the input's own shape shows the order.
    """
    graph, options = front.spec.graph, front.options
    node, layout = graph.output.node, replace(graph.layout, flatten=False, new_axes=())
    steps = (
        classifier.fit.steps if options.stream else node.grid.count(front.input_format.resampled(options.samples or 1))
    )
    sizes = (steps, *node.shape)
    frames, bands = sizes[-2], sizes[-1] // layout.channels
    is_flat = math.prod(sizes) in classifier.input.shape
    if 1 in (frames, bands) or not (is_flat or frames == bands):
        return None
    given = f"{bands} bands of {frames} frames" if layout.bands_first else f"{frames} frames of {bands} bands"
    order = "bands first" if layout.bands_first else "time first"
    if_not = f"If it was trained the other way round, convert the front end with {other_order(front)}"
    if not is_flat:
        return f"{classifier.name}'s input is square. The order used is {order}: {given}. {if_not}"

    own, other = (
        without_ones(replace(layout, bands_first=first).shape(sizes))
        for first in (layout.bands_first, not layout.bands_first)
    )
    batch = options.batch > 1
    planes = (
        without_ones(shape)[batch:] for shape in layers.shapes if math.prod(shape) == math.prod(classifier.input.shape)
    )
    seen = next((plane for plane in planes if len(plane) > 1), None)
    start = f"{classifier.name} reshapes its flat input to {seen}, but the front end gives {given}."
    if seen == other != own:
        raise MelError(
            f"{start} That would scramble time and bands. Convert the front end again, with {other_order(front)}"
        )
    # A reshape may undo the Spec's stacking of frames.
    unstacked = {x.bands for stage, x in zip(front.spec.stages, graph.inputs, strict=True) if isinstance(stage, Stack)}
    if seen and len(seen) == len(own) == 2 and seen != own and seen[1] not in unstacked:
        raise MelError(f"{start} Convert the Spec that the classifier was trained on.")
    if seen == own != other:
        return f"{classifier.name}'s input is flat. The order used is {order}: {given}, as its first layers reshape it."
    if not seen and layers.next_op in _ALONG_TIME and is_length_of_a_clip(front, math.prod(sizes)):
        raise MelError(
            f"{classifier.name} convolves {math.prod(sizes)} values along one axis, so it takes samples of audio and "
            "not features. It needs no front end and no join."
        )
    if not seen and not classifier.is_trained and (name := _preset_in_the_other_order(front.spec)):
        raise MelError(
            f"{classifier.name}'s input is flat, and the front end is {name} with its order changed to {order}. "
            f"That would scramble time and bands for {name}'s classifiers. Convert the front end again, with "
            f"{other_order(front)}. If you did train on {given}, start the classifier with a reshape to {own}."
        )
    return f"{classifier.name}'s input is flat. The order used is {order}: {given}. {if_not}"


def _preset_in_the_other_order(spec: Spec) -> str | None:
    def unarranged(each: Spec) -> tuple[object, ...]:
        return each.sample_rate, *(stage for stage in each.stages if not isinstance(stage, Output))

    for name in presets.by_use()[_PUBLISHED]:
        own = presets.preset(name)
        if unarranged(own) == unarranged(spec) and own.graph.layout.bands_first != spec.graph.layout.bands_first:
            return name
    return None
