"""A list of stages: reading it, naming its items, writing it and building it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from tflite_mel.errors import MelError, suggest
from tflite_mel.ir.node import Origin
from tflite_mel.ir.signal import Signal
from tflite_mel.stages import messages
from tflite_mel.stages.base import REGISTRY, Stage


def read_stages(items: Sequence[Any], *, within: str = "") -> list[Stage]:
    """Each item is a Stage, a stage's name, or a mapping from one name to its keys and values.

    `within` starts each key in a message.
    """
    entries = [entry(item) for item in items]
    stages = []
    for key, (name, values) in zip(keys_of([name for name, _ in entries]), entries, strict=True):
        try:
            stages.append(REGISTRY[name].model_validate(values))
        except ValidationError as error:
            raise MelError(messages.explain(error, REGISTRY[name], within=within + key)) from None
    return stages


def entry(item: Any) -> tuple[str, Any]:
    """An item's name, and its keys and values."""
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


def keys_of(names: Sequence[str]) -> list[str]:
    """What `--set` calls each stage: its name, and from its second use on, with a number, as in `log_2`."""
    counts = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [name if count == 1 else f"{name}_{count}" for name, count in zip(names, counts, strict=True)]


def with_origins(stages: Sequence[Stage], *, within: str = "") -> list[tuple[Origin, Stage]]:
    """Each stage with what messages call it."""
    keys = [within + key for key in keys_of([stage.name for stage in stages])]
    return [(Origin(key, stage.title or key), stage) for key, stage in zip(keys, stages, strict=True)]


def write_stages(stages: Sequence[Stage]) -> list[dict[str, Any]]:
    """Plain data, without the keys that are at their default."""
    return [{stage.name: stage.model_dump(mode="json", exclude_defaults=True)} for stage in stages]


def every_stage(stages: Sequence[tuple[Origin, Stage]]) -> Iterator[tuple[Origin, Stage]]:
    """With those inside branches."""
    for origin, stage in stages:
        yield origin, stage
        for path in stage.inner_stages(origin.key):
            yield from every_stage(path)


@dataclass(frozen=True)
class Chain:
    """A list of stages, built."""

    #: What each stage was given. Its `origin` names that stage.
    inputs: tuple[Signal, ...]
    #: What the first was given, and then the result of each.
    signals: tuple[Signal, ...]

    @property
    def result(self) -> Signal:
        """Of the last."""
        return self.signals[-1]


def build_chain(start: Signal, stages: Sequence[tuple[Origin, Stage]]) -> Chain:
    """Each stage builds on the result of the last."""
    inputs, signals = [], [start]
    for origin, stage in stages:
        inputs.append(x := signals[-1].described(origin=origin))
        if x.content not in stage.takes:
            raise MelError(
                f"'{origin.key}' takes {' or '.join(stage.takes)}, but comes after {x.content}. Change the order of "
                "the stages. The usual one is waveform, frames, window, fourier, mel, log."
            )
        signals.append(stage.build(x))
    return Chain(tuple(inputs), tuple(signals))
