"""`inspect` and `bench`, for a model that tflite-mel did not make."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from tflite_mel import signals
from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.sessions import Runtime, open_session
from tflite_mel.spec import Spec
from tflite_mel.stages.base import Stage
from tflite_mel.stages.branches import Branches

from ..foreign.audio_input import open_lengths, stated_rate
from ..foreign.model import ForeignModel
from ..foreign.open_shapes import audio_as_it_runs
from ..foreign.prober import Prober, race
from ..recovery.cut import NoFrontEnd
from ..recovery.front_end import USUAL_RATE, Found, find_front_end
from ..tflite import standard_metadata
from . import portability


@dataclass(frozen=True)
class Inspection:
    """What is known of a model."""

    size: int
    #: Each with its shape as the file declares it, in which None is a size that the caller chooses.
    inputs: list[tuple[TensorInfo, list[int | None]]]
    outputs: list[tuple[TensorInfo, list[int | None]]]
    ops: Counter[str]
    obstacles: dict[str, list[str]]
    labels: list[str]
    #: Or why there is none.
    front_end: Found | str
    #: Those of the front end and of the whole model, if it runs.
    seconds: tuple[float, float] | None

    def front_end_lines(self) -> list[str]:
        """In words."""
        if isinstance(found := self.front_end, str):
            return [found]
        lines = [*map(in_one_line, found.specs), f"{len(found.whole.ops)} of the ops"]
        if self.seconds:
            front, whole = (1000 * seconds for seconds in self.seconds)
            lines[-1] += f", and {min(front / whole, 1):.0%} of the time: {front:.3g} of {whole:.3g} ms"
        lines += ["The rate is a guess: give --sample-rate."] * (not found.is_rate_known)
        lines += ["It is read from the graph alone, since it cannot be run here."] * (not found.is_confirmed)
        return [*lines, "To swap it for ours, or to save its Spec, run: tflite-mel replace"]

    def as_json(self) -> dict[str, Any]:
        """All but the runtimes."""
        found, front_end = self.front_end, None
        if isinstance(found, Found):
            front_end = {
                "specs": [spec.to_dict() for spec in found.specs],
                "ops": len(found.whole.ops),
                "share_of_time": self.seconds and min(self.seconds[0] / self.seconds[1], 1),
                "is_rate_known": found.is_rate_known,
            }
        tensors = {
            key: [{**asdict(info), "declared_shape": sizes} for info, sizes in each]
            for key, each in (("inputs", self.inputs), ("outputs", self.outputs))
        }
        return {"bytes": self.size, **tensors, "ops": self.ops, "labels": self.labels, "front_end": front_end}


def inspect_any(source: PathLike | bytes, sample_rate: int | None = None) -> Inspection:
    """It runs the model, in a process of its own first."""
    model = ForeignModel(source)
    try:
        found: Found | str = find_front_end(model, sample_rate)
    except NoFrontEnd as error:
        found = str(error)
    with model.reading():
        obstacles, seconds = portability.obstacles(model), None
        prober = found.prober if isinstance(found, Found) else _prober(model, sample_rate or stated_rate(model))
        try:
            inputs = prober.inputs(_noise(prober.rate, prober.audio.lengths(prober.rate)[0] if prober.audio else 0))
            prober.run(model.content, [inputs])
        except MelError as error:
            obstacles["litert"] = obstacles["litert"] or [str(error)]
        if isinstance(found, Found) and found.is_confirmed and not obstacles["litert"]:
            front, whole = race([prober.up_to([cut.tensor for cut in found.whole.cuts]), model.content], inputs)
            seconds = statistics.median(front), statistics.median(whole)
        ends = (model.inputs, model.graph.inputs), (model.outputs, model.graph.outputs)
        taken, given = ([(info, model.sizes(index)) for info, index in zip(*end, strict=True)] for end in ends)
    ops, labels = Counter(sorted(op.name for op in model.every_op)), []
    # Many files have the metadata but have lost the zip that it names.
    with suppress(MelError):
        [labels, *_] = standard_metadata.labels_in(model.content, len(given) or 1)
    return Inspection(len(model.content), taken, given, ops, obstacles, labels, found, seconds)


def bench_any(
    source: PathLike | bytes, runtime: Runtime | None, threads: int, sample_rate: int | None, seconds: float
) -> tuple[Callable[[], Any], float | None]:
    """One call on noise, and the seconds of audio in it if that is known."""
    model = ForeignModel(source)
    if runtime == "c":
        raise MelError(
            f"The c runtime runs a Spec, and {model.name} has none. Leave out --runtime. To time only a front end "
            "that is inside it, save that with replace --spec-out, and convert the Spec."
        )
    with model.reading():
        rate = sample_rate or stated_rate(model)
        prober = _prober(model, rate, seconds)
        audio = prober.audio
        samples = (audio.samples or audio.runs_at or round(seconds * prober.rate)) if audio else 0
        inputs = prober.inputs(_noise(prober.rate, samples))
        reasons = portability.obstacles(model).get(runtime or "litert", [])
    try:
        IsolatedSession(model.content, runtime, waits_for_shapes=True).run(inputs)
    except MelError as error:
        raise MelError(f"{model.name} does not run. {'; '.join(reasons) or error}") from None
    duration = (audio.batch or 1) * samples / rate if audio and rate else None
    return partial(open_session(model.content, runtime, threads, waits_for_shapes=True).run, inputs), duration


def _prober(model: ForeignModel, rate: int | None, seconds: float | None = None) -> Prober:
    rate = rate or USUAL_RATE
    lengths = open_lengths(rate)[:1] if seconds is None else [max(1, round(seconds * rate))]
    return Prober(model, audio_as_it_runs(model, rate, lengths), rate)


def _noise(rate: int, samples: int) -> np.ndarray:
    return signals.built_in(rate, max(1, samples))["noise"]


def in_one_line(spec: Spec) -> str:
    """Its rate, and its stages' names with their main sizes."""
    return f"{spec.sample_rate} Hz: {_names(spec.stages)}"


def _names(stages: Sequence[Stage]) -> str:
    def name(stage: Stage) -> str:
        if isinstance(stage, Branches):
            return f"({' | '.join(map(_names, stage.paths))})"
        keys = ("length", "hop", "n_fft", "bands", "coefficients")
        sizes = "/".join(str(size) for key in keys if isinstance(size := getattr(stage, key, None), int))
        return f"{stage.name} {sizes}".strip()

    return ", ".join(map(name, stages)) or "as it is"
