"""Builds, checks and joins models."""

from typing import TYPE_CHECKING

from tflite_mel.lazy import lazy_names

__all__ = ["convert", "join", "match", "verify"]

if TYPE_CHECKING:
    # The first two serve the command line.
    from .c.micro_export import c_sources as c_sources
    from .calibration.datasets import files_at as files_at
    from .conversion.convert import convert
    from .editing.joined import join
    from .matching.search import match
    from .verification.verify import verify
else:
    # Imported on first use, so that one command does not wait for another's libraries.
    __getattr__ = lazy_names(
        __name__,
        {
            "c_sources": "c.micro_export",
            "convert": "conversion.convert",
            "files_at": "calibration.datasets",
            "join": "editing.joined",
            "match": "matching.search",
            "verify": "verification.verify",
        },
    )
