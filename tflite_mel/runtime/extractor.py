"""Runs one of our models on audio."""

import functools
import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from tflite_mel.audio import samples
from tflite_mel.errors import MelError, require, warn
from tflite_mel.ir.input_format import FileRules
from tflite_mel.ir.results import as_returned
from tflite_mel.ir.timing import Clips
from tflite_mel.runtime import pieces
from tflite_mel.runtime.input_check import InputCheck
from tflite_mel.runtime.model import Model, ModelSource
from tflite_mel.runtime.sessions import Runtime, Session, checked_runtime, open_session
from tflite_mel.runtime.stream import Event, ScoreStream, Stream
from tflite_mel.runtime.support import check_runs_on

if TYPE_CHECKING:
    from tflite_mel.spec import Spec

#: The most that a Spec with a whole-clip stage takes at once.
MAX_CLIP_SAMPLES = 1 << 26


class Extractor:
    """Computes features with a .tflite or ONNX file from `convert`. It needs no TensorFlow, and threads may share it.

    Audio is at the model's `sample_rate`: floats at full scale 1, or int16 PCM. It is mono, or [samples, channels]
    for a model that was converted with `channels`. One that keeps them apart also takes [channels, samples].
    Features are float32. A model with named results gives them in the form in which its function returned them.
    With `raw=True`, a quantized model's are its own integers. With `runtime="c"`, the model runs as standalone
    C, which is several times as fast. The local compiler builds that once, and it is cached.

    >>> features = Extractor("mel.tflite")(audio)  # [frames, bands]
    """

    def __init__(self, model: ModelSource, *, threads: int = 1, runtime: Runtime | None = None) -> None:
        model = Model.load(model)
        check_runs_on(model, runtime)
        if not model.is_intact:
            _try_in_isolation(model, runtime)
        self._attach(model, open_model(model, runtime, threads))
        self._settings: dict[str, Any] = {"threads": threads, "runtime": runtime}

    @classmethod
    def _on_session(cls, model: Model, session: Session) -> "Extractor":
        extractor = cls.__new__(cls)
        extractor._attach(model, session)
        return extractor

    def _attach(self, model: Model, session: Session) -> None:
        self._model, self._session, self._lock = model, session, threading.Lock()
        self._piece = model.options.samples or min(pieces.Pieces(model).usual_size(), MAX_CLIP_SAMPLES)

    def __reduce__(self) -> tuple[Any, ...]:
        # An interpreter cannot be copied, so another process opens its own from the model's bytes.
        return functools.partial(type(self), **self._settings), (Model(self._model.content, self._model.name),)

    @property
    def model(self) -> Model:
        """The loaded file, with its metadata."""
        return self._model

    @property
    def sample_rate(self) -> int:
        """The rate that the audio must have, in Hz."""
        return self._model.input_format.rate

    @property
    def channels(self) -> int:
        """The number of channels that the audio must have."""
        return self._model.input_format.channels

    @property
    def files(self) -> FileRules:
        """The recordings that the model takes, as `load_audio` takes them for its `rules`."""
        return self._model.files

    @property
    def samples(self) -> int | None:
        """The clip length of a fixed-length model, and None for any other."""
        return self._model.options.samples

    @property
    def spec(self) -> "Spec":
        """The Spec that the model was made from."""
        return self._model.spec

    @property
    def labels(self) -> list[str] | None:
        """The class names of a model from `join`, which gives scores in place of features, or else None."""
        return (self._model.labels or [[]])[0] or None

    @property
    def time_axis(self) -> int:
        """The axis along which the results of `parts` are joined."""
        return 0 if self._model.labels else self._model.timing.time_axis

    @functools.cached_property
    def needs_clips(self) -> bool:
        """Whether only `clips` covers a long recording, since one call would cut it or refuse it."""
        return bool(self._model.clips) and not pieces.Pieces(self._model).can_split(self._piece)

    def __call__(self, audio: ArrayLike, *, raw: bool = False) -> Any:
        """Returns the features of one recording, as [frames, bands] or in the layout that the Spec asks for.

        A fixed-length model pads a shorter recording with silence. A longer one gets all its frames, unless
        a stage needs the whole clip. A Spec that cuts its clip does so here too, and `clips` covers the rest.
        A joined stream hears the recording with silence on both sides. A model converted with `batch=N` also
        takes [N, samples], as `batch` does.
        """
        array = samples.as_array(audio)
        has_batch_axis = array.ndim == len(self._model.inputs[0].shape) and (len(array) > 1 or self.channels > 1)
        if has_batch_axis and len(array) == self._model.options.batch:
            return self.batch(array, raw=raw)
        clip = self._checked(array)
        if self._model.results:
            return as_returned(
                self._model.results, [x[0] for x in self._outputs_of([self._fitted(self._whole_clip([clip]))])]
            )
        if self._model.options.stream or len(clip) > (self.samples or self._piece):
            return samples.joined(self._parts(samples.split_clips(clip, self._piece), raw), self.time_axis)
        return self._model.features_from(self._run_one(self._fitted(clip)), raw=raw)

    def clips(self, audio: ArrayLike, *, raw: bool = False) -> Any:
        """Returns the features of all of a recording as [clips, frames, bands].

        The model must have a fixed length, or a Spec that cuts its clip.

        Clip `k` starts at sample `k * model.clips.step`, so that no audio falls between two. The last is padded.
        """
        if self._model.results:
            return as_returned(self._model.results, self._outputs_of(self._fitted_clips(self._checked(audio))))
        return samples.joined(self.parts([audio], raw=raw, by_clip=True))

    def batch(self, clips: Iterable[ArrayLike], *, raw: bool = False) -> Any:
        """Returns the features of any number of `clips` of one length, as [clips, frames, bands].

        Of named results, each but the constants has a first axis for the clips.
        """
        fitted = [self._fitted(self._checked(clip)) for clip in clips]
        lengths = {len(clip) for clip in fitted}
        if len(lengths) != 1 or (self.samples and lengths != {self.samples}):
            wanted = f"at most {self.samples} samples each" if self.samples else "one length"
            raise MelError(f"A batch needs one or more clips of {wanted}, but the lengths are {sorted(lengths)}.")
        if self._model.results:
            return as_returned(self._model.results, self._outputs_of(fitted))
        if self._model.options.stream:
            return np.stack([self(clip, raw=raw) for clip in fitted])
        return samples.joined(self._run_all(fitted, raw))

    def events(self, audio: ArrayLike) -> list[Event]:
        """Returns what the detector of a joined stream hears in a recording, from its first sample to its last."""
        if not self._model.detector:
            raise MelError("This model has no detector. Join a stream with --threshold, or use tflite-mel detect.")
        stream = self.stream(raw=True)
        assert isinstance(stream, ScoreStream)
        for _ in stream.run(samples.split_clips(self._checked(audio), self._piece)):
            pass
        return stream.events()

    def stream(self, *, raw: bool = False) -> Stream:
        """Starts a stream on a model converted with `--stream`. Streams do not affect each other.

        That of a joined model gives rows of scores in place of frames. Its `prime()` lets a live source be heard at
        once, its `drain()` hears a recording to its end, and its `events()` are those of its detector.
        """
        self._model.check_one_result("A stream")
        if own_stream := getattr(self._session, "stream", None):
            return own_stream(raw=raw)
        return (ScoreStream if self._model.labels else Stream)(self._model, self._invoke, raw=raw)

    def parts(self, blocks: Iterable[ArrayLike], *, raw: bool = False, by_clip: bool = False) -> Iterator[np.ndarray]:
        """Yields the features of a recording that comes in `blocks`, as soon as they are known, in bounded memory.

        Joined along the time axis, the parts are the recording's features. With `by_clip`, they are what `clips`
        gives, to be joined along the first axis.
        """
        self._model.check_one_result("Extractor.parts")
        if not by_clip:
            return self._parts(self._checked_blocks(blocks), raw)
        clips = self._cutting()
        cut = samples.cut_clips(self._checked_blocks(blocks), clips)
        if self.samples:
            return self._run_all((self._padded(clip, clips.length) for clip in cut), raw)
        return self._clips_of_any_length(cut, clips.length, raw)

    def _cutting(self) -> Clips:
        if not (clips := self._model.clips):
            raise MelError(
                "This model takes a recording whole, so it has no clips. Call the Extractor itself, or convert with "
                "--seconds."
            )
        return clips

    def _fitted_clips(self, audio: np.ndarray) -> list[np.ndarray]:
        """Cuts a recording for a model with named results. Silence fills a last clip that would give other shapes."""
        clips, parts = self._cutting(), self.spec.parts.values()

        def shapes(clip: np.ndarray) -> list[tuple[int, ...]]:
            return [part.shape(self._model.input_format.resampled(len(clip))) for part in parts]

        cut = [
            self._fitted(samples.pad_to(clip, self._model.min_samples)) for clip in samples.cut_clips([audio], clips)
        ]
        return [clip if shapes(clip) == shapes(cut[0]) else self._padded(clip, clips.length) for clip in cut]

    def _outputs_of(self, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Returns each output of a model with named results, with a first axis for the clips."""
        size, calls = self._model.options.batch, []
        for _, alike in itertools.groupby(clips, len):
            group = list(alike)
            calls += [self._outputs(np.stack(group[start : start + size])) for start in range(0, len(group), size)]
        return [np.concatenate(parts) for parts in zip(*calls, strict=True)]

    def _outputs(self, clips: np.ndarray) -> list[np.ndarray]:
        return [output[: len(clips)] for output in self._run_padded(clips)]

    def _clips_of_any_length(self, clips: Iterable[np.ndarray], length: int, raw: bool) -> Iterator[np.ndarray]:
        """Yields each clip's features from a model of any length.

        The Spec pads the last clip in its own way. If it only limits the length, silence fills that clip up.
        """
        shape = None
        for clip in clips:
            features = self._run_batch(samples.pad_to(clip, self._model.min_samples)[None])
            if features.shape != (shape := shape or features.shape):
                features = self._run_batch(self._padded(clip, length)[None])
            yield self._model.features_from(features, raw=raw)

    def _checked(self, audio: ArrayLike) -> np.ndarray:
        [clip] = self._checked_blocks([audio])
        return clip

    def _checked_blocks(self, blocks: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
        # A stream makes this check itself.
        check, length = InputCheck(self._model, warns=not self._model.options.stream), 0
        for block in map(check, blocks):
            length += len(block)
            yield block
        self._model.check_length(length)

    def _fitted(self, clip: np.ndarray) -> np.ndarray:
        return self._padded(clip, self.samples or 0)

    def _padded(self, clip: np.ndarray, length: int) -> np.ndarray:
        if len(clip) < length and (stages := self._model.timing.upset_by_silence):
            fix = "Convert with no length instead" + (", and join that front end" if self._model.labels else "")
            raise MelError(
                f"This model takes {'exactly' if self.samples else 'clips of'} {length} samples, and a clip has "
                f"{len(clip)}. Padding it with silence would change what the '{stages[0]}' stage gives. "
                f"{fix if self.samples else 'Use tflite-mel dataset, whose clips may differ in length'}."
            )
        return samples.pad_to(clip, length)

    def _parts(self, blocks: Iterable[np.ndarray], raw: bool) -> Iterator[np.ndarray]:
        cutting = pieces.Pieces(self._model)
        if self._model.options.stream:
            yield from self.stream(raw=raw).run(blocks)
        elif cutting.can_split(self._piece):
            yield from (
                self._model.features_from(part, raw=raw) for part in cutting.run(blocks, self._piece, self._run_one)
            )
        else:
            yield self._model.features_from(self._run_one(self._fitted(self._whole_clip(blocks))), raw=raw)

    def _whole_clip(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        limit = min(MAX_CLIP_SAMPLES, self._model.input_format.longest_clip)
        clip, *more = itertools.islice(samples.recut(blocks, self.samples or limit), 2)
        if more and self.samples:
            raise MelError(
                f"This model takes {self.samples} samples, and the audio has more. "
                "Use Extractor.clips(audio) to get features clip by clip, or convert with no length."
            )
        if more:
            timing = self._model.timing
            if not timing.whole_clip and not timing.rounding:
                raise MelError(
                    f"This front end never forgets, so it takes {limit:,} samples at most. Convert it with --stream."
                )
            if self._model.results:
                raise MelError(f"A model with named results takes {limit:,} samples at most. Cut the recording.")
            [stage, *_] = timing.whole_clip or ["multiple"]
            raise MelError(
                f"'{stage}' needs the whole clip at once, and the audio is over the limit "
                f"of {limit:,} samples. Cut the recording, or convert without that stage."
            )
        return clip

    def _run_one(self, clip: np.ndarray) -> np.ndarray:
        return self._run_batch(clip[None])[0]

    def _run_all(self, clips: Iterable[np.ndarray], raw: bool) -> Iterator[np.ndarray]:
        waiting = iter(clips)
        batches = iter(lambda: list(itertools.islice(waiting, self._model.options.batch)), [])
        return (self._model.features_from(self._run_batch(np.stack(batch)), raw=raw) for batch in batches)

    def _run_batch(self, clips: np.ndarray) -> np.ndarray:
        result, batch = self._run_padded(clips)[0], self._model.options.batch
        # A classifier of patches gives a row for each, and not for each clip.
        rows = result if result.shape[:1] == (batch,) else result.reshape(batch, -1, *result.shape[1:])
        return rows[: len(clips)]

    def _run_padded(self, clips: np.ndarray) -> list[np.ndarray]:
        """Runs the model once, with silent clips to fill its batch."""
        self._model.check_one_call(clips.shape[1])
        return self._invoke([self._model.inputs[0].quantize(samples.pad_to(clips, self._model.options.batch))])

    def _invoke(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        with self._lock:
            return self._session.run(inputs)


def open_model(model: Model, runtime: Runtime | None = None, threads: int = 1) -> Session:
    """Loads one of our models in this process, on an interpreter or as compiled C."""
    if checked_runtime(runtime, threads, model.content) != "c":
        return open_session(model.content, runtime, threads)
    if threads > 1:
        warn(f"The c runtime uses one thread, not {threads}.")
    # Like the other runtimes, this one is loaded only when it is asked for. It lives with the code that writes C.
    if model.labels:
        if not model.is_intact:
            raise MelError(f"{model.name} has changed since it was joined. Copy it again, or join it again.")
        joined = require("tflite_mel.converters.c.compiled_joined", extra="", purpose="The c runtime")
        return joined.CompiledJoinedSession(model)
    return require("tflite_mel.converters.c.compiled", extra="", purpose="The c runtime").CompiledSession(model)


def _try_in_isolation(model: Model, runtime: Runtime | None) -> None:
    """Runs a changed model in a child process first, since a damaged file can crash the interpreter."""
    from tflite_mel.runtime.isolated import IsolatedSession

    try:
        interpreter = None if runtime == "c" else runtime
        IsolatedSession(model.content, interpreter).run([np.zeros(info.shape, info.dtype) for info in model.inputs])
    except (MelError, MemoryError, ValueError, TypeError) as error:
        raise MelError(f"{model.name} is damaged. Copy it again, or convert it again. {error}") from None
    warn(f"{model.name} has changed since it was converted, so its features may be wrong. Run: tflite-mel verify")
