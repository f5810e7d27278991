"""The front ends of well-known models. Each is a Spec file in this folder.

Its first line describes it, and a line `# use: ...` names its group in the list. One that stops short of its model's
input names the preset that goes all the way, in a line `# full: ...`.
"""

import re
from pathlib import Path

from tflite_mel.errors import MelError, suggest
from tflite_mel.files.access import PathLike
from tflite_mel.importers.functions.calling import names_a_function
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


def _tag(name: str, tag: str) -> str | None:
    found = re.search(f"^# {tag}: (.+)$", _path(name).read_text(encoding="utf-8"), re.MULTILINE)
    return found[1] if found else None


def by_use() -> dict[str, list[str]]:
    """The presets' names, under what they are used for."""
    groups: dict[str, list[str]] = {}
    for name in names():
        groups.setdefault(_tag(name, "use") or "Others", []).append(name)
    return dict(sorted(groups.items()))


def full_form(name: str) -> str | None:
    """The preset that gives the model's exact input, if this one stops short of it."""
    return _tag(name, "full")


def shortfall(name: str) -> str | None:
    """For a preset that stops short of its model's input, a sentence that names the one that does not."""
    full = full_form(name) if name.lower() in names() else None
    return full and f"{name.lower()} stops short of the tensor that the published model takes. For that, use {full}."


def resolve(source: Spec | PathLike) -> Spec:
    """A Spec, given as itself, as a preset's name, as a file or as a Hugging Face checkpoint's folder."""
    if isinstance(source, Spec):
        return source
    path = Path(source)
    if names_a_function(str(source)):
        raise MelError(
            f"{source} is Python, which is not run here. Make a Spec of it first, with Spec.from_function, or with: "
            "tflite-mel convert FILE.py:NAME --sample-rate R -o mel.tflite --spec-out spec.yaml"
        )
    if isinstance(source, str) and (source.lower() in names() or not (path.exists() or path.suffix or "/" in source)):
        return preset(source)
    return Spec.load(path)
