"""Decisions in a graph that has no comparison or selection. A flag is full scale if it is set, and zero if not."""

import numpy as np

from ..builder import Tensor
from .int16_builder import Int16Builder


def is_at_most(g: Int16Builder, x: Tensor, codes: np.ndarray, limits: np.ndarray) -> Tensor:
    """Returns a flag for each column of `codes`, set where x's integers times that column are at most its limit."""
    # The margin is a whole number, so one that is above zero saturates. At this slope, none overflows 32 bits.
    margins = g.dense(x, -codes * 8, x.top, step=8, bias=(np.floor(limits) + 1) * 8 * x.scale, relu=True)
    return g.mul(margins, g.constant(8192 / x.top), 1.0)


def chosen(g: Int16Builder, flags: Tensor, values: np.ndarray, step: float) -> Tensor:
    """Returns [rows, 1]: the first value if no flag is set, the second if the first is, and so on, in whole steps."""
    codes = np.rint(values / step)
    # A flag is one step under 1, and the constant's scale makes up for that.
    scale = step * g.full / (g.full - 1)
    rises = g.mul(flags, g.constant(np.diff(codes) * scale, scale), step * g.full)
    return g.dense(rises, np.ones((len(codes) - 1, 1)), rises.top, step=1, bias=[codes[0] * step])


def gated(g: Int16Builder, x: Tensor, flag: Tensor) -> Tensor:
    """Returns x's own integers where the flag is set, and zero elsewhere."""
    return g.mul(x, g.mul(flag, g.constant(1.0), 2.0))
