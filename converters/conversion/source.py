"""From what `convert` is given to a Spec. For a function, `--channels` may mix down or keep the channels apart."""

from collections.abc import Callable
from typing import Any

from tflite_mel import presets
from tflite_mel.errors import MelError
from tflite_mel.spec import Spec

from ..whole.sources import split_of
from ..whole.split import Split


def read_source(
    source: Any, sample_rate: int | None, *, channels: int | None = None, keep_channels: bool = False, **length: Any
) -> Split | Spec:
    """Returns the two parts of a whole trained model, or else the Spec of a front end.

    A function that converts for mono audio gets the mean of the `channels`, unless `keep_channels` is set.
    """
    if keep_channels and ((channels or 1) == 1 or not callable(source)):
        raise MelError("--keep-channels is for a function, and needs their number. Give both, as in --channels 2.")
    if keep_channels:
        return Spec.from_function(source, sample_rate=sample_rate, channels=channels, **length)
    found = split_of(source, sample_rate, **length) or source
    if isinstance(found, Split):
        return found
    if callable(found) and channels == 1:
        return Spec.from_function(found, sample_rate=sample_rate, channels=1, **length)
    if callable(found) and channels:
        return _for_channels(found, channels, sample_rate=sample_rate, **length)
    return presets.resolve(found, sample_rate, **length)


def _for_channels(function: Callable[..., Any], channels: int, **options: Any) -> Spec:
    try:
        spec = Spec.from_function(function, **options)
    except MelError as error:
        try:
            return Spec.from_function(function, channels=channels, **options)
        except MelError:
            raise error from None
    if spec.channels == channels or (spec.channels == 1 and spec.files.channels == "mean"):
        return spec
    return Spec.from_function(function, channels=channels, **options)
