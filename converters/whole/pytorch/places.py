"""Names the place in a module's code where a call to PyTorch is made, so that another run can stop there."""

import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import torch
from torch.utils import _pytree as pytree

from tflite_mel.importers.functions.refusals import Line, is_users_file, traced_frames


def name_of(function: Any) -> str:
    """Returns the plain name of a PyTorch function, method or property, such as `log` for `Tensor.log_`."""
    name = getattr(function, "__name__", "")
    return (function.__self__.__name__ if name == "__get__" else name).strip("_")


def tensors_in(value: Any) -> list[torch.Tensor]:
    """Returns the tensors in nested tuples, lists and dicts, in their order."""
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, torch.Tensor)]


@dataclass(frozen=True)
class Place:
    """A function's name, with the layers and the lines of the user's code that called it, innermost first."""

    name: str
    layers: tuple[int, ...]
    lines: tuple[Line, ...]

    @classmethod
    def of(cls, name: str, frames: Iterable[FrameType] | None = None) -> "Place":
        """Returns the place of the call that is being made, or of the one that these frames made."""
        frames = traced_frames() if frames is None else list(frames)
        layers = (frame.f_locals.get("self") for frame in frames if frame.f_code.co_name in ("forward", "_call_impl"))
        own = (frame for frame in frames if is_users_file(frame.f_code.co_filename))
        return cls(name, tuple(map(id, layers)), tuple(Line(f.f_code.co_filename, f.f_lineno) for f in own))

    @classmethod
    def that_raised(cls, error: BaseException) -> "Place":
        """Returns the place where an error arose."""
        return cls.of("", reversed([frame for frame, _ in traceback.walk_tb(error.__traceback__)]))

    @property
    def line(self) -> Line | None:
        """The innermost line of the user's code."""
        return self.lines[0] if self.lines else None

    def layer_in(self, module: torch.nn.Module) -> str:
        """Returns words for the innermost layer, such as "the layer 'head.0' (Conv2d)"."""
        named = {id(layer): (name, layer) for name, layer in module.named_modules()}
        name, layer = next((named[key] for key in self.layers if key in named), ("", module))
        return f"the layer '{name}' ({type(layer).__name__})" if name else f"{type(layer).__name__}.forward"
