"""Which of a model's inputs is the audio, at what rate, and how to feed it."""

import math
from dataclasses import dataclass

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.flatbuffer import TensorInfo

from .. import metadata
from .model import MAX_VALUES, ForeignModel

_FEWEST_SAMPLES = 64


@dataclass(frozen=True)
class AudioInput:
    """It holds mono clips."""

    #: Among the model's inputs.
    place: int
    info: TensorInfo
    #: None where the caller chooses.
    sizes: tuple[int | None, ...]
    time_axis: int

    @classmethod
    def of(cls, model: ForeignModel) -> "AudioInput | None":
        """The first input with one long axis, and perhaps a batch before it."""
        for place, (index, info) in enumerate(zip(model.graph.inputs, model.inputs, strict=True)):
            sizes = tuple(model.sizes(index))
            long = [axis for axis, size in enumerate(sizes) if size != 1]
            is_mono = long[1:] == [] or (len(long) == 2 and long[0] == 0 and (sizes[0] or 1) < _FEWEST_SAMPLES)
            is_audio = info.dtype in ("float32", "int16") or info.scale
            if long and is_mono and is_audio and _FEWEST_SAMPLES <= (sizes[long[-1]] or MAX_VALUES) <= MAX_VALUES:
                return cls(place, info, sizes, long[-1])
        return None

    @property
    def samples(self) -> int | None:
        """None if the clips may have any length."""
        return self.sizes[self.time_axis]

    @property
    def batch(self) -> int | None:
        """None if there may be any number of clips."""
        return self.sizes[0] if self.time_axis else 1

    @property
    def full_scale(self) -> float:
        """The value that stands for a sample of 1."""
        return 32768.0 if self.info.dtype == "int16" and not self.info.scale else 1.0

    def shaped(self, clips: np.ndarray) -> np.ndarray:
        """From [batch, samples]."""
        shape = [len(clips), *[1] * (len(self.sizes) - 1)]
        shape[self.time_axis] = clips.shape[1]
        return clips.reshape(shape)

    @property
    def as_audio(self) -> TensorInfo:
        """The type whose real values are samples at full scale 1."""
        return self.info if self.full_scale == 1 else TensorInfo("", (), "int16", 1 / self.full_scale)


def rate_input(model: ForeignModel) -> int | None:
    """The tensor of an input that gives Mfcc its sample rate, if there is one."""
    inputs = {int(index) for index, info in zip(model.graph.inputs, model.inputs, strict=True) if info.dtype == "int32"}
    sources = (_source(model, op.inputs[-1]) for op in model.ops if op.kind == "MFCC" and op.inputs)
    return next((index for index in sources if index in inputs), None)


def stated_rate(model: ForeignModel) -> int | None:
    """By the model's standard metadata, or by a constant that Mfcc takes."""
    with model.reading():
        rates = [_metadata_rate(model.content)]
        constants = (op.inputs[-1] for op in model.ops if op.kind == "MFCC")
        rates += [int(model.constant(index).flat[0]) for index in constants if model.has_values(index)]
    return next((rate for rate in rates if rate and 0 < rate <= 1_000_000), None)


def _metadata_rate(content: bytes) -> int | None:
    span = flatbuffer.metadata_span(content, metadata.ENTRY)
    return metadata.sample_rate_in(content[span]) if span else None


def _source(model: ForeignModel, index: int) -> int:
    maker = model.makers.get(index)
    return maker.inputs[0] if maker and maker.inputs and maker.kind in ("RESHAPE", "SQUEEZE") else index


def other_inputs(model: ForeignModel, rate: int, batch: int) -> list[np.ndarray]:
    """A value for each input: zeros, but for one that gives the sample rate. An open first axis is the batch."""
    values, rate_index = [], rate_input(model)
    for index, info in zip(model.graph.inputs, model.inputs, strict=True):
        if (
            info.dtype == "unsupported"
            or not 0 <= math.prod(info.shape) <= MAX_VALUES
            or min(info.shape, default=0) < 0
        ):
            raise MelError(f"{model.name} has an input, {info.name!r}, for which no value can be made up.")
        shape = (batch, *info.shape[1:]) if batch > 1 and model.sizes(index)[:1] == [None] else info.shape
        values.append(np.full(shape, rate if index == rate_index else info.zero_point).astype(info.dtype))
    return values
