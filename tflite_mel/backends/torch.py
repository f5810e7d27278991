"""A Spec as a PyTorch module. Users import it from `tflite_mel.torch`."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from tflite_mel.backends import full_scale
from tflite_mel.backends.forms import FrameworkOps
from tflite_mel.backends.inputs import LayerSource, as_spec, wrong_type
from tflite_mel.backends.program import Program
from tflite_mel.importers.functions.traced import Holder
from tflite_mel.spec import Spec


class FrontEnd(torch.nn.Module):
    """Computes a Spec's features. It has no parameters, and gradients pass through it.

    It takes [batch, samples], [batch, samples, 1] or one clip's [samples]: floats at full scale 1, or int16 PCM.
    `spec` may also be a preset's name, a Spec file, or your own feature function with its `sample_rate`.

    >>> model = torch.nn.Sequential(FrontEnd("yamnet"), classifier)
    """

    def __init__(self, spec: LayerSource, *, sample_rate: int | None = None) -> None:
        super().__init__()
        self.spec = as_spec(spec, sample_rate)
        self._program = Program(self.spec)
        for number, values in enumerate(self._program.constants):
            # They follow from the Spec, so a checkpoint need not hold them, and cannot change them.
            self.register_buffer(f"constant_{number}", torch.from_numpy(values), persistent=False)

    def forward(self, audio: torch.Tensor) -> torch.Tensor:
        """Returns float32 features, as [batch, frames, bands] or in the layout that the Spec asks for."""
        audio = torch.as_tensor(audio)
        if not audio.is_floating_point() and audio.dtype != torch.int16:
            raise wrong_type(audio.dtype)
        x = self._program.as_batch(audio.float())
        if audio.dtype == torch.int16:
            x = x / full_scale.PCM_SCALE
        # The stand-in with which `Spec.from_function` traces this layer has no values.
        elif self._program.checks_scale and not isinstance(x, Holder) and x.numel():
            x = _at_full_scale(x)
        if self._program.needs_host:
            features = self._on_host(x)
        else:
            # In half precision, a power spectrum would overflow.
            with torch.autocast(x.device.type, enabled=False):
                features = self._program.run(_OPS, x, [constant.to(x.device) for constant in self._buffers.values()])
        return features[0] if audio.ndim == 1 else features

    @torch.compiler.disable
    def _on_host(self, x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._program.run_on_host(x.numpy(force=True))).to(x.device)

    def _apply(self, change: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> "FrontEnd":
        """`half()` and `to()` come here. The constants may move, but keep their type."""

        def moved(constant: torch.Tensor) -> torch.Tensor:
            changed = change(constant)
            return changed if changed.dtype == constant.dtype else constant.to(changed.device)

        return super()._apply(moved, recurse)

    def __getstate__(self) -> dict[str, Any]:
        # A graph holds functions, which cannot be sent to a DataLoader's workers.
        return {**super().__getstate__(), "spec": self.spec.to_dict(), "_program": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        spec = Spec(**state["spec"])
        super().__setstate__({**state, "spec": spec, "_program": Program(spec)})


def _at_full_scale(x: torch.Tensor) -> torch.Tensor:
    peak = torch.maximum(x.detach().max(), -x.detach().min())
    if not (torch.compiler.is_compiling() or torch.jit.is_tracing()):
        # A tensor has no value to read under vmap, or on the meta device.
        with contextlib.suppress(RuntimeError):
            full_scale.check_peak(peak.item())
            return x
    return x * full_scale.gain_in_compiled_code(peak, torch.where)


class _TorchOps(FrameworkOps):
    library = torch

    def transpose(self, x: torch.Tensor, *order: int) -> torch.Tensor:
        return x.permute(order)

    def pad_time(self, x: torch.Tensor, before: int, after: int, value: float = 0.0) -> torch.Tensor:
        if not before and not after:
            return x
        return torch.nn.functional.pad(x, [*[0, 0] * (x.ndim - 2), before, after], value=value)

    def frames(self, x: torch.Tensor, length: int, hop: int) -> torch.Tensor:
        return x.unfold(1, length, hop).movedim(-1, 2)

    def clip(self, x: torch.Tensor, low: float | None, high: float | None) -> torch.Tensor:
        return x if low is None and high is None else x.clamp(low, high)

    def largest(self, x: torch.Tensor, axis: int) -> torch.Tensor:
        return x.amax(axis, keepdim=True)

    def sort(self, x: torch.Tensor) -> torch.Tensor:
        return x.sort().values

    def gather(self, x: torch.Tensor, indices: torch.Tensor, axis: int) -> torch.Tensor:
        return x.take_along_dim(indices, axis)

    def matmul(self, x: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
        return x @ matrix

    def power_spectrum(self, frames: torch.Tensor, n_fft: int) -> torch.Tensor:
        real, imaginary = torch.view_as_real(torch.fft.rfft(frames, n_fft)).unbind(-1)
        # In place, since a batch's time goes more to fresh memory than to arithmetic.
        return (real * real).addcmul_(imaginary, imaginary)

    def as_indices(self, x: torch.Tensor) -> torch.Tensor:
        return x.long()


_OPS = _TorchOps()
