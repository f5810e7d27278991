"""A Spec as a Keras layer. Importing this module is all that loading a saved model needs."""

from tflite_mel.errors import require

require("keras", extra="convert", purpose="The Keras layer")

from tflite_mel.backends.keras_layer import FrontEnd  # noqa: E402

__all__ = ["FrontEnd"]
