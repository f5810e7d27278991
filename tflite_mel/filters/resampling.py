"""Filters that resample as soxr's high quality does, which is what `librosa.load` uses.

soxr's low-pass filter is sharp, and so is long. Here it runs once, between the lower rate and a middle rate of one and
a half or two times that. A short filter bridges the gap to the higher rate, where a long one would need a copy for each
of some hundred phases. At the lower middle rate the bridge droops by up to 6 dB, and the sharp filter makes that good.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

#: The sharp filter's reach to each side, in periods of the lower rate. Past that, soxr's response is 130 dB down.
_SHARP_REACH = 96
#: The bridge's reach, in the same unit. It is as far down from the middle rate less half the lower rate.
_BRIDGE_REACH, _BRIDGE_KAISER = 4.5, 13.5
#: The most that the two filters reach together, with room for rounding to whole samples.
REACH = 103
_FEW_TAPS = 1024
#: This is ten times soxr's own rounding.
_NEGLIGIBLE = 2e-6

#: A filter's response to an impulse, at times that count periods of the lower rate.
Response = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Polyphase:
    """Makes `up` samples of each `down`. Output `n` is `taps[n % up]` times the input from `start(n)` on."""

    up: int
    down: int
    #: The shape is [up, length].
    taps: np.ndarray

    @property
    def length(self) -> int:
        """The number of inputs that make one output."""
        return self.taps.shape[1]

    def start(self, output: int) -> int:
        """Returns the first input of an output, which lies between the two middle ones."""
        return output * self.down // self.up - self.length // 2 + 1

    def inputs_for(self, outputs: range) -> range:
        """Returns all the inputs that these outputs are made from."""
        return range(self.start(outputs[0]), self.start(outputs[-1]) + self.length)

    def matrix(self, outputs: range) -> np.ndarray:
        """Returns the matrix from `inputs_for(outputs)` to the outputs."""
        inputs = self.inputs_for(outputs)
        matrix = np.zeros((len(inputs), len(outputs)))
        for column, n in zip(matrix.T, outputs, strict=True):
            column[self.start(n) - inputs.start :][: self.length] = self.taps[n % self.up]
        return matrix


@dataclass(frozen=True, eq=False)
class Resampler:
    """Takes audio from one rate to another, which must differ."""

    source: int
    target: int

    @functools.cached_property
    def filters(self) -> tuple[Polyphase, ...]:
        """The filters, in the order in which they run."""
        usual = self._through(2 * self._low)
        if len(usual) == 1 or self.source < self.target or self._low % 2:
            return usual
        # A lower middle rate takes fewer products, unless it falls into step with the source so seldom that the bridge
        # has very many phases.
        lower = self._through(3 * self._low // 2)
        return lower if lower[0].taps.size <= 2 * usual[0].taps.size + _FEW_TAPS else usual

    def spans(self, outputs: range) -> list[range]:
        """Returns the inputs of each filter that those outputs come from, and then the outputs."""
        spans = [outputs]
        for each in reversed(self.filters):
            spans.insert(0, each.inputs_for(spans[0]))
        return spans

    @property
    def least_lag(self) -> int:
        """The outputs that some inputs complete fall short by at least this many of those that they stand for."""
        cycle = 2 * self.target // math.gcd(self.source, self.target)
        needed = (self.spans(range(n, n + 1))[0].stop for n in range(cycle))
        return min(inputs * self.target // self.source - outputs for outputs, inputs in enumerate(needed, 1))

    @functools.cached_property
    def start_correction(self) -> tuple[np.ndarray, np.ndarray] | None:
        """A clip's first inputs are multiplied by these two thin matrices, and added to its first outputs.

        Between its own stages, soxr drops the ringing that comes before the clip. That moves a first frame by a dB.
        """
        import soxr

        inputs, outputs = (_SHARP_REACH * rate // self._low for rate in (self.source, self.target))
        spans = self.spans(range(outputs))
        ours = functools.reduce(np.matmul, map(Polyphase.matrix, self.filters, spans[1:]))[-spans[0].start :][:inputs]
        impulses = np.eye(2 * inputs, inputs)
        missing = soxr.resample(impulses, self.source, self.target, "HQ")[:outputs].T - ours
        return thin_factors(missing)

    @property
    def _low(self) -> int:
        return min(self.source, self.target)

    def _through(self, middle: int) -> tuple[Polyphase, ...]:
        """Returns the filters that go by way of this middle rate."""
        bridge = _BRIDGE_REACH, functools.partial(_bridge_response, cutoff=middle / self._low - 1)
        has_bridge = middle != max(self.source, self.target)
        sharp = _SHARP_REACH, functools.partial(self._soxr_response, bridge=bridge[1] if has_bridge else None)
        first, second = (bridge, sharp) if self.source > self.target else (sharp, bridge)
        filters = self._polyphase(self.source, middle, *first), self._polyphase(middle, self.target, *second)
        return tuple(each for each in filters if each.up != each.down)

    def _polyphase(self, source: int, target: int, reach: float, response: Response) -> Polyphase:
        """Samples a response at each phase."""
        common, period = math.gcd(source, target), source / self._low
        up, down, half = target // common, source // common, math.ceil(reach * period)
        phases = np.arange(up) * down % up / up
        return Polyphase(up, down, response((phases[:, None] - np.arange(1 - half, half + 1)) / period) / period)

    def _soxr_response(self, times: np.ndarray, bridge: Response | None) -> np.ndarray:
        """Measures soxr's response, whose shape differs a little with the rates, and divides the bridge's out of it."""
        import soxr

        source, target = self.source, self.target
        # An output sample lies exactly on this impulse.
        cycle = source // math.gcd(source, target)
        centre = cycle * math.ceil(4 * _SHARP_REACH * source / self._low / cycle)
        impulse = np.zeros(2 * centre)
        impulse[centre] = source / self._low
        response = soxr.resample(impulse, source, target, "HQ")
        if bridge:
            frequencies = np.minimum(np.fft.rfftfreq(len(response), self._low / target), 0.5)
            response = np.fft.irfft(np.fft.rfft(response) / _gains(bridge, frequencies), len(response))
        places = np.arange(len(response)) - centre * target // source
        return np.sinc(times[..., None] * target / self._low - places) @ response


def _bridge_response(times: np.ndarray, cutoff: float) -> np.ndarray:
    inside = np.maximum(1 - (times / _BRIDGE_REACH) ** 2, 0)
    window = np.i0(_BRIDGE_KAISER * np.sqrt(inside)) / np.i0(_BRIDGE_KAISER) * (inside > 0)
    return 2 * cutoff * np.sinc(2 * cutoff * times) * window


def _gains(bridge: Response, frequencies: np.ndarray) -> np.ndarray:
    """Returns the bridge's gain at each of the `frequencies`, which are shares of the lower rate."""
    times, spacing = np.linspace(-_BRIDGE_REACH, _BRIDGE_REACH, 128, retstep=True)
    return np.cos(2 * np.pi * np.outer(frequencies, times)) @ bridge(times) * spacing


def thin_factors(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Returns two thin matrices whose product corrects a clip's start, or None if the correction is negligible."""
    rows, columns = np.nonzero(abs(matrix) > _NEGLIGIBLE)
    if not len(rows):
        return None
    left, sizes, right = np.linalg.svd(matrix[: rows.max() + 1, : columns.max() + 1], full_matrices=False)
    rank = np.count_nonzero(sizes > _NEGLIGIBLE)
    return (left * sizes)[:, :rank], right[:rank]
