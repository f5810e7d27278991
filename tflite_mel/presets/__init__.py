"""The front ends of well-known models. Each is a Spec file in this folder, whose first line describes it."""

from pathlib import Path

from tflite_mel.errors import MelError, suggest
from tflite_mel.files.access import PathLike
from tflite_mel.spec import Spec

_FOLDER = Path(__file__).parent


def names() -> list[str]:
    """Of all the presets."""
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def _path(name: str) -> Path:
    if name.lower() not in names():
        raise MelError(f"There is no preset '{name}'. {suggest(name, names())}")
    return _FOLDER / f"{name.lower()}.yaml"


def preset(name: str) -> Spec:
    """The Spec of a well-known front end, such as "whisper". `tflite-mel presets` lists them."""
    return Spec.load(_path(name))


def description(name: str) -> str:
    """The first line of a preset's file."""
    return _path(name).read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def resolve(source: Spec | PathLike) -> Spec:
    """A Spec, given as itself, as a preset's name or as a file."""
    if isinstance(source, Spec):
        return source
    path = Path(source)
    if isinstance(source, str) and (source.lower() in names() or not (path.exists() or path.suffix or "/" in source)):
        return preset(source)
    return Spec.load(path)
