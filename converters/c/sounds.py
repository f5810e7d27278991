"""Sounds for the exported self-tests.

A wake word scores every stock signal as it scores silence. So where those fail, a sound is searched for.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from tflite_mel import signals
from tflite_mel.audio.samples import in_each_channel
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import open_session

from ..tflite import operators, serializer
from .vectors import score_tolerance

#: A stream's classifier gets a sound that is as long as a short phrase.
_PHRASE_SECONDS = 1.5
#: The search sets the levels of this many tones, at this many times.
_TONES, _TIMES = 24, 20
#: It makes this many tries, or fewer if they would run more bytes of the model than this in all.
_MOST_TRIES, _MOST_BYTES = 3000, 3e10


def as_input(sound: np.ndarray, model: Model) -> np.ndarray:
    """Converts a mono sound at full scale to the model's level, channels and type."""
    scaled = sound * np.float32(model.options.calibrated_peak or 1)
    return model.inputs[0].quantize(in_each_channel(scaled, model.input_format.channels))


def stock_sounds(rate: int, samples: int) -> Iterator[np.ndarray]:
    """Yields synthetic speech, and then the other built-in signals, loud and quiet."""
    yield signals.speech_like(rate, samples)
    speech, *others = (sound for sound in signals.built_in(rate, samples).values() if sound.any())
    yield from others
    yield from (sound / 30 for sound in (speech, *others))


def sounds_that_move_scores(joined: Model, silence_calls: int) -> Iterator[np.ndarray]:
    """Yields inputs whose scores are likely to be far from those of silence.

    Each is one clip, or for a stream, some whole calls that follow `silence_calls` calls of silence.
    With a detector, those that are likely to give an event come first.
    """
    listener, scores, rate = _Listener(joined, silence_calls), joined.outputs[0], joined.input_format.rate
    calls = math.ceil(_PHRASE_SECONDS * rate / joined.options.stream) if joined.options.stream else 1
    samples = calls * math.prod(joined.inputs[0].shape[:2])
    at_rest, logits_at_rest = (rows[-1:] for rows in listener.hear(np.zeros(samples, np.float32))[:2])

    def contrast(rows: np.ndarray) -> float:
        both = np.concatenate([rows, at_rest])
        return float(abs(rows.astype(float) - at_rest).max()) / score_tolerance(both, scores)

    def merit(sound: np.ndarray) -> float:
        rows, logits, has_event = listener.hear(sound)
        # The tolerance is a twentieth of the range. Scores at the far end of it hardly feel any rounding.
        if contrast(rows) > 19 and (has_event or not joined.detector):
            return math.inf
        return _progress(
            logits, logits_at_rest[0], listener.activation, joined.detector.smooth if joined.detector else 1
        )

    without_event = []
    for sound in stock_sounds(rate, samples):
        rows, _, has_event = listener.hear(sound)
        if contrast(rows) > 3 and (has_event or not joined.detector):
            yield as_input(sound, joined)
        elif contrast(rows) > 3:
            without_event.append(sound)
    tries = min(_MOST_TRIES, int(_MOST_BYTES / (calls * len(joined.content))))
    yield from (as_input(sound, joined) for sound in (_climb(merit, rate, samples, tries), *without_event))


class _Listener:
    """Runs a joined model, with one more output: the logits, which still move where the scores stand at zero."""

    def __init__(self, joined: Model, silence_calls: int) -> None:
        model = serializer.unpack(joined.content)
        graph, self.activation = model.subgraphs[0], ""
        logits: list[int] = []
        for op in graph.operators:
            if (name := operators.op_name(model, op)) in ("LOGISTIC", "SOFTMAX"):
                is_last = math.prod(graph.tensors[op.inputs[0]].shape) == math.prod(joined.outputs[0].shape)
                logits, self.activation = ([int(op.inputs[0])], name) if is_last else ([], "")
        self._logits_at = int(bool(logits) and logits[0] not in graph.outputs)
        graph.outputs = [graph.outputs[0], *logits[: self._logits_at], *graph.outputs[1:]]
        model.signatureDefs = []
        self._joined, self._session = joined, open_session(serializer.serialize(model))
        silence, *self._start = (np.zeros(info.shape, info.dtype) for info in joined.inputs)
        for _ in range(silence_calls):
            self._start = self._session.run([silence, *self._start])[-len(self._start) :]

    def hear(self, sound: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """Returns the scores and the logits of each call, as rows, and whether the detector reported anything."""
        state, scores, logits, has_event = self._start, [], [], False
        for chunk in as_input(sound, self._joined).reshape(-1, *self._joined.inputs[0].shape):
            results = self._session.run([chunk, *state])
            state = results[len(results) - len(state) :]
            scores.append(results[0].ravel())
            logits.append(results[self._logits_at].ravel())
            has_event |= bool(self._joined.detector) and results[-len(state) - 2].item() >= 0
        return np.array(scores), np.array(logits, float), has_event


def _progress(logits: np.ndarray, at_rest: np.ndarray, activation: str, smooth: int) -> float:
    """Measures how far the best rows of logits have gone towards another decision than that of silence."""
    if activation == "SOFTMAX" and len(at_rest) > 1:
        margins = np.delete(logits, at_rest.argmax(), 1) - logits[:, [at_rest.argmax()]]
    elif activation == "LOGISTIC":
        # A score that silence leaves at its lowest can only rise.
        margins = logits - at_rest
    else:
        margins = abs(logits - at_rest)
    # Several rows together change in finer steps than one quantized value does.
    return float(np.sort(margins.max(1))[-max(4, smooth) :].mean())


def _climb(merit: Callable[[np.ndarray], float], rate: int, samples: int, tries: int) -> np.ndarray:
    """Changes patches of a coarse spectrogram at random, and keeps each change that does not lower the merit."""
    random, length = np.random.default_rng(0), -(-samples // _TIMES)
    hertz = np.geomspace(800, 700 + min(7500, 0.45 * rate), _TONES) - 700
    phases = 2 * np.pi * (np.outer(hertz / rate, np.arange(_TIMES * length)) + random.random((_TONES, 1)))
    tones = np.sin(phases).astype(np.float32).reshape(_TONES, _TIMES, length).swapaxes(0, 1)
    fade = np.linspace(0, 1, length, dtype=np.float32)

    def sound_of(decibels: np.ndarray) -> np.ndarray:
        gains = (10 ** (decibels[:, None] / 20) / _TONES).astype(np.float32)
        return ((gains[:-1] @ tones) * (1 - fade) + (gains[1:] @ tones) * fade).ravel()[:samples]

    levels = np.full((_TIMES + 1, _TONES), -40.0)
    best = merit(sound_of(levels))
    for _ in range(tries):
        if best == math.inf:
            break
        changed, (time, tone) = levels.copy(), random.integers(-2, levels.shape)
        times, width = random.integers(3, (7, _TONES // 2))
        changed[max(0, time) : time + times, max(0, tone) : tone + width] += random.normal(0, 20)
        changed = changed.clip(-70, 0)
        if (now := merit(sound_of(changed))) >= best:
            levels, best = changed, now
    return sound_of(levels)
