"""What every stage has, and the limits that they share."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from tflite_mel.errors import MelError
from tflite_mel.ir.node import Origin
from tflite_mel.ir.signal import Content, Signal

if TYPE_CHECKING:
    from tflite_mel.reference.arrays import Array, Arrays

MAX_FFT = 32_768
#: The samples of a whole clip that can be one frame.
MAX_WHOLE_FFT = 2**19
MAX_BANDS = 1_024
MAX_SAMPLES = 2**26
MAX_FRAMES = 2**20
#: What a stage takes if it treats all values alike.
ANY_VALUES: tuple[Content, ...] = ("samples", "frames", "bins", "bands")

SampleRate = Annotated[int, Field(ge=1, le=1_000_000)]
FrameSize = Annotated[int, Field(ge=1, le=MAX_FFT)]
BandCount = Annotated[int, Field(ge=1, le=MAX_BANDS)]
Fraction = Annotated[float, Field(ge=0, le=1)]
#: Positive, and neither zero nor infinite as a float32.
PositiveFloat32 = Annotated[float, Field(ge=1e-37, le=1e37)]
PerBand = float | tuple[float, ...]

#: Every stage, by its name in a Spec.
REGISTRY: dict[str, type["Stage"]] = {}


class Settings(BaseModel):
    """Keys and values that cannot be changed, read as people type them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __setattr__(self, name: str, value: Any) -> None:
        raise cannot_change(name)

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


def cannot_change(name: str) -> MelError:
    """Returns the error for assigning to a Spec or to one of its stages."""
    return MelError(
        f"A Spec cannot be changed. Make a copy with another {name}, as in spec.replace({{'mel.bands': 40}})."
    )


class Stage(Settings):
    """One stage of a front end. Its docstring and its keys' descriptions make its entry in docs/stages.md.

    A default never changes once it is released, since saved Specs leave it out.
    """

    #: Its name in a Spec, from `class Deltas(Stage, kind="deltas")`.
    name: ClassVar[str]
    #: What a sentence calls it, if not by its name.
    title: ClassVar[str | None] = None
    #: What a step of its input may hold.
    takes: ClassVar[tuple[Content, ...]] = ("frames", "bins", "bands")
    #: Whether its reference may call `note_division` or `note_subtraction`.
    magnifies_rounding: ClassVar[bool] = False
    #: Whether it takes so long that a traced Spec must never have it twice on one input.
    is_costly: ClassVar[bool] = False
    #: Keys and values. The conformance test runs each on every back end.
    examples: ClassVar[list[dict[str, Any]]]

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind:
            cls.name, REGISTRY[kind] = kind, cls

    def given_values(self) -> dict[str, Any]:
        """Returns the keys that are not at their default, as plain data."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def build(self, x: Signal) -> Signal:
        """Returns the result of the stage in IR ops. It raises a MelError if it does not suit its input."""
        raise NotImplementedError

    def compute_reference(self, x: "Array", xp: "Arrays") -> "Array":
        """Runs the stage on one clip in float64, as plainly as possible. It shares nothing with the IR."""
        raise NotImplementedError

    def warnings(self, x: Signal) -> Iterator[str]:
        """Yields a warning for each setting that is legal on this input, but may not be meant."""
        yield from ()

    def inner_stages(self, key: str) -> "list[list[tuple[Origin, Stage]]]":
        """Returns the lists of stages that this stage holds. Their keys start with its own `key`."""
        return []

    def checked_frequencies(self, x: Signal) -> np.ndarray:
        """Returns the bins' frequencies in Hz. It raises unless `x` is all the bins of a magnitude or a power."""
        self.check_linear(x)
        if x.bands != x.notes["n_fft"] // 2 + 1:
            raise MelError(f"'{x.origin.key}' takes all of the spectrum's bins, but gets {x.bands}. Put it earlier.")
        return np.fft.rfftfreq(x.notes["n_fft"], 1 / x.notes["sample_rate"])

    def check_linear(self, x: Signal) -> None:
        """Raises unless the input is a magnitude or a power, which is never negative."""
        if not x.scale or x.scale.is_logarithmic:
            raise MelError(f"'{x.origin.key}' takes a magnitude or a power, but its input can be negative.")

    def check_per_band(self, x: Signal) -> None:
        """Raises unless each list among the stage's values has one for each band."""
        for key, value in self:
            if isinstance(value, tuple) and not x.node.shape:
                raise MelError(f"{x.origin.key}.{key} has a value for each band, but samples have no bands. Give one.")
            if isinstance(value, tuple) and len(value) != x.bands:
                raise MelError(
                    f"{x.origin.key}.{key} has {len(value)} values. Give one, or one for each of {x.bands} bands."
                )
