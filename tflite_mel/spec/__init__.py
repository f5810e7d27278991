"""The one definition of a front end."""

from tflite_mel.spec.spec import Spec

__all__ = ["Spec"]
