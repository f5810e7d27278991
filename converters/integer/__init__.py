"""Front ends with no float tensor, written op by op. docs/quantization.md explains the method."""

from .pipeline import build
from .support import check_supported

__all__ = ["build", "check_supported"]
