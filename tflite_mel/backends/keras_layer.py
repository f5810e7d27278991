"""A Spec as a Keras layer. Users import it from `tflite_mel.graph.layer`."""

from collections.abc import Callable
from typing import Any

import keras

from tflite_mel.backends.inputs import LayerSource, as_spec, output_shape
from tflite_mel.errors import MelError, suggest
from tflite_mel.ir.micro_ops import microfrontends
from tflite_mel.lowering.array_ops import Tensor
from tflite_mel.spec import Spec

Form = Callable[[Tensor], Tensor]


@keras.saving.register_keras_serializable(package="tflite_mel")
class FrontEnd(keras.layers.Layer):
    """Computes a Spec's features in TensorFlow, JAX or PyTorch. It has no weights, and gradients pass through it.

    It takes [batch, samples], [batch, samples, 1] or one clip's [samples]: floats at full scale 1, or int16 PCM.
    `spec` may also be a preset's name, a Spec file, or your own feature function with its `sample_rate`.

    >>> model = keras.Sequential([keras.Input([16000]), FrontEnd("yamnet"), classifier])
    """

    def __init__(self, spec: LayerSource, *, sample_rate: int | None = None, **options: Any) -> None:
        if (framework := keras.backend.backend()) not in _FORMS:
            raise MelError(f"FrontEnd has no form in Keras's {framework} backend. {suggest(framework, _FORMS)}")
        # Under mixed precision, a power spectrum would overflow.
        super().__init__(**{**options, "dtype": "float32", "autocast": False})
        self.spec = as_spec(spec, sample_rate)
        self._features = _FORMS[framework](self.spec)
        # XLA fuses products with sums, which changes the roundings that the microfrontend relies on.
        self.supports_jit = framework == "jax" or not microfrontends(self.spec.graph.output.node)

    def call(self, audio: Tensor) -> Tensor:
        return self._features(audio)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return output_shape(self.spec, input_shape)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "spec": self.spec.to_dict()}


def _in_tensorflow(spec: Spec) -> Form:
    from tflite_mel.backends.tensorflow import layer_features

    return lambda audio: layer_features(audio, spec)


def _in_jax(spec: Spec) -> Form:
    from tflite_mel.backends.jax import FrontEnd

    return FrontEnd(spec)


def _in_torch(spec: Spec) -> Form:
    from tflite_mel.backends.torch import FrontEnd

    # Kept out of the layer's attributes, the module adds nothing to a saved model, which then opens in any backend.
    module = FrontEnd(spec)

    def features(audio: Tensor) -> Tensor:
        # Keras works out shapes on the meta device, from which constants cannot come back.
        if not audio.is_meta and any(constant.device != audio.device for constant in module.buffers()):
            module.to(audio.device)
        return module(audio)

    return features


_FORMS = {"tensorflow": _in_tensorflow, "jax": _in_jax, "torch": _in_torch}
