"""Runs one of our models on audio."""

import threading
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tflite_mel import samples
from tflite_mel.errors import MelError, warn
from tflite_mel.runtime import pieces
from tflite_mel.runtime.model import Model, ModelSource
from tflite_mel.runtime.sessions import Runtime, Session, open_session
from tflite_mel.runtime.stream import Stream

if TYPE_CHECKING:
    from tflite_mel.spec import Spec

#: Longer recordings go through a resizable model in pieces, which keeps its tensors in the processor's cache.
_PIECE_SAMPLES = 1 << 16
#: The most that a Spec with a whole-clip stage takes at once.
MAX_CLIP_SAMPLES = 1 << 26


class Extractor:
    """Computes features with a .tflite file from `convert`. It needs no TensorFlow, and threads may share it.

    Audio is mono at the model's `sample_rate`: floats at full scale 1, or int16 PCM. Features are float32.
    With `raw=True`, a quantized model's are its own integers.

    >>> features = Extractor("mel.tflite")(audio)  # [frames, bands]
    """

    def __init__(self, model: ModelSource, *, threads: int = 1, runtime: Runtime | None = None) -> None:
        self._model = Model.load(model)
        if not self._model.is_intact:
            _try_in_isolation(self._model, runtime)
        check_runtime_takes(self._model, runtime)
        self._session = open_session(self._model.content, runtime, threads)
        self._lock = threading.Lock()

    @classmethod
    def _on_session(cls, model: Model, session: Session) -> "Extractor":
        extractor = cls.__new__(cls)
        extractor._model, extractor._session, extractor._lock = model, session, threading.Lock()
        return extractor

    @property
    def sample_rate(self) -> int:
        return self._model.timing.sample_rate

    @property
    def samples(self) -> int | None:
        """The clip length of a fixed-length model, and None for any other."""
        return self._model.options.samples

    @property
    def spec(self) -> "Spec":
        return self._model.spec

    def __call__(self, audio: ArrayLike, *, raw: bool = False) -> np.ndarray:
        """The features of one recording: [frames, bands], or the layout that the Spec asks for.

        A fixed-length model pads a shorter recording with silence. A longer one gets all its frames, unless
        a stage needs the whole clip. A model converted with `batch=N` also takes [N, samples], as `batch` does.
        """
        array = samples.as_array(audio)
        if array.ndim == 2 and 1 < len(array) == self._model.options.batch:
            return self.batch(array, raw=raw)
        clip = self._checked(array)
        if self._model.options.stream:
            stream = self.stream(raw=raw)
            return np.concatenate([stream.push(clip), stream.flush()], self._model.timing.time_axis)
        piece = self._piece_length(len(clip))
        if piece is None:
            codes = self._run_one(self._fitted(clip))
        else:
            codes = pieces.run_in_pieces(clip, self._model.timing, piece, self._run_one, fixed=bool(self.samples))
        return codes if raw else self._model.outputs[0].dequantize(codes)

    def clips(self, audio: ArrayLike, *, raw: bool = False) -> np.ndarray:
        """Cuts a recording into a fixed-length model's clips, the last padded with silence: [clips, frames, bands]."""
        if not self.samples:
            raise MelError("Only a fixed-length model has clips. Call the Extractor itself, or convert with --seconds.")
        clips = samples.split_clips(self._checked(audio), self.samples)
        return self._run_all([self._fitted(clip) for clip in clips], raw)

    def batch(self, clips: Iterable[ArrayLike], *, raw: bool = False) -> np.ndarray:
        """The features of any number of clips of one length: [clips, frames, bands]."""
        fitted = [self._fitted(self._checked(clip)) for clip in clips]
        lengths = {len(clip) for clip in fitted}
        if len(lengths) != 1 or (self.samples and lengths != {self.samples}):
            wanted = f"at most {self.samples} samples each" if self.samples else "one length"
            raise MelError(f"A batch needs one or more clips of {wanted}, but the lengths are {sorted(lengths)}.")
        if self._model.options.stream:
            return np.stack([self(clip, raw=raw) for clip in fitted])
        return self._run_all(fitted, raw)

    def stream(self, *, raw: bool = False) -> Stream:
        """Starts a stream on a model converted with `--stream`. Streams do not affect each other."""
        return Stream(self._model, self._invoke, raw=raw)

    def _checked(self, audio: ArrayLike) -> np.ndarray:
        clip = samples.checked_mono(audio)
        self._model.timing.check_length(len(clip))
        return clip

    def _fitted(self, clip: np.ndarray) -> np.ndarray:
        timing = self._model.timing
        if not self.samples or len(clip) >= self.samples:
            return clip
        if timing.upset_by_silence:
            raise MelError(
                f"This model takes exactly {self.samples} samples, and a clip has {len(clip)}. Padding it with silence "
                f"would change what the '{timing.upset_by_silence[0]}' stage gives. Convert with no length instead."
            )
        return samples.pad_to(clip, self.samples)

    def _piece_length(self, length: int) -> int | None:
        """None if the recording runs in one go."""
        timing = self._model.timing
        if self.samples is None:
            piece = max(_PIECE_SAMPLES, pieces.smallest_useful_piece(timing))
            if timing.whole_clip and length > MAX_CLIP_SAMPLES:
                raise MelError(
                    f"'{timing.whole_clip[0]}' needs the whole clip at once, and {length:,} samples is over the limit "
                    f"of {MAX_CLIP_SAMPLES:,}. Cut the recording, or convert without that stage."
                )
            return piece if length >= 2 * piece and pieces.can_split(timing, piece) else None
        if length <= self.samples:
            return None
        if pieces.can_split(timing, self.samples) and pieces.can_pad_tail(timing):
            return self.samples
        raise MelError(
            f"This model takes {self.samples} samples, and the audio has {length}. "
            "Use Extractor.clips(audio) to get features clip by clip, or convert with no length."
        )

    def _run_one(self, clip: np.ndarray) -> np.ndarray:
        return self._run_batch(clip[None])[0]

    def _run_all(self, clips: Sequence[np.ndarray], raw: bool) -> np.ndarray:
        size = self._model.options.batch
        codes = np.concatenate([self._run_batch(np.stack(clips[i : i + size])) for i in range(0, len(clips), size)])
        return codes if raw else self._model.outputs[0].dequantize(codes)

    def _run_batch(self, clips: np.ndarray) -> np.ndarray:
        missing = self._model.options.batch - len(clips)
        full = np.pad(clips, [(0, missing), (0, 0)]) if missing else clips
        return self._invoke([self._model.inputs[0].quantize(full)])[0][: len(clips)]

    def _invoke(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        with self._lock:
            return self._session.run(inputs)


def check_runtime_takes(model: Model, runtime: Runtime | None) -> None:
    if runtime in ("micro", "gpu", "gpu-fp16") and not (model.options.samples or model.options.stream):
        raise MelError(f"The {runtime} runtime cannot resize a model. Convert with --seconds, --samples or --stream.")


def _try_in_isolation(model: Model, runtime: Runtime | None) -> None:
    """Interpreters trust a file's structure, so a damaged one can crash the process that loads it."""
    from tflite_mel.runtime.isolated import IsolatedSession

    try:
        IsolatedSession(model.content, runtime).run([np.zeros(info.shape, info.dtype) for info in model.inputs])
    except (MelError, MemoryError, ValueError, TypeError) as error:
        raise MelError(f"{model.name} is damaged. Copy it again, or convert it again. {error}") from None
    warn(f"{model.name} has changed since it was converted, so its features may be wrong. Run: tflite-mel verify")
