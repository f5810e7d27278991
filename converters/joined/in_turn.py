"""Runs a front end and its classifiers one after another, as an app would. A joined model is checked against this."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tflite_mel import signals
from tflite_mel.audio.samples import in_each_channel
from tflite_mel.runtime.extractor import Extractor
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.model import Model

from ..tflite import serializer
from ..tflite.assembly import FLOAT, Assembly
from .classifiers import Classifier
from .shapes import Fit

#: Each output, for each call.
Rows = list[list[np.ndarray]]
#: How many calls of a stream each built-in signal lasts for.
_CALLS_A_SIGNAL = 8


class InTurn:
    """Runs a front end and its classifiers one after another.

    `stream` is the number of samples in a call. With None, the audio is the front end's whole input, batch and all.
    """

    def __init__(self, front: Model, stream: int | None) -> None:
        self._front, self._stream, self._extractor = front, stream, Extractor(front)
        self.chain: list[Classifier] = []

    def inputs(self, audio: np.ndarray, fit: Fit) -> Iterator[np.ndarray]:
        """Yields what a next classifier would get for `audio`, in float32."""
        before = self._outputs_before(len(self.chain))[fit.output]
        windows = self._windows(audio, self.rows(audio) if self.chain else None, fit)
        return (before.dequantize(window).reshape(fit.shape) for window in windows)

    def rows(self, audio: np.ndarray) -> Rows:
        """Returns the last classifier's results for `audio`. Every classifier starts afresh."""
        rows = None
        for number, classifier in enumerate(self.chain):
            session, have = IsolatedSession(classifier.content), self._outputs_before(number)[classifier.fit.output]
            convert = _converter(have, classifier, through_float=bool(self._stream) or classifier.gain != 1)
            rows = [session.run([convert(window)]) for window in self._windows(audio, rows, classifier.fit)]
        return rows or []

    def _outputs_before(self, number: int) -> Sequence[TensorInfo]:
        return self.chain[number - 1].outputs if number else self._front.outputs

    def _windows(self, audio: np.ndarray, rows: Rows | None, fit: Fit) -> list[np.ndarray]:
        front, stream = self._front, self._stream
        if rows is not None:
            return _sliding(np.array([row[fit.output] for row in rows]), fit.steps, 1, 0)
        if not stream:
            return self._extractor._invoke([front.inputs[0].quantize(audio)])
        if front.options.samples:
            return [self._extractor(clip, raw=True) for clip in _sliding(audio, front.options.samples, stream, 0)]
        axis = front.timing.time_axis
        return _sliding(self._extractor(audio, raw=True), fit.steps, front.outputs[0].shape[1 + axis], axis)

    def difference(self, joined: Model) -> float:
        """Returns how far `joined` is off at most on the built-in signals, as a share of the scores' range."""
        got, expected = self._of_stream(joined, self._stream) if self._stream else self._of_clips(joined)
        shares = []
        for index, own in enumerate(self.chain[-1].outputs):
            ours = np.array([joined.outputs[index].dequantize(row[index]) for row in got], np.float64)
            theirs = np.array([own.dequantize(row[index]) for row in expected], np.float64)
            span = max(np.ptp(theirs), abs(theirs).max(), 255 * (own.scale or 0), 1e-30)
            shares.append(abs(ours - theirs).max() / span)
        return float(np.max(shares))

    def _of_clips(self, joined: Model) -> tuple[Rows, Rows]:
        waveform, audio, session = joined.inputs[0], joined.input_format, IsolatedSession(joined.content)
        made = signals.built_in(audio.rate, waveform.shape[0] * waveform.shape[1]).values()
        clips = [in_each_channel(signal, audio.channels).reshape(waveform.shape) for signal in made]
        return [session.run([waveform.quantize(clip)]) for clip in clips], [self.rows(clip)[0] for clip in clips]

    def _of_stream(self, joined: Model, chunk: int) -> tuple[Rows, Rows]:
        rate, got, session = joined.input_format.rate, [], IsolatedSession(joined.content)
        parts = [
            signals.speech_like(rate, joined.min_samples),
            *signals.built_in(rate, _CALLS_A_SIGNAL * chunk).values(),
        ]
        audio = in_each_channel(joined.inputs[0].within_range(np.concatenate(parts)), joined.input_format.channels)

        class Recording:
            def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
                got.append(session.run(inputs))
                return [result.copy() for result in got[-1]]

        rows = len(Extractor._on_session(joined, Recording()).stream().push(audio))
        return got[-rows:], self.rows(audio)[:rows]


def _sliding(steps: np.ndarray, length: int, hop: int, axis: int) -> list[np.ndarray]:
    return [steps.take(range(start, start + length), axis) for start in range(0, steps.shape[axis] - length + 1, hop)]


def _converter(have: TensorInfo, classifier: Classifier, *, through_float: bool) -> Callable[[np.ndarray], np.ndarray]:
    """Returns a function that converts a tensor to the classifier's type and shape.

    The QUANTIZE op rounds some values the other way than NumPy does, and a classifier can turn a few such steps into
    several percent. So the op is run alone, and may decide each value to within a step.
    """
    want, xp = classifier.input, Assembly()

    def real(window: np.ndarray) -> np.ndarray:
        return have.dequantize(window).reshape(want.shape) * np.float32(classifier.gain)

    given = FLOAT if through_float else have
    x = xp.input_like(TensorInfo("", want.shape, given.dtype, given.scale, given.zero_point))
    if not want.scale or (result := xp.converted(x, want)) is x:
        return lambda window: want.quantize(real(window))
    xp.finish(result)
    session = IsolatedSession(serializer.serialize(xp.model))

    def convert(window: np.ndarray) -> np.ndarray:
        exact, [codes] = want.quantize(real(window)).astype(int), session.run([given.quantize(real(window))])
        return np.clip(codes, exact - 1, exact + 1).astype(want.dtype)

    return convert
