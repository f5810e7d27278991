"""The ops of the IR. Each works on one clip's signals, [steps, *shape], and says what it does to their sizes."""

from tflite_mel.ir.ops.along_time import Filter, Frame, Pad, Preemphasis, Smooth, TrimLike, Windowed
from tflite_mel.ir.ops.base import Op, Shape
from tflite_mel.ir.ops.over_clip import Count, Fit, Limit, Multiple, OverClip, Reduce, Resize
from tflite_mel.ir.ops.stepwise import (
    Affine,
    Apply,
    Arrange,
    Bands,
    Clip,
    Combine,
    Concat,
    Emphasize,
    Flatten,
    Function,
    Gain,
    Input,
    Largest,
    Log,
    Matrix,
    Operator,
    PowerSpectrum,
)

__all__ = [
    "Affine", "Apply", "Arrange", "Bands", "Clip", "Combine", "Concat", "Count", "Emphasize", "Filter", "Fit",
    "Flatten", "Frame", "Function", "Gain", "Input", "Largest", "Limit", "Log", "Matrix", "Multiple", "Op", "Operator",
    "OverClip", "Pad", "PowerSpectrum", "Preemphasis", "Reduce", "Resize", "Shape", "Smooth", "TrimLike", "Windowed",
]  # fmt: skip
