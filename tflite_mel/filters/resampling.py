"""Filters that resample as soxr's high quality does, which is what `librosa.load` uses.

soxr's low-pass filter is sharp, and so is long. Here it runs once, between the lower rate and twice that. A short
filter bridges the gap to the higher rate, where a long one would need a copy for each of some hundred phases.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

#: To each side, in periods of the lower rate. Past that, soxr's response is more than 130 dB down.
_SHARP_REACH = 96
#: Likewise. It is flat to half the lower rate, and as far down from one and a half times that rate.
_BRIDGE_REACH, _BRIDGE_KAISER = 4.5, 13.5
#: Of the two together, with room for rounding to whole samples.
REACH = 103
#: Ten times soxr's own rounding.
_NEGLIGIBLE = 2e-6


@dataclass(frozen=True, eq=False)
class Polyphase:
    """Makes `up` samples of each `down`. Output `n` is `taps[n % up]` times the input from `start(n)` on."""

    up: int
    down: int
    #: [up, length]
    taps: np.ndarray

    @property
    def length(self) -> int:
        """The inputs that make one output."""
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
        middle = 2 * self._low
        if self.source > self.target:
            sharp = self._polyphase(middle, self.target, _SHARP_REACH, self._soxr_response)
            filters = self._polyphase(self.source, middle, _BRIDGE_REACH, _bridge_response), sharp
        else:
            sharp = self._polyphase(self.source, middle, _SHARP_REACH, self._soxr_response)
            filters = sharp, self._polyphase(middle, self.target, _BRIDGE_REACH, _bridge_response)
        return tuple(each for each in filters if each.up != each.down)

    def spans(self, outputs: range) -> list[range]:
        """Returns the inputs of each filter that those outputs come from, and then the outputs."""
        spans = [outputs]
        for each in reversed(self.filters):
            spans.insert(0, each.inputs_for(spans[0]))
        return spans

    @functools.cached_property
    def start_correction(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Two thin matrices. A clip's first inputs, times both, are added to its first outputs.

        Between its own stages, soxr drops the ringing that comes before the clip. That moves a first frame by a dB.
        """
        import soxr

        inputs, outputs = (_SHARP_REACH * rate // self._low for rate in (self.source, self.target))
        spans = self.spans(range(outputs))
        ours = functools.reduce(np.matmul, map(Polyphase.matrix, self.filters, spans[1:]))[-spans[0].start :][:inputs]
        impulses = np.eye(2 * inputs, inputs)
        missing = soxr.resample(impulses, self.source, self.target, "HQ")[:outputs].T - ours
        rows, columns = np.nonzero(abs(missing) > _NEGLIGIBLE)
        if not len(rows):
            return None
        left, sizes, right = np.linalg.svd(missing[: rows.max() + 1, : columns.max() + 1], full_matrices=False)
        rank = np.count_nonzero(sizes > _NEGLIGIBLE)
        return (left * sizes)[:, :rank], right[:rank]

    @property
    def _low(self) -> int:
        return min(self.source, self.target)

    def _polyphase(
        self, source: int, target: int, reach: float, response: Callable[[np.ndarray], np.ndarray]
    ) -> Polyphase:
        """Samples a response, which takes times in periods of the lower rate, at each phase."""
        common, period = math.gcd(source, target), source / self._low
        up, down, half = target // common, source // common, math.ceil(reach * period)
        phases = np.arange(up) * down % up / up
        return Polyphase(up, down, response((phases[:, None] - np.arange(1 - half, half + 1)) / period) / period)

    def _soxr_response(self, times: np.ndarray) -> np.ndarray:
        """Measures soxr's response, since its shape differs a little with the rates."""
        import soxr

        source, target = self.source, self.target
        # An output sample lies exactly on this impulse.
        cycle = source // math.gcd(source, target)
        centre = cycle * math.ceil(4 * _SHARP_REACH * source / self._low / cycle)
        impulse = np.zeros(2 * centre)
        impulse[centre] = source / self._low
        response = soxr.resample(impulse, source, target, "HQ")
        places = np.arange(len(response)) - centre * target // source
        return np.sinc(times[..., None] * target / self._low - places) @ response


def _bridge_response(times: np.ndarray) -> np.ndarray:
    inside = np.maximum(1 - (times / _BRIDGE_REACH) ** 2, 0)
    return 2 * np.sinc(2 * times) * np.i0(_BRIDGE_KAISER * np.sqrt(inside)) / np.i0(_BRIDGE_KAISER) * (inside > 0)
