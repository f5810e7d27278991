"""A traced array is an ordinary array of cells. Each is an integer that says where its value comes from.

So NumPy itself does all slicing, reshaping and stacking, with its own rules for views and copies. The stages that
would move the values in the same way are worked out later, from where the cells ended up.
"""

from typing import Any

import numpy as np

from tflite_mel.importers.functions.refusals import Refusal
from tflite_mel.importers.functions.trace import Step, current

#: int64. From the top it holds a step's number, a frame and a band. A negative one holds a float32 constant.
Cells = np.ndarray
_BAND_BITS, _FRAME_BITS = 20, 30
_STEP_SHIFT = _BAND_BITS + _FRAME_BITS


def cells_at(step: Step, frames: Any, bands: Any) -> Cells:
    """The frames and the bands broadcast."""
    return np.asarray((step.number << _STEP_SHIFT) + (np.asarray(frames, np.int64) << _BAND_BITS) + bands)


def cells_of(step: Step) -> Cells:
    """[frames, bands], or [samples]."""
    current().count_operation(step.count * step.bands)
    frames = np.arange(step.count)
    return cells_at(step, frames, 0) if step.is_samples else cells_at(step, frames[:, None], np.arange(step.bands))


def moved_to(step: Step, cells: Cells) -> Cells:
    """The same frames and bands of another step."""
    return np.asarray((step.number << _STEP_SHIFT) + (cells & ((1 << _STEP_SHIFT) - 1)))


def frames_of(cells: Cells) -> np.ndarray:
    """Each one's frame, or its sample."""
    return (cells >> _BAND_BITS) & ((1 << _FRAME_BITS) - 1)


def bands_of(cells: Cells) -> np.ndarray:
    """Each one's band."""
    return cells & ((1 << _BAND_BITS) - 1)


def is_from(step: Step, cells: Cells) -> np.ndarray:
    """For each cell."""
    return cells >> _STEP_SHIFT == step.number


def steps_of(cells: Cells) -> list[Step]:
    """In the order in which they first appear."""
    if step := only_step(cells):
        return [step]
    numbers, places = np.unique(cells >> _STEP_SHIFT, return_index=True)
    return [current().steps[number] for number in numbers[np.argsort(places)] if number >= 0]


def only_step(cells: Cells) -> Step | None:
    """The step that all come from, if there is one."""
    if not cells.size:
        raise ValueError("the clip is too short: the array is empty")
    lowest, highest = cells.min() >> _STEP_SHIFT, cells.max() >> _STEP_SHIFT
    return current().steps[lowest] if 0 <= lowest == highest else None


def step_of(cells: Cells) -> Step:
    """The same, where there must be one."""
    if not (step := only_step(cells)):
        raise Refusal("This does not depend on the audio.", "Compute the features from the function's argument.")
    return step


def rate_of(cells: Cells) -> float:
    """Of the samples that they were made from."""
    return step_of(cells.max()).sample_rate


def constant_cells(values: Any) -> Cells:
    """Values that do not depend on the audio, such as padding."""
    return np.asarray(-1 - (np.asarray(values, np.float32) + np.float32(0)).view(np.uint32).astype(np.int64))


def constant_of(cell: Any) -> float:
    """With the fewest digits that give its float32."""
    return float(str(np.uint32(-1 - cell).view(np.float32)))


def time_axis(cells: Cells) -> int | None:
    """The axis along which each band of a step goes from frame to frame. Of two, it is the one with longer strides."""
    if not cells.size or cells.max() < 0:
        return None
    place, strides = list(map(int, np.unravel_index(cells.argmax(), cells.shape))), {}
    for axis in range(cells.ndim):
        line = np.moveaxis(cells, axis, -1)[(*place[:axis], *place[axis + 1 :])]
        line = line[line >= 0]
        frames = frames_of(line)
        if np.ptp(line - (frames << _BAND_BITS)) == 0 and np.ptp(frames):
            strides[axis] = abs(np.diff(frames)).max(where=np.diff(frames) > 0, initial=0)
    return max(strides, key=strides.__getitem__, default=None)
