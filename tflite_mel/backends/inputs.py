"""What every training layer takes."""

from typing import Any

from tflite_mel import presets
from tflite_mel.errors import MelError
from tflite_mel.lowering.array_ops import Tensor
from tflite_mel.spec import Spec

LayerSource = presets.SpecSource | dict[str, Any]


def as_spec(source: LayerSource, sample_rate: int | None = None) -> Spec:
    """Returns the Spec that is given as itself, its keys, a file, a preset's name or a function of audio at a rate."""
    spec = (
        Spec(**source)
        if isinstance(source, dict)
        else presets.resolve(source, sample_rate if callable(source) else None)
    )
    spec.check_one_result("A training layer")
    if sample_rate not in (None, spec.sample_rate):
        raise MelError(
            f"This front end takes {spec.sample_rate} Hz, and a layer does not resample. Resample the audio to that "
            "rate, and leave out sample_rate, which is for a function."
        )
    return spec


def check_shape(shape: tuple[int | None, ...], channels: int) -> None:
    """Raises unless it is [batch, samples], [batch, samples, 1] or [samples], or has the Spec's own channels."""
    if channels > 1 and tuple(shape[2:]) != (channels,):
        raise MelError(
            f"FrontEnd keeps {channels} channels apart, and takes [batch, samples, {channels}], not {list(shape)}. "
            "Put the channels last, and give one clip a batch axis."
        )
    if channels == 1 and (not shape or tuple(shape[2:]) not in ((), (1,))):
        raise MelError(
            f"FrontEnd takes mono audio, [batch, samples], not {list(shape)}. Drop or average the channel axis."
        )


def as_batch(audio: Tensor, channels: int) -> Tensor:
    """Returns audio of any shape that a layer takes as [batch, samples], or as [batch, samples, channels]."""
    check_shape(shape := tuple(audio.shape), channels)
    return audio[None] if len(shape) == 1 else audio[:, :, 0] if len(shape) == 3 and channels == 1 else audio


def wrong_type(name: object) -> MelError:
    """Returns the error for audio of this type."""
    return MelError(f"FrontEnd takes floats at full scale 1 or int16 PCM, not {name}.")


def output_shape(spec: Spec, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
    """Returns the shape of a layer's features, with None for a size that is not known yet."""
    check_shape(input_shape, spec.channels)
    *batch, samples = input_shape[:2]
    if samples is None:
        return (*batch, *spec.graph.shape_of_any_length())
    spec.graph.timing.check_length(samples)
    return (*batch, *spec.shape(samples))
