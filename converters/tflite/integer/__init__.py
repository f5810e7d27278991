"""Front ends with no float tensor, written op by op. docs/quantization.md explains the method."""

from .lowering import check_supported, lower

__all__ = ["check_supported", "lower"]
