"""Spec version 2: an ordered list of stages, each written as its name with its keys and values."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node, Origin
from tflite_mel.ir.signal import Signal
from tflite_mel.stages import Stage
from tflite_mel.stages.base import REGISTRY, SampleRate, Settings
from tflite_mel.stages.listing import build_chain, entry, every_stage, keys_of

MAX_STAGES = 64
#: With those inside branches.
MAX_STAGES_IN_ALL = 128
#: The stages that lead up to the bands, in the only order that makes sense.
_LEADING = ("waveform", "decimate", "frames", "window", "fourier", "mel")


class StageList(Settings):
    """The keys of the file. `read_stages` checks the list's items."""

    version: int = Field(default=2, ge=2, le=2)
    sample_rate: SampleRate
    stages: list[Any] = Field(min_length=1, max_length=MAX_STAGES)


def with_changes(fields: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted key. None removes a stage. One that the list lacks takes its usual place."""
    own = {key: value for key, value in changes.items() if key in StageList.model_fields}
    others = {key: value for key, value in changes.items() if key not in own}
    return {**fields, "stages": _changed(copy.deepcopy(fields["stages"]), others), **own}


def _changed(stages: list[Any], changes: Mapping[str, Any]) -> list[Any]:
    entries = [entry(item) for item in stages]
    items = dict(zip(keys_of([name for name, _ in entries]), entries, strict=True))
    for path, value in changes.items():
        key, dot, option = path.partition(".")
        name, values = items.get(key) or entry(key)
        number, _, inner = option.partition(".")
        if number.isdecimal() and "paths" in values:
            if not 1 <= int(number) <= len(values["paths"]) or not inner:
                raise MelError(
                    f"'{path}' must name a stage in a path from 1 to {len(values['paths'])}, as in {key}.1.mel."
                )
            values["paths"][int(number) - 1] = _changed(values["paths"][int(number) - 1], {inner: value})
            continue
        if key not in items:
            places = list(items.items())
            places.insert(_usual_place(name, [known for known, _ in items.values()]), (key, (name, values)))
            items = dict(places)
        items[key] = name, values | {option: value} if dot else dict(value) if isinstance(value, Stage) else value
        if items[key][1] is None:
            del items[key]
    return [{name: values} for name, values in items.values()]


def _usual_place(name: str, names: list[str]) -> int:
    """Returns where a new stage goes in a list of these. That is as late as it can be, unless it is a leading one."""
    if name in _LEADING and name not in names:
        earlier = _LEADING[: _LEADING.index(name)]
        return max((place + 1 for place, known in enumerate(names) if known in earlier), default=0)
    later = ("output",) if "patches" in REGISTRY[name].takes else ("patches", "output")
    return next((place for place, known in enumerate(names) if known in later), len(names))


def build_graph(sample_rate: int, stages: Sequence[tuple[Origin, Stage]]) -> Graph:
    """The whole pipeline, from the clip to its features."""
    if (count := sum(1 for _ in every_stage(stages))) > MAX_STAGES_IN_ALL:
        raise MelError(f"This Spec has {count} stages with those in its branches. The limit is {MAX_STAGES_IN_ALL}.")
    start = Origin("waveform", "the input")
    chain = build_chain(Signal(Node.of(ops.Input(), [], start), start, notes={"sample_rate": sample_rate}), stages)
    if chain.result.content == "samples":
        raise MelError("The stages give samples, and no frames. Add 'frames' or 'constant_q'.")
    return Graph(sample_rate, chain.signals, chain.inputs)
