"""Reads the items of a Spec's list, each of which names a stage and gives its keys."""

from collections.abc import Mapping, Sequence
from typing import Any

from tflite_mel.errors import MelError, suggest
from tflite_mel.language.messages import validated
from tflite_mel.stages import REGISTRY, Stage
from tflite_mel.stages.branches import MAX_LEVELS, MAX_PATHS
from tflite_mel.stages.chain import keys_of
from tflite_mel.stages.output import Output
from tflite_mel.stages.waveform import Waveform

#: At their defaults these change nothing, so a Spec that lacks one is taken to have it so.
IMPLIED: dict[str, Stage] = {"waveform": Waveform.model_construct(), "output": Output.model_construct()}


def read_stages(items: Sequence[Any], *, within: str = "", level: int = 0) -> list[Stage]:
    """Returns the stage for each item, which is a Stage, a stage's name, or a mapping from one name to its keys.

    The items lie inside `level` branches, and in a message each key starts with `within`.
    """
    entries = [entry(item) for item in items]
    stages = []
    for key, (name, values) in zip(keys_of([name for name, _ in entries]), entries, strict=True):
        if name == "branches" and isinstance(values, dict) and "paths" in values:
            values = values | {"paths": _read_paths(values["paths"], within + key, level)}
        stages.append(validated(REGISTRY[name], values, within=within + key))
    return stages


def entry(item: Any) -> tuple[str, Any]:
    """Returns the name of an item's stage, and its keys and values as they were given."""
    if isinstance(item, Stage):
        return item.name, dict(item)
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
    return name, {} if values is None else dict(values) if isinstance(values, Stage) else values


def _read_paths(paths: Any, key: str, level: int) -> list[list[Stage]]:
    is_nested = isinstance(paths, list | tuple) and all(isinstance(path, list | tuple) for path in paths)
    if not is_nested or not 2 <= len(paths) <= MAX_PATHS:
        raise MelError(f"In '{key}.paths', give 2 to {MAX_PATHS} lists of stages, as in [[rms], [zero_crossings]].")
    if level >= MAX_LEVELS:
        raise MelError(f"In '{key}', branches may lie {MAX_LEVELS} deep. Use 'keep' and 'recall' for more.")
    return [read_stages(path, within=f"{key}.{number}.", level=level + 1) for number, path in enumerate(paths, 1)]


def is_idle(item: Any) -> bool:
    """Returns whether an item is a `waveform` or an `output` stage that changes nothing, and can be left out."""
    return entry(item)[0] in IMPLIED and not read_stages([item])[0].given_values()
