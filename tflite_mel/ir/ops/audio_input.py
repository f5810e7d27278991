"""The ops that bring in the audio, and make it the mono clip at the Spec's rate that the stages take."""

import functools
from dataclasses import dataclass

from tflite_mel.filters.resampling import Resampler
from tflite_mel.ir.grid import Grid
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.ir.ops.base import Op, Shape, Stepwise


@dataclass(frozen=True)
class Input(Op):
    """The audio as the caller gives it, at full scale 1."""

    samples: int | None = None
    #: It is empty for mono audio, and otherwise holds the number of channels.
    sample_shape: Shape = ()
    is_audio_input = True

    def shape(self, *shapes: Shape) -> Shape:
        return self.sample_shape

    def grid(self, *grids: Grid) -> Grid:
        return Grid(fixed=self.samples)


@dataclass(frozen=True)
class MixDown(Stepwise):
    """The mean of each sample's channels."""

    is_audio_input = True

    def shape(self, *shapes: Shape) -> Shape:
        return ()


@dataclass(frozen=True)
class Resample(Op):
    """The samples at the Spec's rate, as `librosa.load` gives them. Every later grid counts samples at that rate."""

    audio: InputFormat
    is_audio_input = True

    @functools.cached_property
    def resampler(self) -> Resampler:
        """The filters, which are designed when a back end first asks for them."""
        return Resampler(self.audio.rate, self.audio.spec_rate)
