"""Checks a model with named results, part by part. Each part is checked as a model of one output is."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tflite_mel.ir.results import named
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import Session

from .report import Report


def report_on_each_part(model: Model, session: Session, check: Callable[[Model, Session], Report]) -> Report:
    """Returns the report of the worst part, with those of all the parts under their results' names."""
    reports = {}
    for label in model.spec.parts:
        names = [name for name, result in named(model.results).items() if result.label == label]
        title = ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)
        reports[title] = check(_part_of(model, label), _PartSession(model, session, label))
    title, worst = max(reports.items(), key=lambda item: (not item[1].passed, item[1].times_the_limit))
    return replace(worst, results=reports, failures=tuple(f"in {title}: {each}" for each in worst.failures))


def _part_of(model: Model, label: str) -> Model:
    """Returns a view of the model that gives only this part's array. It takes the clips that the whole model takes."""
    part, spec = copy.copy(model), model.spec.parts[label]
    shape = model.options.batch, *spec.shape(model.input_format.resampled(model.inputs[0].shape[1]))
    part.results, part.spec, part.outputs = (), spec, (TensorInfo("features", shape, "float32"),)
    part.timing = replace(model.timing, steps=spec.timing.steps, time_axis=spec.timing.time_axis)
    return part


class _PartSession:
    """Runs the whole model, and gives one part's array. Results that share a vector are put together again."""

    def __init__(self, model: Model, session: Session, label: str) -> None:
        outputs = enumerate(result for result in model.results if result.label)
        own = {place: result.span.start for place, result in outputs if result.label == label}
        self._session, self._places = session, sorted(own, key=own.__getitem__)

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        outputs = self._session.run(inputs)
        own = [outputs[place] for place in self._places]
        return [np.concatenate([x if x.ndim > 1 else x[:, None] for x in own], 1)]
