"""The ops that keep channels apart."""

from tflite_mel.ir import ops
from tflite_mel.lowering.array_ops import Lowering

LOWERINGS: dict[type[ops.Op], Lowering] = {}
