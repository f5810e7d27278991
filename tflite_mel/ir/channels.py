"""The op that takes one channel of a clip, for a Spec that keeps its channels apart."""

from dataclasses import dataclass

from tflite_mel.ir import ops
from tflite_mel.ir.node import Node, Origin
from tflite_mel.ir.ops.base import Shape, Stepwise
from tflite_mel.ir.signal import Signal

_START = Origin("waveform", "the input")


@dataclass(frozen=True)
class Channel(Stepwise):
    """The samples of one channel, counted from 0."""

    index: int

    def shape(self, *shapes: Shape) -> Shape:
        return ()


def channel_label(index: int) -> str:
    """Returns the label under which `recall` finds a channel."""
    return f"channel_{index}"


def first_signal(sample_rate: int, channels: int) -> Signal:
    """Returns what the first stage is given: the clip, or the mean of its channels with each kept under its label."""
    given = ops.Input(sample_shape=(channels,) * (channels > 1))
    clip = Signal(Node.of(given, [], _START), _START, notes={"sample_rate": sample_rate})
    if channels == 1:
        return clip
    origin = Origin("channels", "channels that are kept apart")
    first, *others = each = [clip.described(node=Node.of(Channel(n), [clip.node], origin)) for n in range(channels)]
    mean = sum(others, first).gain(1 / channels)
    return mean.noting(kept={channel_label(index): signal for index, signal in enumerate(each)})
