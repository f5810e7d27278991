"""From the graph of terms to a Spec's list of stages, in which `branches` holds the rest."""

import itertools
from contextlib import suppress
from typing import Any

from tflite_mel.errors import MelError
from tflite_mel.importers.functions.refusals import Refusal
from tflite_mel.importers.functions.shortening import Item, shortened, with_short_numbers, without_scales
from tflite_mel.importers.functions.trace import Term
from tflite_mel.language.order import USUAL_STAGES
from tflite_mel.language.stage_list import StageList
from tflite_mel.stages.branches import MAX_LEVELS, MAX_PATHS, Branches
from tflite_mel.stages.scale import ScaleAndShift


class _TooDeep(Exception):
    pass


def stages_of(output: Term) -> StageList:
    """Returns the shortest list of stages that gives `output`."""
    rate = int(output.spine[0].sample_rate)
    try:
        items = shortened(_path(output.spine[0], output, MAX_LEVELS))
        spec = StageList(sample_rate=rate, stages=_written(items))
    except _TooDeep:
        raise Refusal(
            f"The function's branches lie over {MAX_LEVELS} deep inside each other, which a Spec cannot hold.",
            "Normalise the features after they are joined, or convert the parts one by one.",
        ) from None
    except MelError as error:
        raise Refusal("The function needs a Spec that is not valid.", str(error)) from None
    # A front end of the usual stages has an integer form, which a `scale` before its logarithm would deny it.
    with suppress(MelError):
        usual = StageList(sample_rate=rate, stages=_written(without_scales(items)))
        if usual.stages_by_key.keys() <= USUAL_STAGES:
            return usual
    return spec


def _path(start: Term, end: Term, levels: int) -> list[Item]:
    """Returns the stages after one term, up to a later one. So many levels of branches may follow."""
    spine = [*end.spine, end]
    return [_item(term, levels) for term in spine[spine.index(start) + 1 :]]


def _item(term: Term, levels: int) -> Item:
    stage = term.stage
    assert stage
    if isinstance(stage, Branches):
        return _branches(term.source, list(term.inputs), stage.join, levels)
    keys = {key: value for key, value in stage if value != type(stage).model_fields[key].default}
    is_gain = isinstance(stage, ScaleAndShift) and term.is_samples and keys.keys() == {"factor"}
    if is_gain and not term.is_single and 1e-12 <= keys["factor"] <= 1e12:
        return Item("waveform", {"gain": keys["factor"]})
    return Item(stage.name, keys)


def _branches(start: Term, ends: list[Term], join: str, levels: int) -> Item:
    if not levels:
        raise _TooDeep
    if join != "bands":
        return Item("branches", {"join": join, "paths": [shortened(_path(start, end, levels - 1)) for end in ends]})
    paths = []
    # Neighbours that begin alike share those stages, where there is a level to spare.
    for _, neighbours in itertools.groupby(ends, lambda end: _worth_sharing(start, end)):
        group = list(neighbours)
        shared = [
            terms[0] for terms in zip(*([*end.spine, end] for end in group), strict=False) if len(set(terms)) == 1
        ]
        try:
            rest = [_branches(shared[-1], group, join, levels - 1)] if len(group) > 1 else []
            paths.append([*_path(start, shared[-1], levels - 1), *rest])
        except _TooDeep:
            paths += [_path(start, end, levels - 1) for end in group]
    paths = list(map(shortened, paths))
    if len(paths) > MAX_PATHS:
        half = len(ends) // 2
        paths = [[_branches(start, part, join, levels - 1)] for part in (ends[:half], ends[half:])]
    return Item("branches", {"paths": paths})


def _worth_sharing(start: Term, end: Term) -> object:
    """Returns the spectrum among the terms from `start` to `end`, or else the first of them."""
    terms = [*end.spine, end][len(start.spine) + 1 :]
    return next((term for term in terms if term.signal.content == "bins"), terms[0] if terms else object())


def _written(items: list[Item]) -> list[dict[str, Any]]:
    return [
        {name: {key: list(map(_written, x)) if key == "paths" else with_short_numbers(x) for key, x in keys.items()}}
        for name, keys in items
    ]
