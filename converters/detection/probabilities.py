"""Whether a model's scores are probabilities. Its last ops say so, whatever the recordings happen to give."""

from typing import Literal

import numpy as np

from ..foreign.model import ForeignModel, Op

ScoreKind = Literal["probabilities", "logits", "unknown"]
Activation = Literal["sigmoid", "softmax", "none"]
#: A quantized probability may lie this far outside 0 to 1.
_ROUNDING = 0.01
_LINEAR = ("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D", "BATCH_MATMUL", "LOG_SOFTMAX")
#: The results of these lie within the range of their first input.
_KEEPS_RANGE = (
    *("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "SLICE", "STRIDED_SLICE", "GATHER", "QUANTIZE", "DEQUANTIZE"),
    *("MEAN", "REDUCE_MAX", "REDUCE_MIN", "AVERAGE_POOL_2D", "MAX_POOL_2D"),
)
_MOST_OPS_BACK = 32


def kind_of_scores(model: ForeignModel, output: int) -> ScoreKind:
    """Returns what the model's output at this place holds."""
    return _kind(model, int(model.graph.outputs[output]), _MOST_OPS_BACK)


def _kind(model: ForeignModel, tensor: int, ops_back: int) -> ScoreKind:
    op: Op | None = model.makers.get(tensor)
    if not op or not ops_back or getattr(op.options, "fusedActivationFunction", None):
        return "unknown"
    if op.kind in ("LOGISTIC", "SOFTMAX"):
        return "probabilities"
    if op.kind in _LINEAR:
        return "logits"
    if op.kind in _KEEPS_RANGE:
        return _kind(model, op.inputs[0], ops_back - 1)
    computed = [index for index in op.inputs if index >= 0 and not model.has_values(index)]
    if op.kind in ("ADD", "SUB", "MUL", "DIV", "SUM") and len(computed) == 1:
        # A bias or a temperature leaves logits what they are.
        return "logits" if _kind(model, computed[0], ops_back - 1) == "logits" else "unknown"
    return "unknown"


def are_in_range(scores: np.ndarray) -> bool:
    """Returns whether no score lies outside 0 to 1 by more than rounding explains."""
    return not ((scores < -_ROUNDING) | (scores > 1 + _ROUNDING)).any()


def activated(scores: np.ndarray, activation: Activation | None) -> np.ndarray:
    """Applies the activation to [rows, classes]."""
    if activation == "sigmoid":
        return np.exp(-np.logaddexp(0, -scores))
    if activation == "softmax":
        return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    return scores
