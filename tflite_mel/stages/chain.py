"""Stages in a row: the key of each, and the IR that they build together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tflite_mel.errors import MelError
from tflite_mel.ir.node import Origin
from tflite_mel.ir.signal import Signal
from tflite_mel.stages.base import Stage


def keys_of(names: Sequence[str]) -> list[str]:
    """Returns the key of each stage: its name, with a number from its second use on, as in `log_2`."""
    counts = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [name if count == 1 else f"{name}_{count}" for name, count in zip(names, counts, strict=True)]


def with_origins(stages: Sequence[Stage], *, within: str = "") -> list[tuple[Origin, Stage]]:
    """Pairs each stage with what messages call it. Each key starts with `within`."""
    keys = [within + key for key in keys_of([stage.name for stage in stages])]
    return [(Origin(key, stage.title or key), stage) for key, stage in zip(keys, stages, strict=True)]


def every_stage(stages: Sequence[tuple[Origin, Stage]]) -> Iterator[tuple[Origin, Stage]]:
    """Yields each of the stages, and after a `branches` stage those inside it."""
    for origin, stage in stages:
        yield origin, stage
        for path in stage.inner_stages(origin.key):
            yield from every_stage(path)


@dataclass(frozen=True)
class Chain:
    """The signals that a list of stages has built."""

    #: The input of each stage. Its `origin` names that stage.
    inputs: tuple[Signal, ...]
    #: The input of the first stage, and then the result of each.
    signals: tuple[Signal, ...]

    @property
    def result(self) -> Signal:
        """The result of the last stage."""
        return self.signals[-1]


def build_chain(start: Signal, stages: Sequence[tuple[Origin, Stage]]) -> Chain:
    """Builds each stage on the result of the one before it."""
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
