# The converters/ folder takes the name tflite_mel.converters only once installed. In a checkout, this gives mypy
# its types. It is not part of the wheel.
from converters import *  # noqa: F403
