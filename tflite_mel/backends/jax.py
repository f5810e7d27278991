"""A Spec as a JAX function. Users import it from `tflite_mel.jax`."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from tflite_mel.backends import full_scale
from tflite_mel.backends.forms import FrameworkOps
from tflite_mel.backends.inputs import LayerSource, as_spec, wrong_type
from tflite_mel.backends.program import Program
from tflite_mel.ir.framing import Framing
from tflite_mel.lowering import slicing


class FrontEnd:
    """Computes a Spec's features. It is a pure function, so it works under `jit`, `vmap` and `grad`.

    It takes [batch, samples], [batch, samples, 1] or one clip's [samples]: floats at full scale 1, or int16 PCM.
    `spec` may also be a preset's name, a Spec file, or your own feature function with its `sample_rate`.

    >>> features = jax.jit(FrontEnd("yamnet"))(audio)
    """

    def __init__(self, spec: LayerSource, *, sample_rate: int | None = None) -> None:
        self.spec = as_spec(spec, sample_rate)
        self._program = Program(self.spec)

    def __call__(self, audio: ArrayLike) -> jax.Array:
        """Returns float32 features, as [batch, frames, bands] or in the layout that the Spec asks for."""
        audio, program = jnp.asarray(audio), self._program
        if not jnp.issubdtype(audio.dtype, jnp.floating) and audio.dtype != jnp.int16:
            raise wrong_type(audio.dtype)
        x = program.as_batch(audio.astype(jnp.float32))
        if audio.dtype == jnp.int16:
            x = x / full_scale.PCM_SCALE
        elif program.checks_scale:
            x = _at_full_scale(x)
        if program.needs_host:
            result = jax.ShapeDtypeStruct((x.shape[0], *self.spec.shape(x.shape[1])), jnp.float32)
            features = jax.pure_callback(
                program.run_on_host, result, jax.lax.stop_gradient(x), vmap_method="sequential"
            )
        else:
            features = program.run(_JaxOps(), x, program.constants)
        return features[0] if audio.ndim == 1 else features

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        # A graph holds functions, which cannot be sent to another process.
        return type(self), (self.spec.to_dict(),)


def _at_full_scale(x: jax.Array) -> jax.Array:
    peak = abs(jax.lax.stop_gradient(x)).max(initial=0)
    if isinstance(peak, jax.core.Tracer):
        return x * full_scale.gain_in_compiled_code(peak, jnp.where)
    full_scale.check_peak(float(peak))
    return x


class _JaxOps(FrameworkOps):
    library = jnp

    def transpose(self, x: jax.Array, *order: int) -> jax.Array:
        return x.transpose(order)

    def pad_time(self, x: jax.Array, before: int, after: int, value: float = 0.0) -> jax.Array:
        return jnp.pad(x, [(0, 0), (before, after), *[(0, 0)] * (x.ndim - 2)], constant_values=value)

    def frames(self, x: jax.Array, length: int, hop: int) -> jax.Array:
        return slicing.split_steps(self, x, Framing(length, hop))  # type: ignore[arg-type]

    def clip(self, x: jax.Array, low: float | None, high: float | None) -> jax.Array:
        # jnp.clip multiplies the gradient by zero, which makes NaN of one that overflowed at a log's floor.
        x = x if low is None else jnp.where(x < low, low, x)
        return x if high is None else jnp.where(x > high, high, x)

    def largest(self, x: jax.Array, axis: int) -> jax.Array:
        # The gradient of jnp.max seeks values that equal it. XLA may work them out anew, find none, and give NaN.
        return jnp.take_along_axis(x, x.argmax(axis, keepdims=True), axis)

    def sort(self, x: jax.Array) -> jax.Array:
        return jnp.sort(x)

    def gather(self, x: jax.Array, indices: jax.Array, axis: int) -> jax.Array:
        return jnp.take_along_axis(x, indices, axis)

    def matmul(self, x: jax.Array, matrix: jax.Array) -> jax.Array:
        # By default, a GPU or a TPU shortens the factors.
        return jnp.matmul(x, matrix, precision="highest")

    def power_spectrum(self, frames: jax.Array, n_fft: int) -> jax.Array:
        spectrum = jnp.fft.rfft(frames, n_fft)
        return spectrum.real**2 + spectrum.imag**2

    def as_indices(self, x: jax.Array) -> jax.Array:
        return x.astype(jnp.int32)
