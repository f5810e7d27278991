"""Spec version 2: an ordered list of stages, each written as its name with its keys and values."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, ValidationError

from tflite_mel.errors import MelError, suggest
from tflite_mel.ir import ops
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node, Origin
from tflite_mel.ir.signal import Signal
from tflite_mel.spec import messages
from tflite_mel.stages import REGISTRY, Stage
from tflite_mel.stages.base import SampleRate, Settings

MAX_STAGES = 64


class StageList(Settings):
    """The keys of the file. `read_stages` checks the list's items."""

    version: int = Field(default=2, ge=2, le=2)
    sample_rate: SampleRate
    stages: list[Any] = Field(min_length=1, max_length=MAX_STAGES)


def read_stages(items: Sequence[Any]) -> list[Stage]:
    """Each item is a Stage, a stage's name, or a mapping from one name to its keys and values."""
    entries = [_entry(item) for item in items]
    stages = []
    for key, (name, values) in zip(_keys([name for name, _ in entries]), entries, strict=True):
        try:
            stages.append(REGISTRY[name].model_validate(values))
        except ValidationError as error:
            raise MelError(messages.explain(error, REGISTRY[name], within=key)) from None
    return stages


def _entry(item: Any) -> tuple[str, Any]:
    if isinstance(item, Stage):
        return item.name, {key: value for key, value in item if key in REGISTRY[item.name].model_fields}
    if isinstance(item, Mapping) and len(item) == 1:
        [(name, values)] = item.items()
    elif isinstance(item, str):
        name, values = item, None
    else:
        raise MelError(
            "Each item of 'stages' must be one stage, as in '- mel: {bands: 64}'. If its keys have lines of their own, "
            "indent them past its name."
        )
    if (name := str(name).strip().lower()) not in REGISTRY:
        raise MelError(f"There is no stage '{name}'. {suggest(name, sorted(REGISTRY))}")
    return name, {} if values is None else values


def _keys(names: Sequence[str]) -> list[str]:
    """What `--set` calls each stage: its name, and from its second use on, with a number, as in `log_2`."""
    counts = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [name if count == 1 else f"{name}_{count}" for name, count in zip(names, counts, strict=True)]


def with_origins(stages: Sequence[Stage]) -> list[tuple[Origin, Stage]]:
    """Each stage with what messages call it."""
    keys = _keys([stage.name for stage in stages])
    return [(Origin(key, stage.title or key), stage) for key, stage in zip(keys, stages, strict=True)]


def write_stages(stages: Sequence[Stage]) -> list[dict[str, Any]]:
    """Plain data, without the keys that are at their default."""
    return [{stage.name: stage.model_dump(mode="json", exclude_defaults=True)} for stage in stages]


def with_changes(fields: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted key. None removes a stage. One that the list lacks goes at its end, but before `output`."""
    fields = copy.deepcopy(fields)
    names = [name for item in fields["stages"] for name in item]
    items = dict(zip(_keys(names), map(_entry, fields["stages"]), strict=True))
    for path, value in changes.items():
        key, dot, option = path.partition(".")
        if key in StageList.model_fields and not dot:
            fields[key] = value
            continue
        name, values = items.get(key) or _entry(key)
        items[key] = name, values | {option: value} if dot else dict(value) if isinstance(value, Stage) else value
        if items[key][1] is None:
            del items[key]
    ordered = sorted(items.values(), key=lambda item: item[0] == "output")
    return fields if "stages" in changes else fields | {"stages": [{name: values} for name, values in ordered]}


def build_graph(sample_rate: int, stages: Sequence[tuple[Origin, Stage]]) -> Graph:
    """The whole pipeline: each stage builds on the result of the last."""
    start = Origin("waveform", "the input")
    signals = [Signal(Node.of(ops.Input(), [], start), start, notes={"sample_rate": sample_rate})]
    inputs = []
    for origin, stage in stages:
        inputs.append(x := signals[-1].described(origin=origin))
        if x.content not in stage.takes:
            raise MelError(
                f"'{origin.key}' takes {' or '.join(stage.takes)}, but comes after {x.content}. Change the order of "
                "the stages. The usual one is waveform, frames, window, fourier, mel, log."
            )
        signals.append(stage.build(x))
    if signals[-1].content == "samples":
        raise MelError("The stages give samples, and no frames. Add 'frames' or 'constant_q'.")
    return Graph(sample_rate, tuple(signals), tuple(inputs))
