"""A Spec as a Keras layer. Importing this module is all that loading a saved model needs."""

from typing import Any

import keras
import tensorflow as tf

from tflite_mel import presets
from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike
from tflite_mel.graph import ops, portable
from tflite_mel.spec import Spec, geometry
from tflite_mel.spec.stages import Fourier


@keras.saving.register_keras_serializable(package="tflite_mel")
class FrontEnd(keras.layers.Layer):
    """Computes a Spec's features with the ops that ship. It has no weights, and gradients pass through it.

    It takes [batch, samples], [batch, samples, 1] or one clip's [samples]: floats at full scale 1, or int16 PCM.

    >>> model = keras.Sequential([keras.Input([16000]), FrontEnd("yamnet"), classifier])
    """

    def __init__(self, spec: Spec | PathLike | dict[str, Any], **options: Any) -> None:
        if keras.backend.backend() != "tensorflow":
            raise MelError("FrontEnd needs Keras's TensorFlow backend. Set KERAS_BACKEND=tensorflow.")
        # Under mixed precision, a power spectrum would overflow.
        super().__init__(**{**options, "dtype": "float32", "autocast": False})
        self.spec = Spec(**spec) if isinstance(spec, dict) else presets.resolve(spec)

    def call(self, audio: tf.Tensor) -> tf.Tensor:
        shape = self.compute_output_shape(tuple(audio.shape))
        if not audio.dtype.is_floating and audio.dtype != tf.int16:
            raise MelError(f"FrontEnd takes floats at full scale 1 or int16 PCM, not {audio.dtype.name}.")
        x = ops.affine(tf.cast(audio, tf.float32), 1 / 32768 if audio.dtype == tf.int16 else 1)
        x = x[None] if x.shape.rank == 1 else x[:, :, 0] if x.shape.rank == 3 else x
        # TensorFlow has no gradient of a grouped convolution on the CPU.
        features = portable.features(x, _with_finite_slope(self.spec), compact=True)
        if audio.shape.rank == 1:
            features, sizes = features[0], shape
        else:
            sizes = (ops.size(x, 0), *shape[1:])
        return tf.reshape(features, [-1 if size is None else size for size in sizes])

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        if not input_shape or tuple(input_shape[2:]) not in ((), (1,)):
            raise MelError(f"FrontEnd takes mono audio, [batch, samples], not {list(input_shape)}.")
        *batch, samples = input_shape[:2]
        timing = geometry.timing(self.spec)
        if samples is not None:
            timing.check_length(samples)
            return (*batch, *self.spec.shape(samples))
        short, long = (self.spec.shape(timing.min_samples + extra) for extra in (0, timing.steps.hop))
        return (*batch, *(a if a == b else None for a, b in zip(short, long, strict=True)))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "spec": self.spec.to_dict()}


def _with_finite_slope(spec: Spec) -> Spec:
    """The slope of a magnitude at zero would make gradients NaN on silence."""
    if isinstance(spec.spectrum, Fourier) and spec.spectrum.power == 1 and not spec.spectrum.offset:
        return spec.replace({"spectrum.offset": 1e-30})
    return spec
