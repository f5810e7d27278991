"""Chooses the tensor at which a module's front end ends, and proves the Spec that gives it."""

import itertools
from collections.abc import Iterator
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
    module, layer = function.function, layers_of(tape)[0]
    cuts, error = list(_cuts(tape, layer)), None
    for cut in cuts:
        if spec := _spec_of_our_layer(tape, cut):
            if spec.sample_rate != function.sample_rate:
                raise MelError(f"The module's FrontEnd takes audio at {spec.sample_rate} Hz. Give that --sample-rate.")
            return cut, spec
    for cut in reversed(cuts):
        front = Front(function, cut)
        try:
            return cut, Spec.from_function(front.features, sample_rate=function.sample_rate, samples=samples)
        except MelError as refusal:
            error = f"{refusal}\nThat is in {front.refused_at.layer_in(module)}." if front.refused_at else str(refusal)
    name = layer.place.layer_in(module)
    if not _spectra_before(tape, layer):
        cause = f"The module has no front end inside: no spectrogram comes before {name}."
        fix = "A network on raw samples needs none, so export it with litert-torch alone."
        raise MelError(at(layer.place.line, cause, fix))
    cause = f"A front end gives one array, but the network that starts at {name} takes several, or the audio as well."
    fix = "Join the features into one tensor before the first layer, as with torch.cat, and slice that tensor."
    raise MelError(error or at(layer.place.line, cause, fix))


def _spectra_before(tape: Tape, layer: Call) -> list[int]:
    before = tape.sources(layer.inputs)
    return [call.results[0] for call in tape.calls if _is_spectrum(call) and before.intersection(call.results)]


def _cuts(tape: Tape, layer: Call) -> Iterator[Cut]:
    """Yields the cuts between the spectrum and this layer, in the order of the tape."""
    spectra = _spectra_before(tape, layer)
    for value in sorted(tape.sources(layer.inputs)):
        tensor = tape.values[value]
        is_features = spectra and value >= spectra[0] and tensor.is_floating_point()
        if is_features and AUDIO not in tape.sources(tape.outputs, stop=value):
            position = next(place for place, call in enumerate(tape.calls) if value in call.inputs)
            yield Cut(value, tuple(tensor.shape), position, tape.calls[position])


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
