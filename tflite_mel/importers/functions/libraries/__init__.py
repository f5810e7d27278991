"""What each library's calls mean on a traced signal. To add a library, put a module with a `library` here."""

import importlib
import pkgutil

from tflite_mel.importers.functions.hooks import Library
from tflite_mel.importers.functions.libraries.python import BUILTINS

__all__ = ["BUILTINS", "LIBRARIES"]

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
LIBRARIES: list[Library] = [module.library for module in _MODULES if hasattr(module, "library")]
