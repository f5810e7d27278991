"""The Spec class."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike
from tflite_mel.libraries import arguments, kaldi, librosa, tf_signal, torchaudio
from tflite_mel.spec import consistency, geometry, messages, stages, text

VERSION = 1


def _from_dict(fields: dict[str, Any]) -> "Spec":
    return Spec(**fields)


class Spec(stages.Stage):
    """An audio front end, stage by stage. It is immutable, and validated when made.

    >>> Spec.from_librosa(sr=16000, n_fft=512, hop_length=160, n_mels=64).with_log(offset=1e-6)
    >>> Spec(sample_rate=16000, frames={"hop": 160}, spectrum={"n_fft": 512}, mel={"bands": 64})
    """

    version: Annotated[int, Field(ge=1)] = VERSION
    sample_rate: stages.SampleRate
    waveform: stages.Waveform = stages.Waveform()
    frames: stages.Frames
    window: stages.Window = stages.Window()
    spectrum: Annotated[stages.Fourier | stages.ConstantQ | stages.Raw, Field(discriminator="kind")]
    mel: stages.Mel | None = None
    compression: Annotated[stages.Log | stages.Decibels | stages.Pcen, Field(discriminator="kind")] | None = None
    mfcc: stages.Mfcc | None = None
    energy: stages.Energy | None = None
    deltas: stages.Deltas | None = None
    normalization: Annotated[stages.Standard | stages.MinMax | stages.PerClip, Field(discriminator="kind")] | None = (
        None
    )
    length: stages.Length | None = None
    patches: stages.Patches | None = None
    output: stages.Output = stages.Output()

    def __init__(self, /, **fields: Any) -> None:
        version = fields.get("version")
        if isinstance(version, int) and version > VERSION:
            raise MelError(f"This Spec has version {version}, but this release reads up to {VERSION}. Upgrade it.")
        if isinstance(fields.get("spectrum"), dict):
            fields["spectrum"] = {"kind": "fourier", **fields["spectrum"]}
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise MelError(messages.explain(error, Spec)) from None
        consistency.check(self)

    from_librosa = staticmethod(arguments.constructor(librosa.from_librosa, _from_dict))
    from_torchaudio = staticmethod(arguments.constructor(torchaudio.from_torchaudio, _from_dict))
    from_tf_signal = staticmethod(arguments.constructor(tf_signal.from_tf_signal, _from_dict))
    from_kaldi = staticmethod(arguments.constructor(kaldi.from_kaldi, _from_dict))

    @classmethod
    def load(cls, path: PathLike) -> "Spec":
        """Reads a YAML or JSON file."""
        fields = text.read_mapping(path)
        try:
            return cls(**fields)
        except MelError as error:
            raise MelError(f"{path}: {error}") from None

    def save(self, path: PathLike) -> None:
        """Writes JSON if the name ends in .json, and YAML otherwise."""
        text.write_mapping(path, self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """Plain data, such that `Spec(**spec.to_dict()) == spec`. Stages that do nothing are left out."""
        idle = {name for name in ("waveform", "output") if getattr(self, name) == Spec.model_fields[name].default}
        return self.model_dump(mode="json", exclude_none=True, exclude=idle)

    def replace(self, changes: Mapping[str, Any]) -> "Spec":
        """A copy with other values, as `--set` makes it.

        >>> spec.replace({"mel.bands": 40, "compression.top_db": None, "deltas": {"order": 1}})
        """
        return Spec(**text.with_changes(self.to_dict(), changes))

    def shape(self, samples: int) -> tuple[int, ...]:
        """The shape of the features of one clip of this many samples."""
        return geometry.feature_shape(self, samples)

    @arguments.checked
    def with_log(self, *, offset: float = 0.0, floor: float | None = None, base: float | None = None) -> "Spec":
        """Adds `log(max(x + offset, floor))`: the natural logarithm, unless `base` is given."""
        return self._adding("compression", kind="log", offset=offset, floor=floor, base=base)

    @arguments.checked
    def with_db(
        self,
        *,
        ref: float | Literal["max"] | Callable[..., Any] = 1.0,
        amin: float | None = None,
        top_db: float | None = 80.0,
        stype: Literal["power", "magnitude", "amplitude"] | None = None,
    ) -> "Spec":
        """Adds decibels, with librosa's names and defaults.

        `stype="power"` is `power_to_db` (10 log10, `amin` 1e-10) and `"magnitude"` is `amplitude_to_db`
        (20 log10, `amin` 1e-5). By default it follows the spectrum. `ref` may be `np.max`.
        torchaudio's `AmplitudeToDB(stype)` is `with_db(stype=stype, amin=1e-10, top_db=None)`.
        """
        is_power = stype == "power" if stype else geometry.spectrum_power(self) == 2
        return self._adding("compression", **librosa.decibels(ref=ref, amin=amin, top_db=top_db, is_power=is_power))

    @arguments.checked
    def with_pcen(
        self,
        *,
        gain: float = 0.98,
        bias: float = 2.0,
        power: float = 0.5,
        time_constant: float = 0.4,
        eps: float = 1e-6,
        b: float | None = None,
        sr: PositiveFloat | None = None,
        hop_length: PositiveInt | None = None,
        max_size: int = 1,
        ref: None = None,
        axis: Literal[-1] = -1,
        max_axis: int | None = None,
        zi: None = None,
        return_zf: Literal[False] = False,
    ) -> "Spec":
        """Adds per-channel energy normalisation, as `librosa.pcen`.

        `sr` and `hop_length` are by default this Spec's. If your code leaves them out, librosa takes 22050 and 512
        whatever the audio: pass those.
        """
        arguments.only("max_size", max_size, 1)
        if b is None:
            b = librosa.pcen_smoothing(time_constant * (sr or self.sample_rate) / (hop_length or self.frames.hop))
        return self._adding("compression", kind="pcen", smoothing=b, gain=gain, bias=bias, power=power, epsilon=eps)

    @arguments.checked
    def with_mfcc(
        self,
        n_mfcc: int = 20,
        *,
        dct_type: int = 2,
        norm: Literal["ortho", "htk"] | None = "ortho",
        lifter: float = 0,
        mel_norm: str | float | None = "unchanged",
    ) -> "Spec":
        """Adds a DCT, as `librosa.feature.mfcc`. `norm="htk"` gives tf.signal's scaling.

        On a Spec with no compression it first adds `power_to_db`, as librosa and torchaudio do. `mel_norm`, if given,
        replaces the norm of the Spec's mel bands.
        """
        arguments.only("dct_type", dct_type, 2)
        compressed = self if self.compression else self.with_db(stype="power")
        if mel_norm != "unchanged" and self.mel:
            compressed = compressed.replace({"mel.norm": arguments.choose("mel_norm", mel_norm, librosa.MEL_NORMS)})
        return compressed._adding("mfcc", coefficients=n_mfcc, norm=norm or "none", lifter=lifter)

    def _adding(self, stage: str, /, **options: Any) -> "Spec":
        if getattr(self, stage) is not None:
            raise MelError(f"This Spec has its {stage} already. Drop it first, with .replace({{'{stage}': None}}).")
        return self.replace({stage: options})
