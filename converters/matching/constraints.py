"""What the user knows, as the Spec's keys, held fixed while a guess moves."""

import functools
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from tflite_mel import presets
from tflite_mel.errors import MelError
from tflite_mel.spec import Spec
from tflite_mel.spec.slots import Slots
from tflite_mel.stages.base import MAX_BANDS, MAX_FFT, REGISTRY, Stage
from tflite_mel.stages.waveform import Waveform

from .guess import Guess

_FIELDS = {
    "frames.hop": "hop",
    "frames.remove_mean": "remove_mean",
    "window.kind": "window",
    "window.periodic": "periodic",
    "spectrum.n_fft": "n_fft",
    "spectrum.power": "power",
    "mel.fmin": "fmin",
    "mel.fmax": "fmax",
    "mel.scale": "scale",
    "mel.triangles": "triangles",
    "mel.norm": "norm",
    "mel.sample_rate": "bank_rate",
    "mel.snap_size": "snap_size",
    "mel.keep_peaks": "keep_peaks",
}
#: The stages that each of these places of the short form may hold. Every other place has its stage's name.
_HELD = {
    "spectrum": ("fourier", "constant_q"),
    "compression": ("log", "db", "pcen"),
    "normalization": ("standard", "min_max", "per_clip"),
}
#: The place of each stage that an estimate may have under another name.
_PLACES = {"fourier": "spectrum", "log": "compression", "db": "compression"}


def constrained(known: Mapping[str, Any]) -> Callable[[Guess], Guess]:
    """A function that gives any guess the known values."""
    fields = {field: known[key] for key, field in _FIELDS.items() if known.get(key) not in (None, "custom")}
    for key, in_frame in (("waveform.preemphasis", False), ("frames.preemphasis", True)):
        if known.get(key):
            fields |= {"preemphasis": known[key], "preemphasis_in_frame": in_frame}

    def constrain(guess: Guess) -> Guess:
        guess = guess.but(**fields) if fields else guess
        if guess.mfcc and known.get("mel.bands"):
            guess = guess.but(bands=known["mel.bands"])
        return guess.with_span(known["frames.length"] - (not guess.periodic)) if known.get("frames.length") else guess

    return constrain


def checked(known: Mapping[str, Any]) -> dict[str, Any]:
    """With each value as a Spec holds it. A wrong key or value is an error now, and not a search that fails."""
    if not isinstance(known, Mapping) or not all(isinstance(key, str) for key in known):
        raise MelError("known must map a Spec's keys to values, as in {'frames.hop': 160}.")
    if "stages" in known:
        raise MelError("match takes single keys, such as frames.hop, and no list of stages.")
    known = {_in_short_form(key): value for key, value in known.items()}
    listed = {key: value for key, value in known.items() if is_listed(key)}
    known = {key: value for key, value in known.items() if key not in listed}
    # Roomy enough that only the known values can be at odds.
    roomy = Spec(sample_rate=1_000_000, frames={"hop": 1}, spectrum={"n_fft": MAX_FFT}, mel={"bands": MAX_BANDS})
    is_log = any(key in known for key in ("compression.offset", "compression.base"))
    roomy = roomy.with_log(floor=1) if is_log else roomy.with_db()
    needs_mfcc = any(key.startswith("mfcc.") for key in known)
    fields = roomy.replace({**({"mfcc": {"coefficients": 1}} if needs_mfcc else {}), **known}).model_dump()
    paths = {key: key.split(".") for key in known}
    for key, value in listed.items():
        _check_listed(key, value, roomy)
    return {key: functools.reduce(operator.getitem, path, fields) for key, path in paths.items()} | listed


def is_listed(key: str) -> bool:
    """Whether it is of a stage that only a list can hold, such as `stack` or `log_2`."""
    stage = key.partition(".")[0]
    return stage not in Slots.model_fields and re.sub(r"_\d+$", "", stage) in REGISTRY


def _in_short_form(key: str) -> str:
    stage, _, option = key.partition(".")
    return f"{_PLACES[stage]}.{option}" if option and stage in _PLACES else key


def _check_listed(key: str, value: Any, roomy: Spec) -> None:
    """It must suit an estimate or some preset."""
    stage = key.partition(".")[0]
    error = MelError(f"match cannot use {key}: it does not estimate '{stage}', and no preset has that key.")
    for spec in [roomy] if stage == "stretch" else map(presets.preset, presets.names()):
        if stage == "stretch" or stage in spec.stages_by_key:
            try:
                spec.replace({key: value})
                return
            except MelError as refusal:
                error = refusal
    raise error


def with_known(spec: Spec, known: Mapping[str, Any]) -> Spec:
    """The Spec with the known values. In a list, a key of the short form means the stage that its place would hold."""
    if spec.slots:
        return spec.replace(known) if known else spec
    changes = {key: value for key, value in known.items() if is_listed(key)}
    for key, value in known.items():
        if key not in changes and key not in ("version", "sample_rate"):
            changes |= _in_list(spec, key, value)
    if any(key.startswith("waveform.") for key in changes) and "waveform" not in spec.stages_by_key:
        spec = Spec(sample_rate=spec.sample_rate, stages=[Waveform(), *spec.stages])
    return spec.replace(changes) if changes else spec


def key_in(spec: Spec, key: str) -> str:
    """What this Spec calls a key of the short form."""
    place, dot, option = key.partition(".")
    names = [] if spec.slots else list(_stages_for(spec, place))
    return names[-1] + dot + option if names else key


def _stages_for(spec: Spec, place: str) -> dict[str, Stage]:
    return {key: stage for key, stage in spec.stages_by_key.items() if stage.name in _HELD.get(place, (place,))}


def _in_list(spec: Spec, key: str, value: Any) -> dict[str, Any]:
    """No change if some stage has the value already, since branches may differ in it."""
    place, _, option = key.partition(".")
    stages = _stages_for(spec, place)
    values: list[Any]
    if option == "kind" and place in _HELD:
        values = [stage.name for stage in stages.values()]
    elif option == "framed_by":
        values = ["n_fft" if dict(stage)["span"] else "window" for stage in stages.values()]
    elif option:
        values = [dict(stage)[option] for stage in stages.values() if option in dict(stage)]
    else:
        values = [stage.model_dump() for stage in stages.values()]
    # What a list does without the stage.
    absent = {place: None, "window.kind": "rectangular"} | {f"waveform.{name}": usual for name, usual in Waveform()}
    if value in values or (not stages and key in absent and absent[key] == value):
        return {}
    return {".".join(filter(None, (name, option))): value for name in stages or [place]}
