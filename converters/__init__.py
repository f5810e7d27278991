"""Builds and checks models. It needs the `convert` extra."""

from .conversion import convert
from .verification import verify

__all__ = ["convert", "verify"]
