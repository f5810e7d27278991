"""The stages that take a step's frames in a given order: trimmed, padded, repeated or in windows."""

from typing import Any

import numpy as np

from tflite_mel.importers.functions.cells import constant_of
from tflite_mel.importers.functions.formulas import affine
from tflite_mel.importers.functions.refusals import Refusal
from tflite_mel.importers.functions.trace import Step, current
from tflite_mel.stages.decimate import Decimate
from tflite_mel.stages.frame_range import FrameRange
from tflite_mel.stages.frames import Frames
from tflite_mel.stages.length import Length
from tflite_mel.stages.limit import Limit
from tflite_mel.stages.multiple import Multiple
from tflite_mel.stages.pad import Pad
from tflite_mel.stages.stack import Stack
from tflite_mel.stages.waveform import Waveform

PAD_MODES = {"constant": "zeros", "edge": "edge", "reflect": "reflect", "symmetric": "symmetric"}


def out_of_order() -> Refusal:
    """Returns the refusal of frames in an order that no stage gives."""
    return Refusal(
        "This puts samples or frames in an order that no stage gives.",
        "Along time, keep to slices, padding at the ends and evenly spaced windows.",
    )


def retimed(step: Step, frames: np.ndarray) -> Step:
    """Returns a term with these frames. Negative ones are the cells of a constant, which pads it."""
    first, last = np.flatnonzero(frames >= 0)[[0, -1]]
    own, padding = frames[first : last + 1], frames[frames < 0]
    before, after = int(first), len(frames) - 1 - int(last)
    if len(padding) > before + after or len(set(padding.tolist())) > 1:
        raise out_of_order()
    strides, value = set(np.diff(own).tolist()), constant_of(padding[0]) if len(padding) else 0.0
    if strides <= {1}:
        step = trimmed(step, int(own[0]), int(own[-1]) + 1)
    elif len(strides) == 1 and min(strides) > 0:
        step = windowed(step, start=int(own[0]), length=1, hop=min(strides), count=len(own))
    elif step.is_samples and not before and not value and np.array_equal(own, np.arange(len(own)) % step.count):
        current().thresholds.add(len(frames))
        return step.then(Waveform, samples=len(frames), repeat="whole" if after else "fill")
    else:
        step = _mirrored(trimmed(step, 0, int(own.max()) + 1), own)
    return padded(step, before, after, value=value)


def _mirrored(step: Step, frames: np.ndarray) -> Step:
    for before in np.flatnonzero((frames[:-1] == 0) & (frames[1:] == 1))[:2].tolist():
        after = len(frames) - before - step.count
        for mode in ("edge", "reflect", "symmetric") * (after >= 0):
            if np.array_equal(frames, np.pad(np.arange(step.count), (before, after), mode)):
                return padded(step, before, after, mode)
    raise out_of_order()


def fitted(step: Step, count: int, value: float = 0.0) -> Step:
    """Pads or trims a term to `count` frames, for any clip."""
    current().thresholds.add(count * step.signal.hop)
    if step.is_fixed and step.count == count:
        return step
    if not step.is_samples:
        return step.then(Length, frames=count, pad_value=value)
    return affine(affine(step, shift=-value).then(Waveform, samples=count), shift=value)


def limited(step: Step, most: int) -> Step:
    """Trims a term to `most` frames, if it has more."""
    if step.is_fixed:
        return fitted(step, min(most, step.count))
    current().thresholds.add(most * step.signal.hop)
    return step.then(Limit, most=most)


def shortened(step: Step, start: int, end: int = 0) -> Step:
    """Drops `start` frames from the start of a term, and `end` from its end."""
    if not start and not end:
        return step
    if step.is_samples:
        return step.then(Pad, before=-start, after=-end)
    return step.then(FrameRange, start=start, stop=-end or None)


def trimmed(step: Step, start: int, stop: int) -> Step:
    """Keeps the frames from `start` to `stop`, where it is not known how the user's code came by `stop`."""
    count, end = stop - start, step.count - stop
    readings = ["fit", "limit"]
    readings.insert(0 if end == 1 or -end in current().stops or stop not in current().stops else 2, "from the end")
    if not start and not end:
        return step
    if count == 1 or (step.is_fixed and end > 1):
        reading = "fit"
    else:
        reading = current().choose(("trim", stop, end), readings) if end and not step.is_fixed else "from the end"
    if reading == "from the end":
        return shortened(step, start, end)
    return (fitted if reading == "fit" else limited)(shortened(step, start), count)


def padded(step: Step, before: int, after: int, mode: str = "zeros", value: float = 0.0) -> Step:
    """Pads a term, where it is not known whether the user's code pads by an amount or to reach a length."""
    if not before and not after:
        return step
    count, readings = step.count + after, ["add"]
    if not before and mode in ("zeros", "edge"):
        readings = ["fit"] * (mode == "zeros") + ["at least"]
        may_follow_the_length = current().length_read and after not in current().lengths.constant_padding
        readings.insert(len(readings) if step.is_fixed or may_follow_the_length else 0, "add")
    reading = readings[0] if step.is_fixed else current().choose(("pad", count, after, mode), readings)
    if reading == "fit":
        return fitted(step, count, value)
    step = affine(step, shift=-value)
    if reading == "add":
        return affine(step.then(Pad, before=before, after=after, pad_mode=mode), shift=value)
    current().thresholds.add(count * step.signal.hop)
    return affine(step.then(Multiple, of=1, least=count, pad_mode=mode), shift=value)


def windowed(step: Step, *, start: int, length: int, hop: int, count: int) -> Step:
    """Returns windows of a term's frames, each of which becomes one frame."""
    sizes: dict[str, Any] = {"start": start, "hop": hop, "count": count}
    if length == 1 and (cuts := _cuts_at_every_sample(step)):
        # A loop took frames from the samples one by one. Only now is its hop known.
        return step.replayed({cut: windowed(cut.source, length=cut.bands, **sizes) for cut in cuts})
    # `range(0, len(x) - length, hop)` leaves out a window that ends with the clip.
    end = 0 if step.is_fixed else current().choose(("last window", length, hop), [0, 1])
    step = shortened(step, start, end)
    if not step.is_samples:
        windows = step.then(Stack, frames=length, hop=hop)
    else:
        windows = step.then(Frames, length=length, hop=hop) if length > 1 else step.then(Decimate, factor=hop)
    if count > windows.count:
        raise ValueError("the last window is not left out")
    return trimmed(windows, 0, count)


def _cuts_at_every_sample(step: Step) -> list[Step]:
    return [cut for cut in (*step.spine, step) if isinstance(cut.stage, Frames) and cut.stage.hop == 1 < cut.bands]
