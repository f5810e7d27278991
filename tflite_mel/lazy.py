"""Names that a package imports only when they are first used."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from tflite_mel.errors import missing


def lazy_names(package: str, modules: Mapping[str, str], *, extra: str = "") -> Callable[[str], Any]:
    """A `__getattr__` for the package. `modules` says which of its modules holds each name."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        try:
            return getattr(import_module(f"{package}.{modules[name]}"), name)
        except ModuleNotFoundError as error:
            raise missing(error, extra=extra, purpose=name) from None

    return find
