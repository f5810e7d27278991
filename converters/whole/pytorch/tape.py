"""Runs a module on real audio, and records each call to PyTorch that depends on that audio."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from tflite_mel.backends.torch import FrontEnd
from tflite_mel.importers.functions.calling import UsersFunction

from .places import Place, name_of, tensors_in

#: The number of the value that is the audio.
AUDIO = 0
#: These give Python a tensor's values, so the tape cannot follow what comes of them.
_READERS = ("allclose", "array", "bool", "contains", "equal", "float", "index", "int", "item", "numpy", "tolist")
#: These use no more of a tensor than its shape and its type.
_FACTORIES = ("empty_like", "full_like", "ones_like", "rand_like", "randn_like", "zeros_like")


@dataclass(frozen=True)
class Value:
    """Stands for a tensor that depends on the audio, among a call's arguments."""

    number: int


@dataclass(frozen=True)
class Call:
    """One call to PyTorch. Our own FrontEnd layer counts as one, and so does a detour through NumPy."""

    function: Callable[..., Any] | None
    #: The arguments and the keywords, with a Value for each tensor that depends on the audio.
    operands: tuple[Any, Any]
    results: tuple[int, ...]
    place: Place
    #: How many calls were made from the same place before this one.
    turn: int = 0
    #: The constant operands that are parameters of the module, or were computed from them.
    weights: tuple[torch.Tensor, ...] = ()

    @property
    def tensors(self) -> list[Value | torch.Tensor]:
        """All its tensor operands, in the order of `tensors_in`."""
        return [leaf for leaf in pytree.tree_leaves(self.operands) if isinstance(leaf, Value | torch.Tensor)]

    @property
    def inputs(self) -> list[int]:
        """The values that it takes."""
        return [leaf.number for leaf in self.tensors if isinstance(leaf, Value)]


@dataclass
class Tape:
    """The record of one run."""

    calls: list[Call] = field(default_factory=list)
    #: Each value's tensor. Holding them also keeps their ids from being used again.
    values: list[torch.Tensor] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    #: Where Python read a value, each with the number of calls before that.
    readings: list[tuple[int, Place]] = field(default_factory=list)
    #: Where PyTorch drew random numbers.
    draws: list[Place] = field(default_factory=list)

    def sources(self, wanted: list[int], stop: int | None = None) -> set[int]:
        """Returns these values and all that they are computed from, but does not look behind the value `stop`."""
        found = set(wanted)
        for call in reversed(self.calls):
            if any(number in found and number != stop for number in call.results):
                found.update(call.inputs)
        return found


def record(function: UsersFunction, audio: np.ndarray) -> Tape:
    """Returns the tape of the module that `function` holds, on one clip."""
    module, clip = function.function, function.argument_for(audio)
    assert isinstance(module, torch.nn.Module)
    recorder = _Recorder(module, clip)
    with ExitStack() as stack:
        for layer in module.modules():
            if isinstance(layer, FrontEnd):
                stack.enter_context(layer.register_forward_pre_hook(recorder.enter_layer))
                stack.enter_context(layer.register_forward_hook(recorder.leave_layer, with_kwargs=True, prepend=True))
        with recorder:
            result = function.call(clip)
    recorder.tape.outputs = [recorder.numbers[id(x)] for x in tensors_in(result) if id(x) in recorder.numbers]
    return recorder.tape


class _Recorder(TorchFunctionMode):
    def __init__(self, module: torch.nn.Module, clip: torch.Tensor) -> None:
        super().__init__()
        self.tape = Tape(values=[clip])
        self.numbers = {id(clip): AUDIO}
        self._weights = {id(x): x for x in module.parameters()}
        self._constants = {id(x): x for x in module.buffers()}
        self._turns = Counter[Place]()
        self._is_paused = False
        #: The values that were handed to NumPy.
        self._in_numpy: list[Value] = []

    def enter_layer(self, *_: Any) -> None:
        self._is_paused = True

    def leave_layer(self, layer: FrontEnd, arguments: Any, keywords: Any, features: torch.Tensor) -> None:
        place = Place.of("FrontEnd")
        place = Place(place.name, (id(layer), *place.layers), place.lines)
        operands = self._operands((arguments, keywords))
        self.tape.calls.append(Call(layer, operands, self._new_values(features), place))
        self._is_paused = False

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if self._is_paused:
            return function(*arguments, **keywords)
        place, given = Place.of(name_of(function)), tensors_in((arguments, keywords))
        turn = self._turns[place]
        self._turns[place] += 1
        for tensor in given:
            if self._is_from_numpy(tensor):
                self._add_detour(tensor, place)
        # `constant.to(audio)` and `audio.new_zeros(...)` take only the audio's type.
        used = given[:1] if place.name in ("to", "type_as", "expand_as", "view_as") else given
        is_factory = place.name in _FACTORIES or place.name.startswith("new_")
        varies = not is_factory and any(id(tensor) in self.numbers for tensor in used)
        weights = tuple(tensor for tensor in given if id(tensor) in self._weights)
        operands = self._operands((arguments, keywords)) if varies else ((), {})

        state = torch.get_rng_state()
        result = function(*arguments, **keywords)
        if not torch.equal(state, torch.get_rng_state()):
            self.tape.draws.append(place)

        made = arguments[0] if place.name == "setitem" else result
        if varies and tensors_in(made):
            self.tape.calls.append(Call(function, operands, self._new_values(made), place, turn, weights))
        elif varies and place.name in _READERS:
            self.tape.readings.append((len(self.tape.calls), place))
            self._in_numpy += [Value(self.numbers[id(given[0])])] * isinstance(result, np.ndarray)
        elif (
            self._in_numpy and not given and any(isinstance(each, np.ndarray) for each in pytree.tree_leaves(arguments))
        ):
            self._add_detour(result, place)
        else:
            (self._weights if weights else self._constants).update({id(x): x for x in self._unnumbered(made)})
        return result

    def _unnumbered(self, value: Any) -> Iterator[torch.Tensor]:
        return (tensor for tensor in tensors_in(value) if id(tensor) not in self.numbers)

    def _is_from_numpy(self, tensor: torch.Tensor) -> bool:
        """Returns whether a tensor has come from nowhere after a value went to NumPy. `from_numpy` is not seen."""
        is_known = any(id(tensor) in known for known in (self.numbers, self._weights, self._constants))
        return bool(self._in_numpy) and not is_known and tensor.ndim > 0

    def _add_detour(self, tensor: torch.Tensor, place: Place) -> None:
        self.tape.calls.append(Call(None, (self._in_numpy, {}), self._new_values(tensor), place))
        self._in_numpy = []

    def _operands(self, operands: tuple[Any, Any]) -> tuple[Any, Any]:
        def recorded(tensor: torch.Tensor) -> Value | torch.Tensor:
            if id(tensor) in self.numbers:
                return Value(self.numbers[id(tensor)])
            # The module may write into a constant later on.
            return tensor if isinstance(tensor, torch.nn.Parameter) else tensor.clone()

        return pytree.tree_map_only(torch.Tensor, recorded, operands)

    def _new_values(self, result: Any) -> tuple[int, ...]:
        """Numbers a call's tensors. One that was changed in place gets a new number too."""
        first = len(self.tape.values)
        for tensor in tensors_in(result):
            self.numbers[id(tensor)] = len(self.tape.values)
            self.tape.values.append(tensor)
        return tuple(range(first, len(self.tape.values)))
