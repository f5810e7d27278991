"""One file from waveform to scores."""

from .joined import join

__all__ = ["join"]
