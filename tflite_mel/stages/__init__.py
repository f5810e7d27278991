"""The stages of a front end, one in each file. A file that is put here is registered."""

import importlib
import pkgutil

from tflite_mel.stages.base import REGISTRY, Stage

__all__ = ["REGISTRY", "Stage"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
