"""The Spec class."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError

from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike, read_bytes
from tflite_mel.importers import arguments, kaldi, librosa, tf_signal, torchaudio
from tflite_mel.importers.huggingface import files as huggingface_files
from tflite_mel.ir.graph import Graph
from tflite_mel.spec import slots, stage_list, text
from tflite_mel.stages import listing, messages
from tflite_mel.stages.base import Stage, cannot_change

VERSION = 2
Model = TypeVar("Model", bound=BaseModel)


def _from_dict(fields: dict[str, Any]) -> "Spec":
    return Spec(**fields)


def _validated(kind: type[Model], fields: dict[str, Any]) -> Model:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise MelError(messages.explain(error, kind)) from None


def _read(fields: dict[str, Any]) -> tuple[int, slots.Slots | None, list[Stage]]:
    """The rate, and then the slots or else the stages. A list that slots can hold is read as those."""
    version = fields.get("version")
    if isinstance(version, int) and version > VERSION:
        raise MelError(f"This Spec has version {version}, but this release reads up to {VERSION}. Upgrade it.")
    if "stages" not in fields:
        if version == 2:
            raise MelError("A Spec of version 2 has a list of 'stages'. With keys such as 'frames', write version: 1.")
        if isinstance(fields.get("spectrum"), dict):
            fields["spectrum"] = {"kind": "fourier", **fields["spectrum"]}
        filled = _validated(slots.Slots, fields)
        return filled.sample_rate, filled, []
    listed = _validated(stage_list.StageList, fields)
    stages = listing.read_stages(listed.stages)
    with suppress(MelError):
        filled = _validated(slots.Slots, slots.as_slots(listed.sample_rate, stages))
        if [stage for _, stage in filled.stages()] == stages:
            return listed.sample_rate, filled, []
    return listed.sample_rate, None, stages


class Spec:
    """An audio front end, as an ordered list of stages. It is immutable, and validated when made.

    >>> Spec.from_librosa(sr=16000, n_fft=512, hop_length=160, n_mels=64).with_log(offset=1e-6)
    >>> Spec(sample_rate=16000, frames={"hop": 160}, spectrum={"n_fft": 512}, mel={"bands": 64})
    >>> Spec(sample_rate=16000, stages=[{"frames": {"length": 400, "hop": 160}}, {"fourier": {"n_fft": 512}}])
    """

    #: In Hz.
    sample_rate: int
    #: In the order in which they run.
    stages: tuple[Stage, ...]
    #: The same in version 1's slots, such as `slots.mel`, if those can hold it. `spec.mel` is short for that.
    slots: slots.Slots | None
    #: The same in the IR.
    graph: Graph

    def __init__(self, /, **fields: Any) -> None:
        sample_rate, filled, stages = _read(fields)
        named = filled.stages() if filled else listing.with_origins(stages)
        graph = stage_list.build_graph(sample_rate, named)
        # Working this out checks the fixed lengths.
        _ = graph.timing
        vars(self).update(sample_rate=sample_rate, stages=tuple(stage for _, stage in named), slots=filled, graph=graph)

    @property
    def version(self) -> int:
        """That of its saved form: 1 wherever that suffices."""
        return 1 if self.slots else 2

    @property
    def stages_by_key(self) -> dict[str, Stage]:
        """Each stage under its key for `--set`, with those inside branches."""
        named = [(signal.origin, stage) for signal, stage in zip(self.graph.inputs, self.stages, strict=True)]
        return {origin.key: stage for origin, stage in listing.every_stage(named)}

    def __getattr__(self, name: str) -> Any:
        if filled := vars(self).get("slots"):
            return getattr(filled, name)
        raise AttributeError(f"This Spec has no '{name}'. It has version 2, so look in its list of stages.")

    def __setattr__(self, name: str, value: Any) -> None:
        raise cannot_change(name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> object:
        return self.slots or (self.sample_rate, self.stages)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"Spec({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"

    from_librosa = staticmethod(arguments.constructor(librosa.from_librosa, _from_dict))
    from_torchaudio = staticmethod(arguments.constructor(torchaudio.from_torchaudio, _from_dict))
    from_tf_signal = staticmethod(arguments.constructor(tf_signal.from_tf_signal, _from_dict))
    from_kaldi = staticmethod(arguments.constructor(kaldi.from_kaldi, _from_dict))

    @staticmethod
    def from_function(
        function: Callable[..., Any],
        *,
        sample_rate: int | None = None,
        seconds: float | None = None,
        samples: int | None = None,
    ) -> "Spec":
        """The Spec of your own feature function, which takes mono audio or a path, or of a PyTorch module.

        It runs the function on a symbolic signal, and then checks the result against the function on real signals.
        `sample_rate` may be left out if the function loads a file at a rate that it names. Give `seconds` or `samples`
        if the clips have one length. Where the code holds only for that length, the Spec pads or trims each clip to it.

        >>> Spec.from_function(lambda y: librosa.feature.mfcc(y=y, sr=16000).T, sample_rate=16000)
        """
        from tflite_mel.importers.functions.search import from_function

        return from_function(function, sample_rate=sample_rate, seconds=seconds, samples=samples)

    @staticmethod
    def from_huggingface(source: Any) -> "Spec":
        """The Spec of a Hugging Face feature extractor: one clip's `input_features`, with the default padding.

        `source` is a `preprocessor_config.json` or `processor_config.json`, its folder, its keys as a dict, or the
        extractor or processor itself. Only an object needs transformers, and the Spec is then checked against it.
        A key or a class that cannot be honoured is refused by name.

        >>> Spec.from_huggingface("whisper-tiny/preprocessor_config.json")
        """
        from tflite_mel.importers.huggingface.translate import from_huggingface

        return from_huggingface(source)

    @classmethod
    def load(cls, path: PathLike) -> "Spec":
        """Reads a YAML or JSON file. A Hugging Face config, or its folder, goes to `from_huggingface`."""
        file = huggingface_files.find(Path(path))
        # A pipe can be read only once.
        content = read_bytes(file, limit=text.MAX_BYTES)
        if huggingface_files.is_config(content, file):
            from tflite_mel.importers.huggingface.translate import from_file

            return from_file(file, content)
        fields = text.parse_mapping(content, path)
        try:
            return cls(**fields)
        except MelError as error:
            raise MelError(f"{path}: {error}") from None

    def save(self, path: PathLike) -> None:
        """Writes JSON if the name ends in .json, and YAML otherwise."""
        text.write_mapping(path, self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """Plain data, such that `Spec(**spec.to_dict()) == spec`. Stages that do nothing are left out."""
        if self.slots:
            return self.slots.to_dict()
        return {"version": 2, "sample_rate": self.sample_rate, "stages": listing.write_stages(self.stages)}

    def replace(self, changes: Mapping[str, Any]) -> "Spec":
        """A copy with other values, as `--set` makes it.

        >>> spec.replace({"mel.bands": 40, "compression.top_db": None, "deltas": {"order": 1}})
        """
        if not self.slots:
            return Spec(**stage_list.with_changes(self.to_dict(), changes))
        # A stage that no slot holds can only be added to the list.
        listed = {key: value for key, value in changes.items() if not slots.can_hold(key.partition(".")[0])}
        spec = Spec(**text.with_changes(self.to_dict(), {k: v for k, v in changes.items() if k not in listed}))
        if not listed:
            return spec
        fields = {"sample_rate": spec.sample_rate, "stages": listing.write_stages(spec.stages)}
        return Spec(**stage_list.with_changes(fields, listed))

    def shape(self, samples: int) -> tuple[int, ...]:
        """The shape of the features of one clip of this many samples."""
        return self.graph.shape(samples)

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
        axes: Literal["auto"] | None = "auto",
    ) -> "Spec":
        """Adds decibels, with librosa's names and defaults.

        `stype="power"` is `power_to_db` (10 log10, `amin` 1e-10) and `"magnitude"` is `amplitude_to_db`
        (20 log10, `amin` 1e-5). By default it follows the spectrum. `ref` may be `np.max`. A maximum is always
        the whole clip's, as with these two values of librosa 1's `axes`.
        torchaudio's `AmplitudeToDB(stype)` is `with_db(stype=stype, amin=1e-10, top_db=None)`.
        """
        is_power = stype == "power" if stype else self._power == 2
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
        S_ref: None = None,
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
            b = librosa.pcen_smoothing(time_constant * (sr or self.sample_rate) / (hop_length or self.graph.frame_hop))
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
        compressed = self if self._is_compressed else self.with_db(stype="power")
        if mel_norm != "unchanged" and any(stage.name == "mel" for stage in self.stages):
            compressed = compressed.replace({"mel.norm": arguments.choose("mel_norm", mel_norm, librosa.MEL_NORMS)})
        return compressed._adding("mfcc", coefficients=n_mfcc, norm=norm or "none", lifter=lifter)

    @property
    def _power(self) -> int:
        return next((signal.scale.power for signal in self.graph.signals if signal.scale), 1)

    @property
    def _is_compressed(self) -> bool:
        return any(stage.name in ("log", "db", "pcen") for stage in self.stages)

    def _adding(self, slot: str, /, **options: Any) -> "Spec":
        key = slot if self.slots else options.pop("kind", slot)
        if getattr(self.slots, slot) if self.slots else any(stage.name == key for stage in self.stages):
            raise MelError(f"This Spec has its {key} already. Drop it first, with .replace({{'{key}': None}}).")
        return self.replace({key: options})
