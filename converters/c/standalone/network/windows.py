"""Where the windows of a convolution or a pool lie along one axis."""

from dataclasses import dataclass

from ai_edge_litert import schema_py_generated as schema

from .calls import Call


@dataclass(frozen=True)
class Axis:
    """An axis of `size` inputs. The fields are in the order of net_axis in the C."""

    size: int
    outputs: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    #: The padding before the first input.
    before: int = 0

    @property
    def after(self) -> int:
        """The padding after the last input."""
        return max(
            0, (self.outputs - 1) * self.stride + (self.kernel - 1) * self.dilation + 1 - self.before - self.size
        )


def axes_of(op: Call, kernel: tuple[int, ...]) -> tuple[Axis, Axis]:
    """Returns the height and the width of an op on [batch, height, width, channels], whose kernel has these sizes."""

    def axis(side: str, size: int, taps: int) -> Axis:
        stride, dilation = getattr(op.options, f"stride{side}"), getattr(op.options, f"dilation{side}Factor", 1)
        span = (taps - 1) * dilation + 1
        outputs = (size - (1 if op.options.padding == schema.Padding.SAME else span)) // stride + 1
        return Axis(size, outputs, taps, stride, dilation, max(0, (outputs - 1) * stride + span - size) // 2)

    return axis("H", op.inputs[0].shape[1], kernel[0]), axis("W", op.inputs[0].shape[2], kernel[1])
