"""The complex DFT of each frame, and its inverse."""

from tflite_mel.ir import ops
from tflite_mel.lowering.array_ops import Lowering

LOWERINGS: dict[type[ops.Op], Lowering] = {}
