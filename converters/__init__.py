"""Builds and checks models. It needs the `convert` extra."""

from typing import TYPE_CHECKING

from tflite_mel.lazy import lazy_names

if TYPE_CHECKING:
    from .conversion import convert
    from .joining import join
    from .matching.search import match
    from .verification import verify

__all__ = ["convert", "join", "match", "verify"]

# Imported on first use, so that what needs no TensorFlow does not wait for it.
__getattr__ = lazy_names(
    __name__,
    {"convert": "conversion", "join": "joining", "match": "matching.search", "verify": "verification"},
    extra="convert",
)
