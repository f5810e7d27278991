"""Checks audio on its way into a model."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tflite_mel.audio import samples
from tflite_mel.errors import warn
from tflite_mel.runtime.flatbuffer import TensorInfo


class InputCheck:
    """Gives each block of one recording as float32, and warns once if an integer input will clip it."""

    def __init__(self, waveform: TensorInfo, *, warns: bool = True) -> None:
        self._limit = waveform.full_scale if warns else None
        self._channels = math.prod(waveform.shape[2:])

    def __call__(self, block: ArrayLike) -> np.ndarray:
        if isinstance(block, np.ndarray) and block.dtype == np.int16 and (self._limit or 1) >= 1:
            # PCM cannot pass full scale, and a microphone's chunks are too short to repay a search for their peak.
            return samples.as_channels(block, self._channels)
        audio = samples.checked_channels(block, self._channels)
        if self._limit and (highest := samples.peak(audio)) > self._limit:
            warn(
                f"The audio peaks at {highest:.3g}, but the model's integer input holds only up to {self._limit:.3g}. "
                "It is clipped, which changes the features. Turn the audio down, or use a model with a float32 input."
            )
            self._limit = None
        return audio
