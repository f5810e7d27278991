"""The migration from Spec version 1, which had a slot for each kind of stage, to the list of stages.

No other file knows of slots.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field

from tflite_mel.errors import MelError
from tflite_mel.language.items import is_idle, read_stages
from tflite_mel.language.messages import validated
from tflite_mel.stages.base import FrameSize, SampleRate, Settings, Stage
from tflite_mel.stages.frames import Frames
from tflite_mel.stages.window import Window

#: The slots that held one of several stages, which their key `kind` named.
_KINDS = {
    "spectrum": ("fourier", "constant_q"),
    "compression": ("log", "db", "pcen"),
    "normalization": ("standard", "min_max", "per_clip"),
}
_IN_ORDER = "The stages run in the order of their list, so save the Spec to a file and move the stage there."
#: The keys that a slot had and its stage lacks, with what to do instead.
_FORMER_KEYS = {
    "framed_by": "For n_fft, set frames.span to the value of fourier.n_fft. For window, set frames.span to null.",
    "before_mel": _IN_ORDER,
    "before_normalization": _IN_ORDER,
}


class _Slot(Settings):
    """A slot passes the keys that it does not declare on to its stage, which checks them."""

    model_config = ConfigDict(extra="allow")

    def keys_of_stage(self, **more: Any) -> dict[str, Any]:
        return (self.model_extra or {}) | more


class _Frames(_Slot):
    length: FrameSize | None = None
    hop: FrameSize
    framed_by: Literal["window", "n_fft"] = "window"


class _Spectrum(_Slot):
    kind: Literal["fourier", "constant_q", "raw"] = "fourier"


class _Compression(_Slot):
    kind: Literal["log", "db", "pcen"]
    before_mel: bool = False


class _Normalization(_Slot):
    kind: Literal["standard", "min_max", "per_clip"]


class _Length(_Slot):
    before_normalization: bool = False


class _Slots(Settings):
    version: int = Field(default=1, ge=1, le=1)
    sample_rate: SampleRate
    waveform: _Slot | None = None
    frames: _Frames
    window: _Slot = _Slot.model_construct()
    spectrum: _Spectrum
    mel: _Slot | None = None
    compression: _Compression | None = None
    mfcc: _Slot | None = None
    energy: _Slot | None = None
    deltas: _Slot | None = None
    normalization: _Normalization | None = None
    length: _Length | None = None
    patches: _Slot | None = None
    output: _Slot | None = None


def migrated(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns the keys of a Spec as version 2 has them. Those that are not of version 1 stay as they are."""
    if "stages" in fields or not fields.keys() & _Slots.model_fields.keys() - {"version", "sample_rate"}:
        return fields
    if fields.get("version") == 2:
        raise MelError("A Spec of version 2 has a list of 'stages'. With keys such as 'frames', write version: 1.")
    slots = validated(_Slots, {key: _plain(key, value) for key, value in fields.items()})
    if slots.mfcc and not slots.compression:
        raise MelError("'mfcc' works on compressed bands. Add a 'compression' stage.")
    order = ["mel", "compression", "mfcc", "energy", "deltas", "normalization", "length", "patches", "output"]
    for early, late in (("compression", "mel"), ("length", "normalization")):
        if getattr(getattr(slots, early), f"before_{late}", False):
            order.remove(early)
            order.insert(order.index(late), early)
    items = [*_items(slots, ["waveform"]), *_up_to_the_spectrum(slots), *_items(slots, order)]
    return {"sample_rate": slots.sample_rate, "stages": [item for item in items if not is_idle(item)]}


def _plain(slot: str, value: Any) -> Any:
    """Returns a slot's value as keys and values, if it was given as a Stage."""
    return dict(value) | ({"kind": value.name} if slot in _KINDS else {}) if isinstance(value, Stage) else value


def _items(slots: _Slots, names: Iterable[str]) -> Iterable[dict[str, Any]]:
    for name in names:
        if slot := getattr(slots, name):
            implied = {"replaces_first": bool(slots.mfcc)} if name == "energy" else {}
            yield {slot.kind if name in _KINDS else name: implied | slot.keys_of_stage()}


def _up_to_the_spectrum(slots: _Slots) -> list[Any]:
    """Returns the stages of the slots `frames`, `window` and `spectrum`, whose keys depend on each other."""
    frames, spectrum = slots.frames, slots.spectrum
    window = validated(Window, slots.window.keys_of_stage(), within="window")
    if spectrum.kind == "fourier":
        [fourier] = read_stages([{"fourier": spectrum.keys_of_stage()}])
        length = frames.length or dict(fourier)["n_fft"]
        span = {"span": max(dict(fourier)["n_fft"], length)} if frames.framed_by == "n_fft" else {}
        return [{"frames": frames.keys_of_stage(length=length, hop=frames.hop, **span)}, window, fourier]
    if frames.framed_by == "n_fft":
        raise MelError(f"'framed_by' needs a fourier spectrum, not {spectrum.kind}. Remove it.")
    framed = validated(
        Frames, frames.keys_of_stage(length=frames.length or frames.hop, hop=frames.hop), within="frames"
    )
    if spectrum.kind == "raw":
        validated(Settings, spectrum.keys_of_stage(), within="spectrum")
        return [framed, window]
    centred = Frames(length=frames.hop, hop=frames.hop, padding="center", pad_mode=framed.pad_mode)
    if frames.length or framed != centred or window != Window():
        raise MelError(
            "A constant-Q spectrum makes its own frames and Hann windows. Give 'frames' only a 'hop', "
            "'padding: center' and a 'pad_mode' of zeros or reflect, and leave out 'window'."
        )
    return [{"constant_q": spectrum.keys_of_stage(hop=frames.hop, pad_mode=framed.pad_mode)}]


def advice_on(key: str, stages: Iterable[str]) -> str | None:
    """Returns the error for a dotted key that only version 1 had, on a Spec whose stages have these keys."""
    slot, dot, option = key.partition(".")
    if option in _FORMER_KEYS:
        return f"'{key}' is no longer a key. {_FORMER_KEYS[option]}"
    if slot not in _KINDS:
        return None
    names = ", ".join(_KINDS[slot])
    own = [stage for stage in stages if stage.rpartition(".")[2] in _KINDS[slot]]
    if own and option != "kind":
        fix = "Use " + " or ".join(f"'{stage}{dot}{option}'" for stage in own)
    elif own:
        fix = f"To change the stage, set '{own[0]}' to null, and set the keys of another of {names}"
    else:
        fix = f"Use one of {names}"
    return f"'{key}' is no longer a key, since keys now start with a stage's own name. {fix}."
