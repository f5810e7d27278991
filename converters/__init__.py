"""Builds, checks and joins models."""

from typing import TYPE_CHECKING

from tflite_mel.lazy import lazy_names

__all__ = ["convert", "join", "match", "verify"]

if TYPE_CHECKING:
    # The first four serve the command line and the c runtime.
    from .c.micro_export import c_sources as c_sources
    from .c.standalone.export import export_standalone as export_standalone
    from .c.standalone.program import c_for_model as c_for_model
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
            "c_for_model": "c.standalone.program",
            "c_sources": "c.micro_export",
            "convert": "conversion.convert",
            "export_standalone": "c.standalone.export",
            "files_at": "calibration.datasets",
            "join": "editing.joined",
            "match": "matching.search",
            "verify": "verification.verify",
        },
    )
