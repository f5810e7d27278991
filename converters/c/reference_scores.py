"""What a joined model's own ops make of given features on the reference kernels, and how far its C is from that."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tflite_mel.audio.samples import pad_to
from tflite_mel.errors import ClippedFeatures
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import open_session

from ..joined.parts import features_in
from ..tflite import in_place, serializer
from ..tflite.assembly import between
from ..verification.clips import clips_for
from ..verification.report import Report, ScoreCheck
from .compiled_joined import CompiledJoinedSession

#: In percent of the scores' range. The first is one step of eight bits. Where floats are quantized, one may be rounded
#: the other way.
_LIMITS = {"exact": 0.4, "float": 0.1, "mixed": 3.0}
#: How many of a stream's calls each built-in signal lasts for.
_CALLS_A_SIGNAL = 12
#: It gives the features of a whole clip, both in the model's types.
FrontEnd = Callable[[np.ndarray], np.ndarray]


class ReferenceScores:
    """Runs all that follows the features in a joined model. `front_end` is its stand-in."""

    def __init__(self, joined: Model, front_end: Model) -> None:
        model = serializer.unpack(joined.content)
        graph, self._joined, self._front = model.subgraphs[0], joined, front_end
        part = between(model, [*graph.inputs, features_in(model)[0]], graph.outputs)
        in_place.copy_shared_tensors(part, also_floats=True)
        self._session = open_session(serializer.serialize(part), on_reference_kernels=True)

    def of(self, audio: np.ndarray, features_of: FrontEnd) -> list[list[np.ndarray]]:
        """Returns the outputs of a clip, or those of each of a stream's whole calls after the warm-up."""
        silence, *states = (np.zeros(info.shape, info.dtype) for info in self._joined.inputs)
        calls = []
        for features in features_of_calls(self._joined, self._front, audio, features_of):
            calls.append(self._session.run([silence, *states, features]))
            states = calls[-1][len(calls[-1]) - len(states) :]
        return calls[self._joined.warm_up_calls or 0 :]


def features_of_calls(joined: Model, front: Model, audio: np.ndarray, features_of: FrontEnd) -> list[np.ndarray]:
    """Returns what the networks get for a clip, or in each of a stream's whole calls. `front` is the stand-in."""
    chunk, shape = joined.options.stream, front.outputs[0].shape
    if not chunk:
        return [features_of(audio).reshape(shape)]
    calls = len(audio) // chunk
    if window := front.options.samples:
        held = np.concatenate([np.zeros_like(audio, shape=((window - 1) // chunk * chunk, *audio.shape[1:])), audio])
        return [features_of(held[call * chunk :][:window]).reshape(shape) for call in range(calls)]
    assert front.stream_layout
    axis, skipped = front.timing.time_axis, front.stream_layout.warm_up_frames
    # The last call's frames must not meet the padding at the end of a clip.
    padded = pad_to(audio, len(audio) + joined.min_samples + front.min_samples)
    frames, count = np.moveaxis(features_of(padded), axis, 0), shape[1 + axis]
    frames = np.concatenate([np.zeros_like(frames, shape=(skipped, *frames.shape[1:])), frames])
    return [np.moveaxis(frames[call * count :][:count], 0, axis)[None].copy() for call in range(calls)]


def with_scores(report: Report, session: CompiledJoinedSession, audio: Any, more: Sequence[np.ndarray] = ()) -> Report:
    """Adds to the front end's report how far the C's scores are from those of the reference kernels.

    Both get the C's own features, since a classifier magnifies any rounding before it. `audio` is as `verify` takes it,
    and `more` holds further clips in the model's input type.
    """
    joined, network, front = session.model, session.compiled.network, session.front_end
    reference, info, waveform = ReferenceScores(joined, front.model), joined.outputs[0], joined.inputs[0]

    def features_of(clip: np.ndarray) -> np.ndarray:
        if not (chunk := front.model.options.stream):
            return front.run([clip[None]])[0][0]
        chunks, stream = np.split(waveform.dequantize(clip), range(chunk, len(clip), chunk)), front.stream(raw=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ClippedFeatures)
            return np.concatenate([*map(stream.push, chunks)], front.model.timing.time_axis)

    recordings = chain((waveform.quantize(clip.samples) for clip in clips_for(front.model, audio)), more)
    if chunk := joined.options.stream:
        silence = np.zeros((joined.min_samples, *joined.input_format.sample_shape), waveform.dtype)
        if audio is None:
            short = (
                waveform.quantize(clip.samples[: _CALLS_A_SIGNAL * chunk]) for clip in clips_for(front.model, None)
            )
            recordings = chain([np.concatenate([*short, *more])])
        recordings = chain(np.concatenate([silence, each]) for each in recordings)
    got, expected = [], []
    for clip in recordings:
        expected += [outputs[0].ravel() for outputs in reference.of(clip, features_of)]
        rows = session.stream(raw=True).push(waveform.dequantize(clip)) if chunk else session.run([clip[None]])
        got += [row.ravel() for row in rows]
    ours, theirs = (info.dequantize(np.array(rows)).astype(np.float64) for rows in (got, expected))
    span = max(np.ptp(theirs), abs(theirs).max(), 255 * (info.scale or 0), 1e-30)
    check = ScoreCheck(len(theirs), 100 * float(abs(ours - theirs).max() / span), _LIMITS[network.rounding])
    failures = [] if check.max_error <= check.limit else ["the classifier's scores differ from the reference kernels'"]
    return replace(report, scores=check, passed=report.passed and not failures, failures=(*report.failures, *failures))
