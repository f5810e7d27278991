"""The graph of a joined model. In a stream, each classifier's window and variables are part of the state.

Row `r` of the scores comes from the window that starts at step `r * n`, where a call gives `n` steps. That is how a
window slides over a whole clip, so the scores do not depend on what delays the front end.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.errors import MelError
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model

from ..tflite import serializer
from ..tflite.assembly import FLOAT, Assembly
from ..tflite.builder import Tensor
from . import advice
from .classifiers import Classifier
from .variables import Variable, carries_variables, lift_variables

#: Where the classifiers' part of a stream starts and ends, besides at the features and the scores.
CLASSIFIER_STATE, NEXT_CLASSIFIER_STATE = "classifier_state", "next_classifier_state"


@dataclass(frozen=True)
class Wired:
    """A graph whose inputs and outputs are named."""

    model: schema.ModelT
    #: None if it does not stream.
    warm_up_calls: int | None = None


def wire_for_clips(front: Model, chain: Sequence[Classifier], *, float_scores: bool) -> Wired:
    """Builds the graph for whole clips, in which each model runs once on what the one before it gives."""
    xp = Assembly()
    waveform = xp.input_like(front.inputs[0], free_axis=None if front.options.samples else 1)
    results = xp.run(serializer.unpack(front.content), [xp.named(waveform, "waveform")])
    for classifier in chain:
        if carries_variables(classifier.static_model()):
            raise MelError(
                f"{classifier.name} keeps state from call to call, so one clip's scores would depend on the clips "
                f"before it. {advice.for_a_stream(front)}"
            )
        results = xp.run(classifier.static_model(), [_fed(xp, results[classifier.fit.output], classifier)])
    xp.finish(*_scores(xp, results, chain[-1], float_scores))
    return Wired(xp.model)


def wire_for_stream(front: Model, chain: Sequence[Classifier], samples: int, *, float_scores: bool) -> Wired:
    """Builds the graph for a stream. A front end of a fixed length gets a sliding window of the audio."""
    # The state's size is known only once all of it has been dealt out, so the first try only counts.
    size = _StreamWiring(front, chain, samples, 2**30).size
    wiring = _StreamWiring(front, chain, samples, size)
    scores = _scores(wiring.xp, wiring.results, chain[-1], float_scores)
    wiring.xp.finish(*scores, wiring.xp.named(wiring.next_state, "next_state"))
    return Wired(wiring.xp.model, wiring.warm_up)


class _StreamWiring:
    """The state is float32: the front end's, a count of calls, and then each window and each classifier's variables."""

    def __init__(self, front: Model, chain: Sequence[Classifier], samples: int, size: int) -> None:
        xp = self.xp = Assembly()
        self._parts: list[Tensor] = []
        #: The calls that pass before the latest results mean anything.
        self.warm_up = 0
        audio = replace(front.inputs[0], shape=(1, samples, *front.input_format.sample_shape))
        waveform, state = xp.named(xp.input_like(audio), "waveform"), xp.input([1, size])
        front_size = front.inputs[1].shape[1] if front.stream_layout else 0
        self._state, self._dealt = xp.named(state[:, front_size:], CLASSIFIER_STATE), 0
        self._calls = self._take(1)
        xp.named(state, "state")

        if front.stream_layout:
            own = xp.converted(state[:, :front_size], front.inputs[1])
            features, own = xp.run(serializer.unpack(front.content), [waveform, own])
            x = self._window(
                features, chain[0].fit.steps, 1 + front.timing.time_axis, front.stream_layout.warm_up_frames
            )
            front_parts, new_steps = [xp.converted(own, FLOAT)], features.sizes[1 + front.timing.time_axis]
        else:
            clip = self._window(waveform, front.inputs[0].shape[1], 1, 0)
            [x], front_parts, new_steps = xp.run(serializer.unpack(front.content), [xp.converted(clip, audio)]), [], 1
        self.results = self._classified(x, chain[0], _stream_for(front, chain[0], new_steps))
        for classifier in chain[1:]:
            row = self.results[classifier.fit.output].reshape(1, 1, -1)
            fix = None if classifier.fit.steps == 1 else "It must take one result of the model before it at a time."
            self.results = self._classified(self._window(row, classifier.fit.steps, 1, self.warm_up), classifier, fix)
        counted = xp.binary("minimum", self._calls + 1, self.warm_up + 1.0)
        self.next_state = xp.concat([*front_parts, xp.named(xp.concat([counted, *self._parts]), NEXT_CLASSIFIER_STATE)])
        self.size = front_size + self._dealt

    def _take(self, size: int) -> Tensor:
        self._dealt += size
        return self._state[:, self._dealt - size : self._dealt]

    def _window(self, x: Tensor, steps: int, axis: int, lag: int) -> Tensor:
        """Returns a sliding window of `steps` along `axis`.

        The first `lag` steps of `x` lie before the stream's start.
        """
        x, new = self.xp.converted(x, FLOAT), x.sizes[axis]
        self.warm_up = math.ceil((steps + lag) / new) - 1
        if not (history := self.warm_up * new - lag):
            return x
        sizes, before = (*x.sizes[:axis], history, *x.sizes[axis + 1 :]), (slice(None),) * axis
        buffer = self.xp.concat([self._take(math.prod(sizes)).reshape(*sizes), x], axis)
        self._parts.append(buffer[(*before, slice(new, None))].reshape(1, -1))
        return buffer[(*before, slice(steps))]

    def _classified(self, x: Tensor, classifier: Classifier, overlap_fix: str | None) -> list[Tensor]:
        xp, model = self.xp, classifier.static_model()
        variables = lift_variables(model, classifier.name)
        if variables and overlap_fix:
            raise MelError(f"{classifier.name} keeps state, so it must see each step once. {overlap_fix}")
        results = xp.run(model, [_fed(xp, x, classifier), *self._values_of(variables)])
        self._parts += [xp.converted(new, FLOAT).reshape(1, -1) for new in results[len(classifier.outputs) :]]
        return results[: len(classifier.outputs)]

    def _values_of(self, variables: Sequence[Variable]) -> list[Tensor]:
        """Returns the variables, which keep their initial values until the classifier has had a true input."""
        if not variables:
            return []
        xp, initial = self.xp, np.concatenate([variable.initial.ravel() for variable in variables])
        has_run = xp.binary("minimum", xp.binary("maximum", self._calls - self.warm_up, 0.0), 1.0)
        values = self._take(len(initial)) * has_run
        values = values + (1 - has_run) * initial[None] if initial.any() else values
        ends = np.cumsum([variable.initial.size for variable in variables])
        return [
            xp.converted(values[:, end - variable.initial.size : end].reshape(*variable.info.shape), variable.info)
            for variable, end in zip(variables, ends, strict=True)
        ]


def _stream_for(front: Model, first: Classifier, new_steps: int) -> str | None:
    """Returns advice on how to make the first classifier's windows follow each other, if they overlap."""
    if not front.options.stream or first.fit.steps == new_steps:
        return None
    flags = advice.for_a_call_of(front, first.fit.steps)
    return f"It takes {first.fit.steps} new frames a call, so convert the front end with {flags}."


def _fed(xp: Assembly, x: Tensor, classifier: Classifier) -> Tensor:
    x = x if classifier.gain == 1 else xp.converted(x, FLOAT) * classifier.gain
    return xp.converted(x, classifier.input).reshape(*classifier.input.shape)


def _scores(xp: Assembly, results: Sequence[Tensor], last: Classifier, float_scores: bool) -> list[Tensor]:
    wanted: list[TensorInfo] = [FLOAT if float_scores and info.scale else info for info in last.outputs]
    return [
        xp.named(xp.converted(x, kind), info.name) for x, kind, info in zip(results, wanted, last.outputs, strict=True)
    ]
