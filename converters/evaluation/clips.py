"""Finds the labelled clips in a folder for each label, or in a manifest."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

from tflite_mel.audio.folders import files_in, is_audio
from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike, read_bytes
from tflite_mel.files.manifest import read_rows

_MAX_MANIFEST_BYTES = 1 << 30
_LAYOUTS = "Give a folder that holds a folder for each label, or a manifest with the columns path and label."


class Clip(NamedTuple):
    """A recording, and the label that it should get."""

    path: Path
    label: str


def labelled_clips(data: PathLike) -> list[Clip]:
    """Returns the clips of a folder by name, or those of a manifest in its own order."""
    data = Path(data)
    if not data.is_dir() and is_audio(data):
        raise MelError(f"{data} is one recording, with no label. {_LAYOUTS}")
    if not (clips := _in_folders(data) if data.is_dir() else _in_manifest(data)):
        raise MelError(f"{data} holds no clips. {_LAYOUTS}")
    return clips


def composed(label: str) -> str:
    """Returns a label in the form in which labels are compared. macOS stores a folder's accents as separate marks."""
    return unicodedata.normalize("NFC", label)


def _in_folders(data: Path) -> list[Clip]:
    places = {path: path.relative_to(data).parts for path in files_in(data)}
    if loose := [path for path, parts in places.items() if len(parts) == 1]:
        raise MelError(f"{loose[0]} lies in no label's folder. {_LAYOUTS}")
    return [Clip(path, composed(parts[0])) for path, parts in places.items() if not parts[0].startswith(".")]


def _in_manifest(manifest: Path) -> list[Clip]:
    labels: dict[Path, str] = {}
    for row in read_rows(read_bytes(manifest, limit=_MAX_MANIFEST_BYTES), str(manifest)):
        if "label" not in row:
            raise MelError(f"{manifest} has no 'label' column. Its first row should be like: path,label")
        if not (label := composed(row["label"])):
            raise MelError(f"{manifest} gives no label for {row['path']}.")
        # A manifest that was made on Windows has backslashes.
        if labels.setdefault(manifest.parent / row["path"].replace("\\", "/"), label) != label:
            raise MelError(f"{manifest} lists {row['path']} twice, with different labels. Keep one.")
    return [Clip(path, label) for path, label in labels.items()]
