"""Front ends with no float tensor, written op by op. docs/quantization.md explains the method."""

from .lowering import BACK_END, check_stream, lower

__all__ = ["BACK_END", "check_stream", "lower"]
