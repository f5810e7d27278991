"""Names that a package imports only when they are first used."""

from collections.abc import Callable, Mapping
from typing import Any

from tflite_mel.errors import require


def lazy_names(package: str, modules: Mapping[str, str], *, extra: str = "") -> Callable[[str], Any]:
    """Returns a `__getattr__` for the package. `modules` says which of its modules holds each name."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(require(f"{package}.{modules[name]}", extra=extra, purpose=name), name)

    return find
