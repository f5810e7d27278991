"""Chooses the tensor at which a module's front end ends, and proves the Spec that gives it."""

import itertools
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from tflite_mel.backends.torch import FrontEnd
from tflite_mel.errors import MelError
from tflite_mel.importers.functions.calling import UsersFunction
from tflite_mel.importers.functions.refusals import Refusal, at
from tflite_mel.spec import Spec

from .places import Place, name_of, tensors_in
from .tape import AUDIO, Call, Tape, Value

#: A call that gives weights to one of these is a layer. With other calls, weights only scale and shift.
MATRIX_PRODUCTS = ("addmm", "bmm", "einsum", "linear", "matmul", "mm", "rmatmul", "tensordot")
_LAYERS = (*MATRIX_PRODUCTS, "bilinear", "conv", "gru", "lstm", "multi_head_attention", "rnn")
_LOGS = ("log", "log10", "log1p", "log2")
_RESHAPES = ("clone", "contiguous", "detach", "flatten", "float", "reshape", "squeeze", "to", "unsqueeze", "view")
#: A fixed convolution of one channel is taken for a DFT if it has so many taps.
_FEWEST_DFT_TAPS = 64


@dataclass(frozen=True)
class Cut:
    """A value of the tape through which all of the audio's effect on the outputs passes."""

    value: int
    shape: tuple[int, ...]
    #: The place on the tape of the first call that takes the value.
    position: int
    call: Call


def layers_of(tape: Tape) -> list[Call]:
    """Returns the learned layers that the outputs depend on, apart from any that belong to the front end."""
    used = tape.sources(tape.outputs)
    calls = [call for call in tape.calls if used.intersection(call.results)]
    spectrum = next((place for place, call in enumerate(calls) if _is_spectrum(call)), -1)
    layers = [(place, call) for place, call in enumerate(calls) if place > spectrum and _is_layer(call)]
    # Weights between the spectrum and its logarithm are a filterbank.
    log = next((place for place, call in enumerate(calls) if place > spectrum >= 0 and call.place.name in _LOGS), -1)
    return [call for place, call in layers if place > log] or [call for _, call in layers]


def _is_layer(call: Call) -> bool:
    return bool(call.weights) and call.place.name.startswith(_LAYERS) and not _is_spectrum(call)


def _is_spectrum(call: Call) -> bool:
    """Returns whether a call may turn samples into frames."""
    if call.place.name == "conv1d" and isinstance(kernel := call.tensors[1], torch.Tensor):
        is_frozen = not call.weights or (isinstance(kernel, torch.nn.Parameter) and not kernel.requires_grad)
        return is_frozen and kernel.shape[1] == 1 and kernel.shape[2] >= _FEWEST_DFT_TAPS
    return call.function is None or call.place.name.startswith(("FrontEnd", "as_strided", "fft_", "stft", "unfold"))


def front_end_of(function: UsersFunction, tape: Tape, samples: int | None) -> tuple[Cut, Spec]:
    """Returns the last cut before the first layer that a Spec can reach, and that Spec.

    So a normalisation goes to the front end wherever it can, and stays in float when the network is quantized.
    """
    layer = layers_of(tape)[0]
    name, before = layer.place.layer_in(function.function), tape.sources(layer.inputs)
    spectra = [call.results[0] for call in tape.calls if _is_spectrum(call) and before.intersection(call.results)]
    if not spectra:
        cause = f"The module has no front end inside: no spectrogram comes before {name}."
        raise MelError(at(layer.place.line, cause, "A network on raw samples needs none. Use litert-torch alone."))
    cuts = [
        _cut_at(tape, value)
        for value in sorted(before, reverse=True)
        if value >= spectra[0] and tape.values[value].is_floating_point()
        if AUDIO not in tape.sources(tape.outputs, stop=value)
    ]
    if not cuts:
        # If the layer's own input cannot be traced either, that is the more telling error.
        _proved(function, _cut_at(tape, layer.inputs[0]), samples)
        cause = f"A front end gives one array, but the network that starts at {name} takes several, or the audio too."
        fix = "Join the features into one tensor before the first layer, as with torch.cat, and slice that tensor."
        raise MelError(at(layer.place.line, cause, fix))
    for cut in cuts:
        if spec := _spec_of_our_layer(tape, cut):
            if spec.sample_rate != function.sample_rate:
                raise MelError(f"The module's FrontEnd takes audio at {spec.sample_rate} Hz. Give that --sample-rate.")
            return cut, spec
    for cut in cuts[:-1]:
        with suppress(MelError):
            return cut, _proved(function, cut, samples)
    return cuts[-1], _proved(function, cuts[-1], samples)


def _cut_at(tape: Tape, value: int) -> Cut:
    position = next(place for place, call in enumerate(tape.calls) if value in call.inputs)
    return Cut(value, tuple(tape.values[value].shape), position, tape.calls[position])


def _proved(function: UsersFunction, cut: Cut, samples: int | None) -> Spec:
    """Returns the Spec of all that comes before a cut, or raises the tracer's error with the name of the layer."""
    front = Front(function, cut)
    try:
        return Spec.from_function(front.features, sample_rate=function.sample_rate, samples=samples)
    except MelError as error:
        place, word = (front.refused_at, "in") if front.refused_at else (cut.call.place, "before")
        raise MelError(
            f"The front end cannot be converted {word} {place.layer_in(function.function)}.\n{error}"
        ) from None


def _spec_of_our_layer(tape: Tape, cut: Cut) -> Spec | None:
    """Returns the Spec of a FrontEnd layer that gives the cut's value from the audio as it is. It needs no proof."""
    before = tape.sources([cut.value])
    *earlier, last = (call for call in tape.calls if before.intersection(call.results))
    is_the_audio = all(
        call.place.name in (*_RESHAPES, "getitem")
        and torch.equal(tape.values[call.results[0]].ravel(), tape.values[AUDIO].ravel())
        for call in earlier
    )
    return last.function.spec if isinstance(last.function, FrontEnd) and is_the_audio else None


class _Reached(BaseException):
    """Carries the features out of the module. It is no Exception, so that the module's own `try` lets it through."""


class Front(TorchFunctionMode):
    """The part of a module before a cut. It runs the user's own code, so the tracer sees all that it would alone."""

    def __init__(self, function: UsersFunction, cut: Cut) -> None:
        super().__init__()
        self._function, self._cut, self._turn = function, cut, 0
        #: Where the tracer last refused a call.
        self.refused_at: Place | None = None

    def features(self, audio: torch.Tensor) -> torch.Tensor:
        """Returns the cut's tensor for one clip's [samples]."""
        if not isinstance(audio, torch.Tensor):
            raise TypeError("it takes a tensor")
        self._turn = 0
        try:
            with self:
                self._function.call(self._function.shaped(audio))
        except _Reached as reached:
            [features] = reached.args
            # A Spec's features have no batch axis, and only few axes of size 1.
            leading = len(list(itertools.takewhile(lambda size: size == 1, self._cut.shape[:-1])))
            return features[(0,) * leading]
        except Refusal as refusal:
            self.refused_at = Place.that_raised(refusal)
            raise
        raise ValueError("it takes another way through its layers")

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        call = self._cut.call
        if name_of(function) == call.place.name and Place.of(call.place.name) == call.place:
            if self._turn == call.turn:
                position = [isinstance(x, Value) and x.number == self._cut.value for x in call.tensors].index(True)
                raise _Reached(tensors_in((arguments, keywords or {}))[position])
            self._turn += 1
        return function(*arguments, **keywords or {})
