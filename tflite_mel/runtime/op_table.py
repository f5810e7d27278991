"""The builtin ops that front ends are made of: their codes, their versions, and the runtimes that have them.

The builder writes no other op, and `inspect` vouches for no other. LiteRT and tflite-runtime 2.14 have them all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Builtin:
    """One op of TFLite's schema."""

    code: int
    #: The first version that takes this type as its first input of data. For any other type it is 1.
    versions: Mapping[str, int] = field(default_factory=dict)
    #: Besides the two interpreters. The GPU is LiteRT's accelerator: the older delegate lacks REVERSE_V2 and ROUND.
    runtimes: tuple[str, ...] = ("micro", "gpu")


BUILTINS = {
    "ABS": Builtin(101, {"int8": 2, "int16": 3}),
    "ADD": Builtin(0, {"int8": 2, "int16": 3}),
    "AVERAGE_POOL_2D": Builtin(1, {"int8": 2, "int16": 3}),
    "BATCH_MATMUL": Builtin(126, {"int16": 3}),
    "CAST": Builtin(53),
    "CONCATENATION": Builtin(2, {"int8": 2, "int16": 3}),
    "CONV_2D": Builtin(3, {"int16": 4}),
    "CUMSUM": Builtin(128),
    "DEPTHWISE_CONV_2D": Builtin(4, {"int16": 5}),
    "DEQUANTIZE": Builtin(6, {"int8": 2, "int16": 3, "float16": 3}),
    "DIV": Builtin(42),
    "EXP": Builtin(47),
    "EXPAND_DIMS": Builtin(70, runtimes=("micro",)),
    "FLOOR": Builtin(8),
    "FLOOR_MOD": Builtin(95),
    "FULLY_CONNECTED": Builtin(9, {"int8": 4, "int16": 7}),
    "GATHER": Builtin(36),
    "LOG": Builtin(73),
    "LOGISTIC": Builtin(14),
    "MAX_POOL_2D": Builtin(17, {"int8": 2, "int16": 3}),
    "MAXIMUM": Builtin(55, {"int8": 2, "int16": 4}),
    "MEAN": Builtin(40),
    "MINIMUM": Builtin(57, {"int8": 2, "int16": 4}),
    "MUL": Builtin(18, {"int8": 3, "int16": 4}),
    "NEG": Builtin(59),
    "PACK": Builtin(83),
    "PAD": Builtin(34, {"int8": 2, "int16": 3}),
    "QUANTIZE": Builtin(114, {"int16": 2}),
    "REDUCE_MAX": Builtin(82),
    "RELU": Builtin(19),
    "RELU_0_TO_1": Builtin(152, runtimes=("gpu",)),
    "RESHAPE": Builtin(22),
    "REVERSE_V2": Builtin(105, {"int8": 3}),
    "ROUND": Builtin(116),
    "RSQRT": Builtin(76),
    "SHAPE": Builtin(77, runtimes=("micro",)),
    "SLICE": Builtin(65),
    "SOFTMAX": Builtin(25),
    "SPLIT": Builtin(49, {"int8": 2, "int16": 4}),
    "SQRT": Builtin(75),
    "SQUARE": Builtin(92),
    "SQUARED_DIFFERENCE": Builtin(99),
    "STRIDED_SLICE": Builtin(45, {"int8": 2}),
    "SUB": Builtin(41, {"int8": 2, "int16": 5}),
    "TANH": Builtin(28),
    "TOPK_V2": Builtin(48, runtimes=("gpu",)),
    "TRANSPOSE": Builtin(39, {"int8": 2, "int16": 5}),
    "WHILE": Builtin(119, runtimes=()),
}
