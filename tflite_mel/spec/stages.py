"""The stages of a front end, in the order in which they run. docs/spec.md describes every key."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, model_validator

from tflite_mel.errors import MelError
from tflite_mel.framing import PadMode

MAX_FFT = 32_768
MAX_BANDS = 1_024
MAX_SAMPLES = 2**26
#: Added to the variance by `waveform.normalize: standard`, as wav2vec 2.0 does.
STANDARD_EPSILON = 1e-7

SampleRate = Annotated[int, Field(ge=1, le=1_000_000)]
FrameSize = Annotated[int, Field(ge=1, le=MAX_FFT)]
Bands = Annotated[int, Field(ge=1, le=MAX_BANDS)]
FrameCount = Annotated[int, Field(ge=1, le=2**20)]
PadSize = Annotated[int, Field(ge=0, le=MAX_FFT)]
Fraction = Annotated[float, Field(ge=0, le=1)]
#: Positive, and neither zero nor infinite as a float32.
Level = Annotated[float, Field(ge=1e-37, le=1e37)]
PerBand = float | tuple[float, ...]
WindowKind = Literal[
    "hann", "hamming", "blackman", "blackman_harris", "nuttall", "flattop", "bartlett", "rectangular",
    "sine", "cosine", "povey", "kaiser", "gaussian", "tukey", "custom",
]  # fmt: skip


class Stage(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __setattr__(self, name: str, value: Any) -> None:
        raise MelError(
            f"A Spec cannot be changed. Make a copy with another {name}, as in spec.replace({{'mel.bands': 40}})."
        )

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: cls._tidy(key, value) for key, value in given.items()}

    @classmethod
    def _tidy(cls, key: str, value: Any) -> Any:
        if key not in cls.model_fields:
            return value
        annotation = cls.model_fields[key].annotation
        if isinstance(value, bool) and annotation is not bool:
            raise ValueError(f"{key} cannot be true or false")
        if isinstance(value, dict) and isinstance(value.get("kind"), str):
            return {**value, "kind": value["kind"].lower()}
        if isinstance(value, str):
            value = value.strip().lower()
            return None if value == "none" and type(None) in get_args(annotation) else value
        return value.tolist() if hasattr(value, "tolist") else value


class Waveform(Stage):
    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES)] | None = None
    normalize: Literal["peak", "signed_peak", "standard"] | None = None
    gain: Annotated[float, Field(ge=1e-12, le=1e12)] = 1.0
    preemphasis: Fraction = 0.0
    preemphasis_start: Literal["zero", "extrapolated"] = "zero"

    @property
    def extrapolates(self) -> bool:
        return bool(self.preemphasis) and self.preemphasis_start == "extrapolated"


class Frames(Stage):
    length: FrameSize | None = None
    hop: FrameSize
    padding: Literal["none", "center", "end", "midpoints"] | tuple[PadSize, PadSize] = "none"
    pad_mode: PadMode = "zeros"
    framed_by: Literal["window", "n_fft"] = "window"
    drop_last: bool = False
    remove_mean: bool = False
    preemphasis: Fraction = 0.0


class Window(Stage):
    kind: WindowKind = "hann"
    periodic: bool = True
    parameter: NonNegativeFloat | None = None
    values: tuple[float, ...] | None = None

    @model_validator(mode="after")
    def _check(self) -> "Window":
        meaning = {"kaiser": "beta", "gaussian": "its deviation in samples", "tukey": "its tapered share"}
        if self.kind in meaning and self.parameter is None:
            raise ValueError(f"a {self.kind} window needs 'parameter', which is {meaning[self.kind]}")
        if self.kind not in meaning and self.parameter is not None:
            raise ValueError(f"a {self.kind} window takes no 'parameter'. Remove it")
        if self.kind == "gaussian" and not self.parameter:
            raise ValueError("a gaussian window's 'parameter' must be above 0")
        if self.kind == "kaiser" and self.parameter and self.parameter > 700:
            raise ValueError("a kaiser window's 'parameter' must be at most 700")
        if (self.kind == "custom") != (self.values is not None):
            raise ValueError("'values' and 'kind: custom' go together. Give both or neither")
        return self


class Fourier(Stage):
    kind: Literal["fourier"] = "fourier"
    n_fft: Annotated[int, Field(ge=2, le=MAX_FFT)]
    power: Annotated[int, Field(ge=1, le=2)] = 2
    offset: NonNegativeFloat = 0.0


class ConstantQ(Stage):
    kind: Literal["constant_q"] = "constant_q"
    bands: Bands
    fmin: Annotated[float, Field(ge=1)]
    bands_per_octave: Annotated[int, Field(ge=1, le=192)] = 12
    filter_scale: PositiveFloat = 1.0
    sparsity: Annotated[float, Field(ge=0, lt=1)] = 0.01
    power: Annotated[int, Field(ge=1, le=2)] = 1


class Raw(Stage):
    kind: Literal["raw"] = "raw"


class Mel(Stage):
    bands: Bands
    fmin: NonNegativeFloat = 0.0
    fmax: PositiveFloat | None = None
    scale: Literal["slaney", "htk"] = "slaney"
    triangles: Literal["hz", "mel"] = "hz"
    norm: Literal["area", "peak", "sum"] = "area"
    last_bin_hz: PositiveFloat | None = None
    sample_rate: SampleRate | None = None

    def nominal_rate(self, audio_rate: int) -> int:
        """The rate that the bands are built for."""
        return self.sample_rate or audio_rate


class Log(Stage):
    kind: Literal["log"] = "log"
    offset: Annotated[float, Field(ge=0, le=1e37)] = 0.0
    floor: Level | None = None
    base: Annotated[float, Field(gt=1)] | None = None
    before_mel: bool = False

    @model_validator(mode="after")
    def _check(self) -> "Log":
        if self.offset < 1e-37 and self.floor is None:
            raise ValueError("the log of silence is minus infinity. Give an 'offset' or a 'floor', such as 1e-6")
        return self


class Decibels(Stage):
    kind: Literal["db"] = "db"
    multiplier: PositiveFloat = 10.0
    floor: Level = 1e-10
    reference: Level | Literal["max"] = 1.0
    top_db: PositiveFloat | None = None
    unit_range: tuple[float, float] | None = None
    before_mel: bool = False

    @model_validator(mode="after")
    def _check(self) -> "Decibels":
        if self.unit_range and self.unit_range[0] >= self.unit_range[1]:
            raise ValueError("'unit_range' must be [lowest dB, highest dB]")
        return self


class Pcen(Stage):
    kind: Literal["pcen"] = "pcen"
    smoothing: Annotated[float, Field(ge=1e-3, le=1)]
    gain: NonNegativeFloat = 0.98
    bias: NonNegativeFloat = 2.0
    power: PositiveFloat = 0.5
    epsilon: Level = 1e-6
    initial: NonNegativeFloat | Literal["first_frame"] = 1.0


class Mfcc(Stage):
    coefficients: Bands
    norm: Literal["ortho", "htk", "none"] = "ortho"
    lifter: NonNegativeFloat = 0.0
    lifter_start: Annotated[int, Field(ge=0, le=1)] = 1


class Energy(Stage):
    raw: bool = True
    floor: Level = 2.0**-23


class Deltas(Stage):
    order: Annotated[int, Field(ge=1, le=2)] = 2
    width: Annotated[int, Field(ge=3, le=31)] = 9
    method: Literal["savgol", "repeated", "convolved"] = "savgol"

    @model_validator(mode="after")
    def _check(self) -> "Deltas":
        if self.width % 2 == 0:
            raise ValueError(f"'width' must be odd. Use {self.width - 1} or {self.width + 1}")
        return self


class Standard(Stage):
    kind: Literal["standard"] = "standard"
    mean: PerBand = 0.0
    std: PositiveFloat | tuple[PositiveFloat, ...] = 1.0


class MinMax(Stage):
    kind: Literal["min_max"] = "min_max"
    min: PerBand
    max: PerBand
    clip: bool = False


class PerClip(Stage):
    kind: Literal["per_clip"] = "per_clip"
    per_band: bool = True
    divide: bool = True
    ddof: Annotated[int, Field(ge=0, le=1)] = 0
    epsilon: Level = 1e-5


class Length(Stage):
    frames: FrameCount
    pad_value: float = 0.0
    before_normalization: bool = False


class Patches(Stage):
    frames: Annotated[int, Field(ge=1, le=4096)]
    hop: Annotated[int, Field(ge=1, le=4096)]


class Output(Stage):
    bands_first: bool = False
    channel_axis: bool = False
