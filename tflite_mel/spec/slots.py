"""Spec version 1: a slot for each kind of stage, in a fixed order. It is shorthand for a list of stages."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.framing import PadMode
from tflite_mel.ir.node import Origin
from tflite_mel.stages.base import REGISTRY, Fraction, FrameSize, SampleRate, Settings, Stage
from tflite_mel.stages.constant_q import ConstantQ, ConstantQSettings
from tflite_mel.stages.decibels import Decibels
from tflite_mel.stages.deltas import Deltas
from tflite_mel.stages.energy import Energy, EnergySettings
from tflite_mel.stages.fourier import Fourier
from tflite_mel.stages.frames import Frames, Padding
from tflite_mel.stages.length import Length
from tflite_mel.stages.log import Log
from tflite_mel.stages.mel import Mel
from tflite_mel.stages.mfcc import Mfcc
from tflite_mel.stages.min_max import MinMax
from tflite_mel.stages.output import Output
from tflite_mel.stages.patches import Patches
from tflite_mel.stages.pcen import Pcen
from tflite_mel.stages.per_clip import PerClip
from tflite_mel.stages.standard import Standard
from tflite_mel.stages.waveform import Waveform
from tflite_mel.stages.window import Window

StageType = TypeVar("StageType", bound=Stage)

# The keys that a saved Spec always spells out, as the first release did. Any other is left out at its default, so
# that a new key changes no saved Spec, and stops no dataset from resuming.
_SPELLED_OUT = {
    "waveform": "samples normalize gain preemphasis preemphasis_start",
    "frames": "length hop padding pad_mode framed_by drop_last remove_mean preemphasis",
    "window": "kind periodic parameter values",
    "spectrum": "kind n_fft bands fmin bands_per_octave filter_scale sparsity power offset",
    "mel": "bands fmin fmax scale triangles norm last_bin_hz sample_rate",
    "compression": "kind offset multiplier floor base reference top_db unit_range before_mel "
    "smoothing gain bias power epsilon initial",
    "mfcc": "coefficients norm lifter lifter_start",
    "energy": "raw floor",
    "deltas": "order width method",
    "normalization": "kind mean std min max clip per_band divide ddof epsilon",
    "length": "frames pad_value before_normalization",
    "patches": "frames hop",
    "output": "bands_first channel_axis",
}

# The slots that take one of several stages, by the stage's name.
_SHARED_SLOTS = {
    **dict.fromkeys(("fourier", "constant_q"), "spectrum"),
    **dict.fromkeys(("log", "db", "pcen"), "compression"),
    **dict.fromkeys(("standard", "min_max", "per_clip"), "normalization"),
}


class FramesSlot(Settings):
    """As the `frames` stage, with sizes that may follow the spectrum's."""

    length: FrameSize | None = None
    hop: FrameSize
    padding: Padding = "none"
    pad_mode: PadMode = "zeros"
    framed_by: Literal["window", "n_fft"] = "window"
    drop_last: bool = False
    remove_mean: bool = False
    preemphasis: Fraction = 0.0


# A slot that takes several stages names its own by `kind`. Some slots also say where their stage goes.


class FourierSlot(Fourier):
    kind: Literal["fourier"] = "fourier"


class ConstantQSlot(ConstantQSettings):
    kind: Literal["constant_q"] = "constant_q"


class RawSlot(Settings):
    kind: Literal["raw"] = "raw"


class LogSlot(Log):
    kind: Literal["log"] = "log"
    before_mel: bool = False


class DecibelsSlot(Decibels):
    kind: Literal["db"] = "db"
    before_mel: bool = False


class PcenSlot(Pcen):
    kind: Literal["pcen"] = "pcen"


class StandardSlot(Standard):
    kind: Literal["standard"] = "standard"


class MinMaxSlot(MinMax):
    kind: Literal["min_max"] = "min_max"


class PerClipSlot(PerClip):
    kind: Literal["per_clip"] = "per_clip"


class LengthSlot(Length):
    before_normalization: bool = False


Spectrum = Annotated[FourierSlot | ConstantQSlot | RawSlot, Field(discriminator="kind")]
Compression = Annotated[LogSlot | DecibelsSlot | PcenSlot, Field(discriminator="kind")]
Normalization = Annotated[StandardSlot | MinMaxSlot | PerClipSlot, Field(discriminator="kind")]


class Slots(Settings):
    """docs/spec.md describes them."""

    version: Annotated[int, Field(ge=1)] = 1
    sample_rate: SampleRate
    waveform: Waveform = Waveform()
    frames: FramesSlot
    window: Window = Window()
    spectrum: Spectrum
    mel: Mel | None = None
    compression: Compression | None = None
    mfcc: Mfcc | None = None
    energy: EnergySettings | None = None
    deltas: Deltas | None = None
    normalization: Normalization | None = None
    length: LengthSlot | None = None
    patches: Patches | None = None
    output: Output = Output()

    @property
    def frame_length(self) -> int:
        """By default it is n_fft, or for raw frames the hop."""
        return self.frames.length or getattr(self.spectrum, "n_fft", self.frames.hop)

    def to_dict(self) -> dict[str, Any]:
        """Plain data. Slots that do nothing are left out."""
        fields: dict[str, Any] = {"version": 1, "sample_rate": self.sample_rate}
        for slot, keys in _SPELLED_OUT.items():
            if (settings := getattr(self, slot)) and settings not in (Waveform(), Output()):
                fields[slot] = spelled_out(settings, keys.split())
        return fields

    def stages(self) -> list[tuple[Origin, Stage]]:
        """In the order in which they run."""
        self._check_prerequisites()
        return [(self._origin(slot, stage), stage) for slot, stage in self._in_order() if stage]

    def _origin(self, slot: str, stage: Stage) -> Origin:
        return Origin(slot, stage.title or (slot if stage.name == slot else f"{stage.name} {slot}"))

    def _in_order(self) -> Iterator[tuple[str, Stage | None]]:
        yield "waveform", None if self.waveform == Waveform() else self.waveform
        if isinstance(self.spectrum, ConstantQSlot):
            yield "spectrum", _as(ConstantQ, self.spectrum, hop=self.frames.hop, pad_mode=self.frames.pad_mode)
        else:
            span = getattr(self.spectrum, "n_fft", None) if self.frames.framed_by == "n_fft" else None
            yield "frames", _as(Frames, self.frames, length=self.frame_length, span=span)
            yield "window", self.window
            yield "spectrum", _plain(self.spectrum) if isinstance(self.spectrum, FourierSlot) else None
        pairs = [("mel", self.mel), ("compression", _plain(self.compression))]
        yield from pairs[:: -1 if getattr(self.compression, "before_mel", False) else 1]
        yield "mfcc", self.mfcc
        yield "energy", _as(Energy, self.energy, replaces_first=bool(self.mfcc)) if self.energy else None
        yield "deltas", self.deltas
        pairs = [("normalization", _plain(self.normalization)), ("length", _plain(self.length))]
        yield from pairs[:: -1 if self.length and self.length.before_normalization else 1]
        yield "patches", self.patches
        yield "output", None if self.output == Output() else self.output

    def _check_prerequisites(self) -> None:
        frames, kind = self.frames, self.spectrum.kind
        for key, used in (("mel", self.mel), ("energy", self.energy), ("framed_by", frames.framed_by == "n_fft")):
            if used and kind != "fourier":
                raise MelError(f"'{key}' needs a fourier spectrum, not {kind}. Remove it.")
        plain = FramesSlot(hop=frames.hop, padding="center", pad_mode=frames.pad_mode)
        is_plain = frames == plain and self.window == Window() and frames.pad_mode in ("zeros", "reflect")
        if kind == "constant_q" and not is_plain:
            raise MelError(
                "A constant-Q spectrum makes its own frames and Hann windows. Give 'frames' only a 'hop', "
                "'padding: center' and a 'pad_mode' of zeros or reflect, and leave out 'window'."
            )
        if kind == "raw" and self.compression:
            raise MelError("Raw frames can be negative, so they cannot be compressed. Remove 'compression'.")
        if getattr(self.compression, "before_mel", False) and not self.mel:
            raise MelError("compression.before_mel is set, but there is no 'mel' stage. Add one, or remove before_mel.")
        if self.mfcc and not self.compression:
            raise MelError("'mfcc' works on compressed bands. Add a 'compression' stage.")


def spelled_out(settings: Settings, keys: Sequence[str]) -> dict[str, Any]:
    """As plain data, with these keys first. Of the others, only those that are not at their default."""
    values = settings.model_dump(mode="json", exclude_none=True)
    return {key: values[key] for key in keys if key in values} | settings.model_dump(mode="json", exclude_defaults=True)


def _as(kind: type[StageType], settings: Settings, **more: Any) -> StageType:
    """The stage with the slot's values, which were checked with the slot."""
    return kind.model_construct(**{key: value for key, value in settings if key in kind.model_fields} | more)


def _plain(slot: Stage | None) -> Stage | None:
    """Without the keys that only its slot has."""
    return slot and _as(type(slot).__bases__[0], slot)


def can_hold(key: str) -> bool:
    """False for the list itself, and for a stage that came after version 1."""
    return key != "stages" and (key not in REGISTRY or key in _SPELLED_OUT or key in _SHARED_SLOTS)


def as_slots(sample_rate: int, stages: Sequence[Stage]) -> dict[str, Any]:
    """The keys of the version 1 Spec that would give these stages, if any does. The caller checks that it does."""
    fields: dict[str, Any] = {"sample_rate": sample_rate, "spectrum": {"kind": "raw"}}
    slots = [_SHARED_SLOTS.get(stage.name, stage.name) for stage in stages]
    for index, (slot, stage) in enumerate(zip(slots, stages, strict=True)):
        values = fields[slot] = dict(stage) if slot == stage.name else dict(stage, kind=stage.name)
        values.pop("replaces_first", None)
        if values.pop("span", None):
            values["framed_by"] = "n_fft"
        if stage.name == "constant_q":
            fields["frames"] = {"hop": values.pop("hop"), "pad_mode": values.pop("pad_mode"), "padding": "center"}
        for early, late in (("compression", "mel"), ("length", "normalization")):
            if slot == early and late in slots[index:]:
                values[f"before_{late}"] = True
    return fields
