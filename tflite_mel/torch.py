"""A Spec as a PyTorch module."""

from tflite_mel.errors import require

require("torch", extra="torch", purpose="The PyTorch layer")

from tflite_mel.backends.torch import FrontEnd  # noqa: E402

__all__ = ["FrontEnd"]
