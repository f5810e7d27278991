"""Runs a model in a child process: under another Python, or where a crash must not take us down.

Parent and child exchange lists of arrays over pipes, as a line of JSON and then plain bytes.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike
from tflite_mel.runtime.sessions import Runtime, open_session

# The other Python need not have tflite-mel installed, and must not see this one's other packages.
_START = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("tflite_mel", sys.argv[1])
sys.modules["tflite_mel"] = module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
from tflite_mel.runtime.isolated import serve
serve()
"""


class IsolatedSession:
    """A Session in a child process, perhaps under another Python. A crash there is a MelError here.

    The settings are those of `open_session`.
    """

    def __init__(
        self,
        content: bytes,
        runtime: Runtime | None = None,
        python: PathLike | None = None,
        **settings: Any,
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [os.fspath(python or sys.executable), "-c", _START, str(Path(__file__).parents[1] / "__init__.py")]
        try:
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        except OSError as error:
            raise MelError(f"Cannot start {command[0]}: {error.strerror}.") from None
        weakref.finalize(self, _stop, self._child, self._log)
        self._exchange([np.frombuffer(content, np.uint8)], {"runtime": runtime, **settings})

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self._exchange(inputs, None)

    def _printed(self) -> str:
        """Returns what the runtime has printed."""
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def _exchange(self, arrays: Sequence[np.ndarray], note: Any) -> list[np.ndarray]:
        assert self._child.stdin and self._child.stdout
        try:
            _send(self._child.stdin, arrays, note)
            _, results, error = _receive(self._child.stdout)
        except (OSError, EOFError):
            last_words = self._printed().strip().rpartition("\n")[2]
            raise MelError(f"The runtime crashed on this model. Its last message was: {last_words}") from None
        if error:
            raise MelError(error)
        return [result.copy() for result in results]


def _stop(child: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    child.kill()
    with suppress(OSError), child:
        log.close()


def serve() -> None:
    """Loads a model in the child process, and runs it until the parent's pipe ends."""
    # Runtimes print to standard output, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    session = None
    with suppress(EOFError):
        while True:
            contents, arrays, settings = _receive(sys.stdin.buffer)
            try:
                if session:
                    _send(replies, session.run(arrays), None)
                else:
                    session = open_session(contents[0], **settings)
                    _send(replies, [], None)
            except MelError as error:
                _send(replies, [], str(error))


def _send(pipe: IO[bytes], arrays: Sequence[np.ndarray], note: Any) -> None:
    """Writes a line of JSON, and then each array's own bytes, since a model may be too large to copy."""
    arrays = [array.astype(str) if array.dtype == object else array for array in arrays]
    pipe.write(json.dumps([[(array.dtype.str, array.shape) for array in arrays], note]).encode() + b"\n")
    for array in arrays:
        pipe.write(array.ravel().view(np.uint8).data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> tuple[list[bytes], list[np.ndarray], Any]:
    """Reads what `_send` wrote. Returns each array's bytes, the arrays as views of those, and the note."""
    try:
        kinds, note = json.loads(pipe.readline())
        contents = [pipe.read(math.prod(shape) * np.dtype(dtype).itemsize) for dtype, shape in kinds]
        arrays = [np.frombuffer(x, dtype).reshape(shape) for x, (dtype, shape) in zip(contents, kinds, strict=True)]
    except ValueError:
        raise EOFError from None
    return contents, arrays, note
