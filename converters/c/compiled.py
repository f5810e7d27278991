"""Runs a model as the standalone C of its Spec."""

import ctypes
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tflite_mel.runtime.compiler import load_library
from tflite_mel.runtime.input_check import InputCheck
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.stream import Stream

from .standalone.program import c_for_model
from .standalone.sequel import Sequel

#: What a header gives a C program, but ctypes cannot see.
_SIZES = """
size_t size_of_the_state_(void) {{ return sizeof({name}_state); }}
#ifdef {NAME}_MAX_FRAMES
size_t most_frames_(size_t samples) {{ return {NAME}_MAX_FRAMES(samples); }}
#endif
"""


class CompiledSession:
    """Runs a model's Spec as compiled C.

    It takes whole clips, also for a streaming model. `name` is that of the C files. `more` is C that is compiled at the
    end of the source, but is no part of the `files`.
    """

    def __init__(self, model: Model, name: str = "mel", sequel: Sequel | None = None, more: str = "") -> None:
        self.model, self.files = model, c_for_model(model, name, sequel)
        source = self.files[f"{name}.c"] + _SIZES.format(name=name, NAME=name.upper()) + more
        self.library = library = load_library({**self.files, f"{name}.c": source})
        size, address = ctypes.c_size_t, ctypes.c_void_p
        self._output_size = ctypes.CFUNCTYPE(size, size)((f"{name}_output_size", library))
        self._run = ctypes.CFUNCTYPE(size, address, address, size, address)((f"{name}_run", library))
        if model.options.stream:
            self.push = ctypes.CFUNCTYPE(size, address, address, size, address)((f"{name}_push", library))
            self.flush = ctypes.CFUNCTYPE(size, address, address)((f"{name}_flush", library))
            self.most_frames = ctypes.CFUNCTYPE(size, size)(("most_frames_", library))
        self._state_bytes = ctypes.CFUNCTYPE(size)(("size_of_the_state_", library))()
        self._state = self.new_state()
        #: Of one clip's features, with -1 along time.
        self.shape = [-1 if n is None else n for n in model.spec.graph.shape_of_any_length()]

    def new_state(self) -> ctypes.Array:
        """Returns the memory of a C state at the start of a stream."""
        return (ctypes.c_uint64 * -(-self._state_bytes // 8))()

    def stream(self, *, raw: bool) -> Stream:
        """Starts a stream with a state of its own."""
        return CompiledStream(self, raw=raw)

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        clips = packed(inputs[0], self.model.inputs[0].dtype)
        count, samples = clips.shape[:2]
        size = self._output_size(samples)
        features = np.empty((count, size), self.model.outputs[0].dtype)
        # An address takes NumPy as long as the C takes for ten frames, so each is asked for once.
        audio, out = clips.ctypes.data, features.ctypes.data
        for _ in range(count):
            written = self._run(self._state, audio, samples, out)
            assert written == size
            audio, out = audio + clips.nbytes // count, out + size * features.itemsize
        return [features.reshape(count, *self.shape)]


def packed(audio: np.ndarray, dtype: str) -> np.ndarray:
    """Returns the audio as a plain C array of this type."""
    is_packed = audio.dtype == dtype and audio.flags.c_contiguous and audio.flags.aligned
    return audio if is_packed else np.array(audio, dtype, order="C")


class CompiledStream(Stream):
    """A Stream that runs as C, which pads the clip's edges and counts its frames itself."""

    def __init__(self, session: CompiledSession, *, raw: bool) -> None:
        self._session = session
        super().__init__(session.model, session.run, raw=raw)

    def reset(self) -> None:
        self._memory, self._check = self._session.new_state(), InputCheck(self._model)

    def push(self, chunk: ArrayLike) -> np.ndarray:
        audio = packed(self._model.inputs[0].quantize(self._check(chunk)), self._model.inputs[0].dtype)
        room = self._room(len(audio))
        return self._frames(room, self._session.push(self._memory, audio.ctypes.data, len(audio), room.ctypes.data))

    def flush(self) -> np.ndarray:
        room, self._check = self._room(0), InputCheck(self._model)
        return self._frames(room, self._session.flush(self._memory, room.ctypes.data))

    def _room(self, samples: int) -> np.ndarray:
        frame = [size for size in self._session.shape if size != -1]
        return np.empty((self._session.most_frames(samples), *frame), self._model.outputs[0].dtype)

    def _frames(self, room: np.ndarray, count: int) -> np.ndarray:
        frames = np.moveaxis(room[:count], 0, self._axis) if self._axis else room[:count]
        return self._model.features_from(frames, raw=self._raw)
