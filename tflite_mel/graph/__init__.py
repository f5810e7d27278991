"""A Spec as TensorFlow graphs: the portable one that ships, and the reference that it is held to."""

from tflite_mel.errors import require

require("tensorflow", extra="convert", purpose="Building or verifying a model")
