"""Finds the recordings in a folder."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike

log = logging.getLogger("tflite_mel")

AUDIO_SUFFIXES = (
    ".3g2", ".3ga", ".3gp", ".3gpp", ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape", ".au", ".caf", ".flac",
    ".m4a", ".m4b", ".mka", ".mp2", ".mp3", ".mp4", ".oga", ".ogg", ".opus", ".rf64", ".snd", ".sph", ".w64", ".wav",
    ".wave", ".weba", ".webm", ".wma", ".wv",
)  # fmt: skip


def is_audio(path: Path) -> bool:
    """Returns whether a file in a folder has an audio file's ending."""
    return path.suffix.lower() in AUDIO_SUFFIXES


def audio_files(paths: Iterable[PathLike]) -> list[Path]:
    """Returns `paths` without repeats, and with each folder replaced by its recordings."""
    files = []
    for path in map(Path, paths):
        found = files_in(path) if path.is_dir() else [path]
        if not found:
            raise MelError(f"The folder {path} holds no audio files.")
        files += found
    return list(dict.fromkeys(files))


def files_in(folder: Path, is_wanted: Callable[[Path], bool] = is_audio) -> list[Path]:
    """Returns the wanted files at any depth, without hidden ones, and logs how many others there are."""
    return wanted_among(sorted(walk(folder)), is_wanted, str(folder))


def wanted_among(files: Sequence[Path], is_wanted: Callable[[Path], bool], where: str) -> list[Path]:
    """Returns the wanted ones among `files`, without hidden ones, and logs how many others there are."""
    visible = [path for path in files if not path.name.startswith(".")]
    if others := Counter(path.suffix.lower() or "no suffix" for path in visible if not is_wanted(path)):
        kinds = ", ".join(suffix for suffix, _ in others.most_common(5))
        log.info(
            "%s: passed over %d other file%s (%s)", where, others.total(), "s" if others.total() > 1 else "", kinds
        )
    return list(filter(is_wanted, visible))


def walk(folder: Path) -> Iterator[Path]:
    """Yields every file, also in linked folders.

    A folder that can be reached in two ways counts once, by its own path.
    """

    def refuse(error: OSError) -> None:
        raise MelError(f"Cannot read the folder {error.filename}: {error.strerror}.")

    seen: set[Path] = set()
    roots = [folder]
    for root in roots:
        for parent, folders, names in os.walk(root, onerror=refuse):
            if (real := Path(parent).resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            links = (path for name in sorted(folders) if (path := Path(parent, name)).is_symlink())
            # A link up to a folder that holds this one would bring in all its neighbours.
            roots += [link for link in links if not folder.resolve().is_relative_to(link.resolve())]
            # A link that leads nowhere is kept, so that reading it is an error and not a silent loss.
            yield from (path for name in names if (path := Path(parent, name)).is_file() or not path.exists())
