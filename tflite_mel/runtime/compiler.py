"""Compiles C with the local compiler, once, and loads it."""

import ctypes
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from tflite_mel.errors import MelError
from tflite_mel.files.access import write_bytes

_COMPILERS = ("cc", "gcc", "clang")
# ARM64 has its SIMD unasked, and not every compiler for it knows this flag. On Windows, gcc misaligns AVX.
_NATIVE = ["-march=native"] if platform.machine().lower() in ("x86_64", "amd64") and os.name != "nt" else []
_FLAGS = ["-O2", *_NATIVE, "-shared", "-fPIC"]


class NoCompiler(MelError):
    """There is no C compiler that makes programs for this computer."""


def cache_folder() -> Path:
    """Returns the folder in which compiled libraries are kept. It can be deleted at any time."""
    return platformdirs.user_cache_path("tflite-mel", appauthor=False)


def load_library(files: Mapping[str, str]) -> ctypes.CDLL:
    """Compiles and loads `files`, which maps the names of C files and headers to their text.

    The library is kept in the user's cache folder, if that can be written.
    """
    # The library is built for this very processor, and a home folder may be shared among several.
    processor = platform.node(), platform.machine(), np.show_config(mode="dicts")["SIMD Extensions"]
    key = _digest(repr((dict(files), _FLAGS, os.environ.get("CC"), processor)).encode())
    cache = cache_folder()
    for path in cache.glob(f"{key}-*.so"):
        # Loading a file that is cut short would crash the process.
        with suppress(OSError):
            if path.stem == f"{key}-{_digest(path.read_bytes())}":
                return ctypes.CDLL(str(path))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        built = _compile(files, Path(folder))
        content = built.read_bytes()
        with suppress(MelError):
            write_bytes(kept := cache / f"{key}-{_digest(content)}.so", content)
            built = kept
        try:
            return ctypes.CDLL(str(built))
        except OSError as error:
            raise NoCompiler(f"What the C compiler made does not load here: {error}. Set CC to another.") from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _compile(files: Mapping[str, str], folder: Path) -> Path:
    for name, text in files.items():
        (folder / name).write_text(text)
    sources, library = [folder / name for name in files if name.endswith(".c")], folder / "library.so"
    compiler = _compiler()
    command = [*compiler, *_FLAGS, *map(str, sources), "-o", str(library), "-lm"]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise NoCompiler(f"Cannot start the C compiler {compiler[0]}: {error.strerror}. Set CC to another.") from None
    if result.returncode or not library.exists():
        lines = result.stderr.splitlines() or ["it gave no reason"]
        reason = next((line for line in lines if "error" in line), lines[-1])
        raise NoCompiler(f"The C compiler {compiler[0]} failed: {reason}. Set CC to gcc or clang for this computer.")
    return library


def _compiler() -> list[str]:
    try:
        named = shlex.split(os.environ.get("CC", ""))
    except ValueError as error:
        raise NoCompiler(f"CC does not name a C compiler: {error}.") from None
    if command := named or list(filter(shutil.which, _COMPILERS))[:1]:
        return command
    raise NoCompiler("There is no C compiler here. Install gcc or clang, or name one in the variable CC.")
