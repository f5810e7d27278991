"""Runs a model in a child process: under another Python, or where a crash must not take us down.

Parent and child exchange lists of arrays over pipes, in NumPy's .npy format with pickles off.
"""

import io
import json
import os
import struct
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike
from tflite_mel.runtime.sessions import AMPLE_ARENA, Runtime, open_session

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
    """A Session in a child process, perhaps under another Python. A crash there is a MelError here."""

    def __init__(
        self,
        content: bytes,
        runtime: Runtime | None = None,
        python: PathLike | None = None,
        *,
        arena_bytes: int = AMPLE_ARENA,
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [os.fspath(python or sys.executable), "-c", _START, str(Path(__file__).parents[1] / "__init__.py")]
        try:
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        except OSError as error:
            raise MelError(f"Cannot start {command[0]}: {error.strerror}.") from None
        weakref.finalize(self, _stop, self._child, self._log)
        self._exchange([np.frombuffer(content, np.uint8), np.array(arena_bytes)], runtime)

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self._exchange(inputs, None)

    def _printed(self) -> str:
        """What the runtime has printed."""
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def _exchange(self, arrays: Sequence[np.ndarray], note: str | None) -> list[np.ndarray]:
        assert self._child.stdin and self._child.stdout
        try:
            _send(self._child.stdin, arrays, note)
            results, error = _receive(self._child.stdout)
        except (OSError, EOFError):
            last_words = self._printed().strip().rpartition("\n")[2]
            raise MelError(f"The runtime crashed on this model. Its last message was: {last_words}") from None
        if error:
            raise MelError(error)
        return results


def _stop(child: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    child.kill()
    with suppress(OSError), child:
        log.close()


def serve() -> None:
    """The child's side: it loads a model, and runs it until its input ends."""
    # Runtimes print to standard output, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    session = None
    with suppress(EOFError):
        while True:
            arrays, runtime = _receive(sys.stdin.buffer)
            try:
                if session:
                    _send(replies, session.run(arrays), None)
                else:
                    content, arena_bytes = arrays
                    session = open_session(content.tobytes(), runtime, arena_bytes=int(arena_bytes))  # type: ignore[arg-type]
                    _send(replies, [], None)
            except MelError as error:
                _send(replies, [], str(error))


def _send(pipe: IO[bytes], arrays: Sequence[np.ndarray], note: str | None) -> None:
    body = io.BytesIO()
    body.write(json.dumps([len(arrays), note]).encode() + b"\n")
    for array in arrays:
        np.save(body, array, allow_pickle=False)
    pipe.write(struct.pack("<Q", body.tell()) + body.getvalue())
    pipe.flush()


def _receive(pipe: IO[bytes]) -> tuple[list[np.ndarray], str | None]:
    header = pipe.read(8)
    size = struct.unpack("<Q", header)[0] if len(header) == 8 else 0
    if not 0 < size < 1 << 32 or len(content := pipe.read(size)) < size:
        raise EOFError
    body = io.BytesIO(content)
    count, note = json.loads(body.readline())
    return [np.load(body, allow_pickle=False) for _ in range(count)], note
