"""The differences between two Specs, as changes and in words."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from tflite_mel.errors import MelError
from tflite_mel.language.items import IMPLIED
from tflite_mel.language.order import LOGARITHMS, NORMALIZATIONS
from tflite_mel.spec import Spec
from tflite_mel.stages.mel import Mel

_PAD_MODES = {
    "zeros": "with zeros",
    "reflect": "by reflection",
    "symmetric": "by a mirror image",
    "edge": "by repeating",
}
_PADDINGS = {
    "none": "has no padding",
    "center": "centres frames by padding both ends",
    "end": "pads the end",
    "midpoints": "centres frames as Kaldi does without snip_edges",
}
_PREEMPHASIS_STARTS = {
    "zero": "starts the pre-emphasis from zero",
    "extrapolated": "starts the pre-emphasis as librosa.effects.preemphasis does",
    "dropped": "drops the first sample in the pre-emphasis",
    "last_sample": "starts the pre-emphasis from the clip's last sample",
}
_TRIANGLES = {
    "hz": "draws triangles that are straight in Hz",
    "mel": "draws triangles that are straight in mels",
    "bins": "snaps its triangles' corners to bins",
    "symmetric": "draws symmetric triangles",
}
_NORMS = {"area": "gives each band an equal area (Slaney's norm)", "peak": "lets each band peak at 1"}


def _either(yes: str, no: str) -> Callable[[Any], str]:
    return lambda value: yes.format(value) if value else no


# For each key, what a front end with that value does.
_DOES: Mapping[str, Callable[[Any], str]] = {
    "sample_rate": "works at {} Hz".format,
    "waveform.samples": _either("cuts or pads the audio to {} samples", "takes the audio at its own length"),
    "waveform.normalize": _either("normalises each clip's waveform ({})", "leaves the waveform's level alone"),
    "waveform.preemphasis": _either("applies a pre-emphasis of {:g}", "applies no pre-emphasis to the signal"),
    "waveform.preemphasis_start": _PREEMPHASIS_STARTS.__getitem__,
    "frames.preemphasis": _either("applies a pre-emphasis of {:g} in each frame", "applies no pre-emphasis in frames"),
    "frames.length": "has a window of {} samples".format,
    "frames.hop": "hops by {} samples".format,
    "frames.padding": lambda rule: _PADDINGS.get(str(rule)) or f"pads the ends with {rule} samples",
    "frames.span": _either("centres the window in {} samples", "starts frames at the window"),
    "frames.drop_last": _either("drops the last frame", "keeps the last frame"),
    "frames.remove_mean": _either("removes each frame's mean", "keeps each frame's mean"),
    "window.kind": "uses a {} window".format,
    "window.periodic": _either("has a periodic window", "has a symmetric window"),
    "fourier.n_fft": "has an n_fft of {}".format,
    "fourier.power": lambda power: "takes the power, |X|^2" if power == 2 else "takes the magnitude, |X|",
    "mel.bands": "has {} bands".format,
    "mel.fmin": "starts its bands at {:g} Hz".format,
    "mel.fmax": "ends its bands at {:g} Hz".format,
    "mel.sample_rate": _either("builds its bands for {} Hz (was sr= left out?)", "uses the audio's rate"),
    "mel.scale": lambda scale: "uses the HTK mel scale" if scale == "htk" else "uses Slaney's mel scale",
    "mel.triangles": _TRIANGLES.__getitem__,
    "mel.snap_size": _either("snaps corners as if n_fft + 1 were {}", "has no snap_size"),
    "mel.keep_peaks": _either("keeps a peak that shares a bin with its triangle's end", "has no rule to keep peaks"),
    "mel.first_bin": _either("gives no weight to the bins below bin {}", "leaves out no bins"),
    "mel.norm": lambda norm: _NORMS.get(norm, "makes each band's weights sum to 1"),
    "log.base": _either("takes the log to base {:g}", "takes the natural log"),
    "log.offset": _either("adds {:g} before the log", "adds nothing before the log"),
    **dict.fromkeys(("log.floor", "db.floor"), _either("has a floor of {:g}", "has no floor")),
    "db.multiplier": "takes {:g} log10".format,
    "db.reference": lambda level: "measures dB from " + ("the clip's maximum" if level == "max" else f"{level:g}"),
    "db.top_db": _either("clips at {:g} dB under the clip's maximum", "does not clip under the maximum"),
    "mfcc.lifter": _either("has a lifter of {:g}", "has no lifter"),
}


def _fields(spec: Spec) -> dict[str, dict[str, Any]]:
    """Returns the keys of each stage, with the defaults spelled out, and with the two stages that may be left out."""
    stages = IMPLIED | spec.stages_by_key
    fields = {key: stage.model_dump(mode="json", exclude={"paths"}) for key, stage in stages.items()}
    if mel := spec.find(Mel):
        fields["mel"]["fmax"] = mel.fmax or mel.nominal_rate(spec.sample_rate) / 2
    return fields


def differences(ours: Spec, theirs: Spec) -> dict[str, Any]:
    """Returns their value for each key that differs. A stage that only one of the Specs has is one key."""
    mine, other = _fields(ours), _fields(theirs)
    found: dict[str, Any] = {} if ours.sample_rate == theirs.sample_rate else {"sample_rate": theirs.sample_rate}
    for stage in mine | other:
        if stage in mine and stage in other:
            found |= {f"{stage}.{key}": value for key, value in other[stage].items() if value != mine[stage][key]}
        else:
            found[stage] = theirs.stages_by_key[stage].given_values() if stage in other else None
    return found


def changes_between(ours: Spec, theirs: Spec) -> dict[str, Any]:
    """Returns changes such that `ours.replace(changes)` does what `theirs` does."""
    changes = differences(ours, theirs)
    with suppress(MelError):
        if _order(result := ours.replace(changes)) == _order(theirs):
            # A default that follows a changed value must stay where it is.
            return changes | differences(result, theirs)
    # No key moves a stage.
    return {key: value for key, value in theirs.to_dict().items() if key != "version"}


def _order(spec: Spec) -> list[str]:
    return [key for key in spec.stages_by_key if key not in IMPLIED]


def in_words(ours: Spec, theirs: Spec) -> tuple[str, ...]:
    """Returns a sentence for each difference between two Specs."""
    mine, other, changes = _fields(ours), _fields(theirs), differences(ours, theirs)
    # These keys only say more about another difference.
    if "frames.padding" in changes:
        changes.pop("frames.pad_mode", None)
    if changes.keys() & {"frames.padding", "frames.length", "fourier.n_fft"}:
        changes.pop("frames.span", None)
    if "mel.sample_rate" in changes and changes.get("mel.fmax") == theirs.mel.nominal_rate(theirs.sample_rate) / 2:
        del changes["mel.fmax"]
    found = []
    for key, value in changes.items():
        stage, _, option = key.rpartition(".")
        if stage or key == "sample_rate":
            found.append(_sentence(key, mine[stage][option] if stage else ours.sample_rate, value))
        else:
            names = next((names for names in (LOGARITHMS, NORMALIZATIONS) if key in names), (key,))
            found.append(f"your code {_stage_in_words(names, other)}, this model {_stage_in_words(names, mine)}")
    own_order, their_order = ([key for key in _order(spec) if key in mine and key in other] for spec in (ours, theirs))
    if own_order != their_order:
        found.append(f"your code runs {', '.join(their_order)} in that order, this model {', '.join(own_order)}")
    return tuple(dict.fromkeys(found))


def _sentence(key: str, ours: Any, theirs: Any) -> str:
    if key.endswith(".pad_mode"):
        return f"yours are padded {_PAD_MODES[theirs]}, this model pads {_PAD_MODES[ours]}"
    if key == "waveform.gain":
        ratio = theirs / ours
        why = f"the samples were multiplied by {ratio:g}"
        if math.isclose(ratio, 32768, rel_tol=1e-4):
            why = "the samples were not divided by 32768"
        elif math.isclose(1 / ratio, 32768, rel_tol=1e-4):
            why = "the samples were at full scale 1, and not at the 32768 that this model gives them"
            why = why if ours > 1 else "the samples were divided by 32768 twice"
        return f"yours are {abs(20 * math.log10(ratio)):.1f} dB {'higher' if ratio > 1 else 'lower'}: {why}"
    does = _DOES.get(key) or (lambda value: _has(key, value))
    return f"your code {does(theirs)}, this model {does(ours)}"


def _stage_in_words(alternatives: tuple[str, ...], fields: dict[str, dict[str, Any]]) -> str:
    """Returns what a front end with these `fields` does in the place where it could have any of the stages."""
    if not (key := next((name for name in alternatives if name in fields), None)):
        return f"has no {' or '.join(alternatives)}"
    value = fields[key]
    if key == "db":
        return f"takes decibels ({value['multiplier']:g} log10, floor {value['floor']:g})"
    if key == "log":
        limits = [f"{name} {value[name]:g}" for name in ("offset", "floor") if value.get(name)]
        return f"{_DOES['log.base'](value['base'])} ({', '.join(limits)})"
    if key == "per_clip":
        return "normalises by each clip's own statistics"
    if key == "standard":
        if any(isinstance(value[name], list) for name in ("mean", "std")):
            return "scales and shifts each band"
        return f"ends with (x {'-' if value['mean'] > 0 else '+'} {abs(value['mean']):g}) / {value['std']:g}"
    return _has(key, value)


def _has(key: str, value: Any) -> str:
    if value is None:
        return f"has no {key}"
    shown = json.dumps(value)
    return f"has {key} {shown if len(shown) < 80 else shown[:76] + ' ...'}"
