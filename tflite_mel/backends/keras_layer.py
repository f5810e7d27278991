"""A Spec as a Keras layer. Users import it from `tflite_mel.graph.layer`."""

from typing import Any

import keras
import tensorflow as tf

from tflite_mel import presets
from tflite_mel.backends import tensorflow as back_end
from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike
from tflite_mel.ir.micro_ops import microfrontends
from tflite_mel.spec import Spec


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
        # XLA fuses products with sums, which changes the roundings that the microfrontend relies on.
        self.supports_jit = not microfrontends(self.spec.graph.output.node)

    def call(self, audio: tf.Tensor) -> tf.Tensor:
        shape = self.compute_output_shape(tuple(audio.shape))
        if not audio.dtype.is_floating and audio.dtype != tf.int16:
            raise MelError(f"FrontEnd takes floats at full scale 1 or int16 PCM, not {audio.dtype.name}.")
        x = tf.cast(audio, tf.float32) / 32768 if audio.dtype == tf.int16 else tf.cast(audio, tf.float32)
        x = x[None] if x.shape.rank == 1 else x[:, :, 0] if x.shape.rank == 3 else x
        features = back_end.features(x, self.spec.graph)
        if audio.shape.rank == 1:
            features, sizes = features[0], shape
        else:
            sizes = (back_end.size(x, 0), *shape[1:])
        return tf.reshape(features, [-1 if size is None else size for size in sizes])

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        if not input_shape or tuple(input_shape[2:]) not in ((), (1,)):
            raise MelError(f"FrontEnd takes mono audio, [batch, samples], not {list(input_shape)}.")
        *batch, samples = input_shape[:2]
        if samples is None:
            return (*batch, *self.spec.graph.shape_of_any_length())
        self.spec.graph.timing.check_length(samples)
        return (*batch, *self.spec.shape(samples))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "spec": self.spec.to_dict()}
