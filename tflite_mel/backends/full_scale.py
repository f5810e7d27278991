"""Keeps floats at 16-bit scale, whose features are 90 dB off, from passing through a training layer.

A Keras model makes such floats by itself: it casts int16 PCM to its input's type before any layer sees it.
"""

import math
from collections.abc import Callable

from tflite_mel.audio.samples import SUSPECT_PEAK
from tflite_mel.errors import MelError
from tflite_mel.lowering.array_ops import Tensor
from tflite_mel.spec import Spec
from tflite_mel.stages.waveform import Waveform

PCM_SCALE = 32768
ADVICE = (
    "FrontEnd takes floats at full scale 1. If these are 16-bit values, divide by 32768. A Keras model casts int16 "
    "to float without dividing, unless it starts with keras.Input(shape, dtype='int16')."
)
#: No augmentation lifts audio at full scale 1 this high.
_CERTAIN_PEAK = 256.0


def needs_check(spec: Spec) -> bool:
    """Whether audio far over full scale is a mistake. It is none for a Spec that itself divides 16-bit values."""
    return not any(isinstance(stage, Waveform) and abs(stage.gain) < 2 / PCM_SCALE for stage in spec.stages)


def check_peak(peak: float) -> None:
    """Raises if a batch with this largest magnitude is not at full scale 1."""
    if peak > SUSPECT_PEAK:
        raise MelError(f"The audio peaks at {peak:.0f}. {ADVICE}")


def gain_in_compiled_code(peak: Tensor, where: Callable[..., Tensor]) -> Tensor:
    """Returns the factor for a batch with this peak, for code that cannot raise an error.

    A batch that can only be at 16-bit scale is brought to full scale 1. Any other that is too loud becomes NaN.
    """
    is_pcm = (peak > _CERTAIN_PEAK) & (peak <= SUSPECT_PEAK * PCM_SCALE)
    return where(peak > SUSPECT_PEAK, where(is_pcm, 1 / PCM_SCALE, math.nan), 1.0)
