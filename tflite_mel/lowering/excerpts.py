"""The ops that cut a part of the clip that depends on the audio."""

from tflite_mel.ir import ops
from tflite_mel.lowering.array_ops import Lowering

LOWERINGS: dict[type[ops.Op], Lowering] = {}
