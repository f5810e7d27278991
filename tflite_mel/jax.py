"""A Spec as a JAX function."""

from tflite_mel.errors import require

require("jax", extra="jax", purpose="The JAX layer")

from tflite_mel.backends.jax import FrontEnd  # noqa: E402

__all__ = ["FrontEnd"]
