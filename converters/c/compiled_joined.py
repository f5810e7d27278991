"""Runs a joined model as its standalone C."""

import ctypes
import math
from collections.abc import Sequence

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.stream import ScoreStream

from .compiled import CompiledSession, packed
from .standalone.code import filled
from .standalone.joined import joined_c
from .standalone.network.compiler import result_places

#: As push_scores, but it also gives the detector's outputs for each call, from which Python times the events.
_HEAR = """
size_t most_calls_(size_t samples) { return ${NAME}_MAX_ROWS(samples); }

size_t hear_(${name}_state *state, const ${name}_sample_t *audio, size_t samples, char **outputs) {
  int8_t *const work = (int8_t *)state->work;
  size_t calls = 0;
  for (size_t done = 0; done < samples;) {
    done += net_take(state, audio + done * ${NAME}_CHANNELS, samples - done);
    for (; net_next_scores(state); calls++) {
      $copies
    }
  }
  return calls;
}
"""


class CompiledJoinedSession:
    """Runs a joined model as compiled C. `front_end` runs the same C for features."""

    def __init__(self, model: Model, name: str = "mel") -> None:
        self.model, self.compiled = model, joined_c(model, name)
        #: The scores, and then the detector's two outputs.
        self.outputs = [model.outputs[place] for place in result_places(model)]
        sizes = [math.prod(info.shape) * np.dtype(info.dtype).itemsize for info in self.outputs]
        copies = (
            f"memcpy(outputs[{number}] + calls * {size}, NET_{result}(work), {size});"
            for number, (result, size) in enumerate(zip(("SCORES", "EVENT", "HEARD"), sizes, strict=False))
        )
        hear = filled(_HEAR, {"name": name, "NAME": name.upper(), "copies": " ".join(copies)})
        self.front_end = CompiledSession(
            self.compiled.front_end, name, self.compiled.sequel, hear * bool(model.options.stream)
        )
        size, address, library = ctypes.c_size_t, ctypes.c_void_p, self.front_end.library
        self._classify = ctypes.CFUNCTYPE(size, address, address, size, address)((f"{name}_classify", library))
        if model.detector:
            self._next_event = ctypes.CFUNCTYPE(ctypes.c_int, address)((f"{name}_next_event", library))
        if model.options.stream:
            self.hear = ctypes.CFUNCTYPE(size, address, address, size, address)(("hear_", library))
            self.most_calls = ctypes.CFUNCTYPE(size, size)(("most_calls_", library))
        self._state = self.front_end.new_state()

    def stream(self, *, raw: bool) -> ScoreStream:
        """Starts a stream with a state of its own."""
        return CompiledScoreStream(self, raw=raw)

    def next_event(self) -> int:
        """Returns the class of the next event in the recording that `run` last heard, or -1."""
        return self._next_event(self._state)

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Returns the scores of a clip. For a stream, those are the highest in the recording."""
        [clip], info = packed(inputs[0], self.model.inputs[0].dtype), self.model.outputs[0]
        scores = np.empty(info.shape, info.dtype)
        if not self._classify(self._state, clip.ctypes.data, len(clip), scores.ctypes.data):
            raise MelError(f"A clip of {len(clip)} samples has another number of features than the classifier takes.")
        return [scores]


class CompiledScoreStream(ScoreStream):
    """A ScoreStream that runs as C, which pads the stream's start and drops the warm-up itself."""

    def __init__(self, session: CompiledJoinedSession, *, raw: bool) -> None:
        self._session, self._room = session, 0
        super().__init__(session.model, session.run, raw=raw)

    def reset(self) -> None:
        super().reset()
        self._memory, self._started, self._to_drop = self._session.front_end.new_state(), True, 0
        self._fed = self._chunk * (self._layout.warm_up_calls or 0)

    def prime(self) -> None:
        super().prime()
        self._primed = self._received

    def _advance(self) -> np.ndarray:
        waveform = self._model.inputs[0]
        audio, self._pending = packed(waveform.quantize(self._pending), waveform.dtype), self._pending[:0]
        self._make_room(len(audio))
        calls = self._session.hear(self._memory, audio.ctypes.data, len(audio), self._addresses)
        scores, *detector = (output[:calls] for output in self._outputs)
        end = self._fed + calls * self._chunk
        for call in range(calls) if detector and (self._latest or detector[0].max(initial=-1) >= 0) else ():
            self._fed += self._chunk
            self._read_detector(detector[0][call], detector[1][call])
        self._fed = end
        return scores.reshape(calls, *self._no_frames.shape[1:]).copy()

    def _make_room(self, samples: int) -> None:
        """Keeps the arrays for the results, since asking NumPy for an address takes as long as a small network."""
        if samples >= self._room:
            self._room, calls = samples + 1, self._session.most_calls(samples)
            self._outputs = [np.empty((calls, *info.shape), info.dtype) for info in self._session.outputs]
            self._addresses = (ctypes.c_void_p * len(self._outputs))(*(x.ctypes.data for x in self._outputs))
