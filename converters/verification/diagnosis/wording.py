"""The differences between two Specs, as changes and in words."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

from tflite_mel.spec import Spec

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
    "frames.framed_by": lambda by: "centres the window in n_fft" if by == "n_fft" else "starts frames at the window",
    "frames.drop_last": _either("drops the last frame", "keeps the last frame"),
    "frames.remove_mean": _either("removes each frame's mean", "keeps each frame's mean"),
    "window.kind": "uses a {} window".format,
    "window.periodic": _either("has a periodic window", "has a symmetric window"),
    "spectrum.n_fft": "has an n_fft of {}".format,
    "spectrum.power": lambda power: "takes the power, |X|^2" if power == 2 else "takes the magnitude, |X|",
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
    "compression.base": _either("takes the log to base {:g}", "takes the natural log"),
    "compression.offset": _either("adds {:g} before the log", "adds nothing before the log"),
    "compression.floor": _either("has a floor of {:g}", "has no floor"),
    "compression.multiplier": "takes {:g} log10".format,
    "compression.reference": lambda level: (
        "measures dB from " + ("the clip's maximum" if level == "max" else f"{level:g}")
    ),
    "compression.top_db": _either("clips at {:g} dB under the clip's maximum", "does not clip under the maximum"),
    "mfcc.lifter": _either("has a lifter of {:g}", "has no lifter"),
}


def _fields(spec: Spec) -> dict[str, Any]:
    """With each default that depends on another value spelled out."""
    fields = spec.model_dump(mode="json")
    fields["frames"]["length"] = spec.frame_length
    if spec.mel:
        fields["mel"]["fmax"] = spec.mel.fmax or spec.mel.nominal_rate(spec.sample_rate) / 2
    return fields


def changes_between(ours: Spec, theirs: Spec) -> dict[str, Any]:
    """Such that `ours.replace(changes)` does what `theirs` does."""
    changes: dict[str, Any] = {}
    for (stage, mine), other in zip(_fields(ours).items(), _fields(theirs).values(), strict=True):
        if isinstance(mine, dict) and isinstance(other, dict) and mine.keys() == other.keys():
            changes |= {f"{stage}.{key}": other[key] for key in mine if mine[key] != other[key]}
        elif mine != other:
            changes[stage] = other and theirs.to_dict()[stage]
    # A default that follows a changed value must stay where it is.
    result, wanted = _fields(ours.replace(changes)), _fields(theirs)
    followers = [("frames", "length"), *[("mel", "fmax")] * bool(theirs.mel)]
    return changes | {f"{a}.{b}": wanted[a][b] for a, b in followers if result[a][b] != wanted[a][b]}


def in_words(ours: Spec, theirs: Spec) -> tuple[str, ...]:
    """A sentence for each difference."""
    fields, changes = _fields(ours), changes_between(ours, theirs)
    if "frames.padding" in changes:
        # With another rule, these only say more about it.
        changes = {key: value for key, value in changes.items() if key not in ("frames.pad_mode", "frames.framed_by")}
    if (
        "mel.sample_rate" in changes
        and theirs.mel
        and changes.get("mel.fmax") == theirs.mel.nominal_rate(theirs.sample_rate) / 2
    ):
        del changes["mel.fmax"]
    found = []
    for key, value in changes.items():
        stage, _, option = key.partition(".")
        mine = fields[stage][option] if option else ours.to_dict().get(stage)
        if mine != value:
            found.append(_sentence(key, mine, value))
    return tuple(found)


def _sentence(key: str, ours: Any, theirs: Any) -> str:
    if key == "frames.pad_mode":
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
    does = _DOES.get(key) or (lambda value: _stage_in_words(key, value))
    return f"your code {does(theirs)}, this model {does(ours)}"


def _stage_in_words(key: str, value: Any) -> str:
    if value is None:
        return f"has no {key}"
    if key == "compression" and value["kind"] == "db":
        return f"takes decibels ({value['multiplier']:g} log10, floor {value['floor']:g})"
    if key == "compression" and value["kind"] == "log":
        limits = [f"{name} {value[name]:g}" for name in ("offset", "floor") if value.get(name)]
        return f"{_DOES['compression.base'](value.get('base'))} ({', '.join(limits)})"
    if key == "normalization" and value["kind"] == "per_clip":
        return "normalises by each clip's own statistics"
    if key == "normalization" and value["kind"] == "standard":
        if any(isinstance(value[name], list) for name in ("mean", "std")):
            return "scales and shifts each band"
        return f"ends with (x {'-' if value['mean'] > 0 else '+'} {abs(value['mean']):g}) / {value['std']:g}"
    shown = json.dumps(value)
    return f"has {key} {shown if len(shown) < 80 else shown[:76] + ' ...'}"
