"""Changes a Spec by dotted keys, as `replace` and `--set` do."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from tflite_mel.errors import MelError, suggest
from tflite_mel.ir.results import named
from tflite_mel.language import version_1
from tflite_mel.language.items import IMPLIED, entry, is_idle
from tflite_mel.language.order import rank_of, usual_place
from tflite_mel.language.stage_list import Fields, StageList
from tflite_mel.stages import REGISTRY, Stage
from tflite_mel.stages.chain import keys_of
from tflite_mel.stages.output import Output


def changed_fields(spec: StageList, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the keys of a changed Spec, which are yet to be checked."""
    if not isinstance(changes, Mapping) or not all(isinstance(key, str) for key in changes):
        raise MelError("The changes must map a Spec's keys to values, as in {'mel.bands': 40}.")
    own = {key: value for key, value in changes.items() if key in Fields.model_fields}
    if isinstance(own.get("results"), str | int | float):
        spec = _one_result(spec, str(own.pop("results")))
    if "stages" in own:
        spec = StageList(**spec.fields() | own)
    keys = spec.stages_by_key
    others = {_full_key(key, keys): value for key, value in changes.items() if key not in Fields.model_fields}
    stages = _changed(spec.stages, others)
    # Decibels take any input, so nothing else would stop those of a logarithm.
    if "log" in keys and "db" not in keys and {"log", "db"} <= {entry(item)[0] for item in stages}:
        raise MelError(f"This Spec has 'log' in place of 'db'. To swap them, set 'log' to null too. {_listed(keys)}")
    return {**spec.fields(), **own, "stages": stages}


def _one_result(spec: StageList, name: str) -> StageList:
    """Returns the Spec that gives only the result of this name. A number becomes a vector of one value."""
    choices = {own: result for own, result in named(spec.results).items() if result.label}
    if name not in choices:
        known = suggest(name, choices) if choices else "This Spec gives one array, so leave 'results' out."
        raise MelError(f"There is no result '{name}'. {known}")
    result = choices[name]
    part = spec.parts[str(result.label)]
    if result.index is None or part.shape(part.timing.min_samples) == result.shape:
        return part
    if part.graph.output.node.grid.fixed != 1 or not isinstance(part.stages[-1], Output):
        raise MelError(f"'{name}' is cut from several frames, so it cannot stand alone. Give it a 'keep' of its own.")
    *stages, _ = part.stages
    bands = part.graph.layout.arranged(np.arange(part.graph.output.bands)[None])[result.span]
    return StageList(
        **part.fields() | {"stages": [*stages, {"bands": {"indices": bands}}, {"output": {"flatten": True}}]}
    )


def explained(error: MelError, spec: StageList, changes: Mapping[str, Any]) -> MelError:
    """Returns the error of a changed Spec with a list of the stages, if a key may have named the wrong one."""
    known = {key.rpartition(".")[2] for key in spec.stages_by_key} | IMPLIED.keys()
    names = dict.fromkeys(key.partition(".")[0] for key in changes if "." in key)
    if added := " and ".join(f"'{name}'" for name in names if name in REGISTRY and name not in known):
        return MelError(f"{error}\nThat is with {added} added. {_listed(spec.stages_by_key)}")
    return MelError(f"{error}\n{_listed(spec.stages_by_key)}") if str(error).startswith("Unknown key") else error


def unknown_key(key: str, stages: Mapping[str, Stage]) -> str:
    """Returns the error for a key that names none of these stages."""
    name, dot, option = key.partition(".")
    if advice := version_1.advice_on(key, stages):
        return f"{advice} {_listed(stages)}"
    if dot and name in Fields.model_fields:
        return f"'{name}' is a single value, so there is no '{key}'."
    in_branches = _in_branches(name, stages)
    if name in REGISTRY and not in_branches:
        return f"This Spec has no '{name}' stage. {_listed(stages)}"
    near = difflib.get_close_matches(name.lower(), [*Fields.model_fields, *REGISTRY], n=1)
    with_field = [f"{own}.{key}" for own, stage in stages.items() if key in type(stage).model_fields]
    meant = with_field or [each + dot + option for each in in_branches or near]
    hint = f" Did you mean {' or '.join(map(repr, meant))}?" if meant else ""
    return f"Unknown key '{key}'.{hint} {_listed(stages)}"


def key_of(name: str, stages: Collection[str]) -> str | None:
    """Returns the key of the stage that a name means: its own, or that of the only such stage in the branches."""
    inner = _in_branches(name, stages)
    return name if name in stages else inner[0] if len(inner) == 1 else None


def _in_branches(name: str, stages: Collection[str]) -> list[str]:
    return [key for key in stages if key.endswith(f".{name}")]


def _listed(stages: Collection[str]) -> str:
    return f"This Spec's stages are {', '.join(stages)}."


def _full_key(key: str, stages: Mapping[str, Stage]) -> str:
    """Checks a key, and puts the path before it if it means a stage in the branches."""
    name, dot, option = key.partition(".")
    if version_1.advice_on(key, ()) or (name not in stages and name not in REGISTRY):
        raise MelError(unknown_key(key, stages))
    # The stages from the frames to the logarithm cannot run twice, so one in a branch is not added again.
    if dot and _in_branches(name, stages) and rank_of("frames") <= rank_of(name) <= rank_of("log"):
        if not (found := key_of(name, stages)):
            raise MelError(unknown_key(key, stages))
        return f"{found}.{option}"
    return key


def _changed(stages: Sequence[Any], changes: Mapping[str, Any]) -> list[Any]:
    entries = [entry(item) for item in stages]
    items = dict(zip(keys_of([name for name, _ in entries]), entries, strict=True))
    by_stage: dict[str, dict[str, Any]] = {}
    for path, value in changes.items():
        key, _, option = path.partition(".")
        by_stage.setdefault(key, {})[option] = value
    for key, options in by_stage.items():
        name, values = items.get(key) or entry(key)
        if key not in items:
            # A stage that is being removed still marks its place, which an alternative to it then takes.
            places = list(items.items())
            places.insert(usual_place(name, [known for known, _ in items.values()]), (key, (name, values)))
            items = dict(places)
        values = _changed_values(key, values, options)
        items[key] = name, None if values is None or is_idle({name: values}) else values
    return [{name: values} for name, values in items.values() if values is not None]


def _changed_values(key: str, values: Any, options: dict[str, Any]) -> Any:
    """Returns one stage's keys after its changes, or None if it is removed. The option "" is the whole stage."""
    if "" in options:
        values = options.pop("")
        values = None if isinstance(values, str) and values.strip().lower() == "none" else values
        values = dict(values) if isinstance(values, Stage) else values
    if not options or not isinstance(values, Mapping | None):
        return values
    values = dict(values or {})
    if "kind" in values and str(options.get("kind", values["kind"])).lower() != values["kind"]:
        # Another kind of window has no use for the parameter or the values of this one.
        values = {name: value for name, value in values.items() if name not in ("parameter", "values")}
    in_paths: dict[int, dict[str, Any]] = {}
    for option, value in options.items():
        number, _, inner = option.partition(".")
        if not (number.isdecimal() and "paths" in values):
            values[option] = value
        elif 1 <= int(number) <= len(values["paths"]) and inner:
            in_paths.setdefault(int(number), {})[inner] = value
        else:
            count = len(values["paths"])
            raise MelError(f"'{key}.{option}' must name a stage in a path from 1 to {count}, as in {key}.1.mel.")
    if in_paths:
        values["paths"] = [_changed(path, in_paths.get(number, {})) for number, path in enumerate(values["paths"], 1)]
    return values
