"""Unrolls GRU and LSTM layers straight into the .tflite, since litert-torch is slow over hundreds of cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ...tflite.assembly import Assembly
from ...tflite.builder import Tensor
from .tape import Call, Value


@dataclass(frozen=True)
class Recurrence:
    """One direction of one layer. It takes its input's share of the gates, as [steps, batch, gates]."""

    weights: np.ndarray
    biases: np.ndarray
    #: The first hidden state, and for an LSTM the first cell, each as [batch, units].
    states: tuple[np.ndarray, ...]
    steps: int
    is_reversed: bool
    operand_count = 1

    @property
    def result_shapes(self) -> list[tuple[int, ...]]:
        """The shape of all the hidden states, and for an LSTM that of the last cell."""
        return [(self.steps, *self.states[0].shape), *(cell.shape for cell in self.states[1:])]

    def written(self, xp: Assembly, drives: Tensor) -> list[Tensor]:
        """Writes a cell for each step, and returns tensors of the `result_shapes`."""
        states, results = list[Any](self.states), list[Tensor]()
        drives, batch = drives.reshape(1, self.steps, -1), len(self.states[0])
        order = slice(None, None, -1 if self.is_reversed else 1)
        for step in range(self.steps)[order]:
            # The first states are constants.
            own = (xp.matmul(states[0], self.weights.T) if results else states[0] @ self.weights.T) + self.biases
            cell = _lstm_cell if len(states) > 1 else _gru_cell
            states = cell(xp, drives[:, step : step + 1].reshape(batch, -1), own, states)
            results.append(states[0])
        return [xp.concat(results[order], 0).reshape(self.steps, batch, -1), *states[1:]]


def _lstm_cell(xp: Assembly, drive: Tensor, own: Tensor | np.ndarray, states: list[Any]) -> list[Tensor]:
    take, keep, new, show = xp.split(drive + own, 4)
    cell = xp.unary("logistic", keep) * states[1] + xp.unary("logistic", take) * xp.unary("tanh", new)
    return [xp.unary("logistic", show) * xp.unary("tanh", cell), cell]


def _gru_cell(xp: Assembly, drive: Tensor, own: Tensor | np.ndarray, states: list[Any]) -> list[Tensor]:
    drives, owns = xp.split(drive, 3), xp.split(own, 3) if isinstance(own, Tensor) else np.split(own, 3, -1)
    reset, keep = (xp.unary("logistic", drives[gate] + owns[gate]) for gate in range(2))
    new = xp.unary("tanh", drives[2] + reset * owns[2])
    return [new - keep * (new - states[0])]


def recurrences_of(call: Call, values: Sequence[torch.Tensor]) -> list[Recurrence]:
    """Returns a call's recurrences, layer by layer, if it is a plain GRU or LSTM that starts from a fixed state."""
    arguments, keywords = call.operands
    if call.place.name not in ("gru", "lstm") or keywords or len(call.inputs) != 1:
        return []
    x, first, parameters, has_biases, layers, _, _, is_bidirectional, batch_first = arguments
    count = layers * (1 + is_bidirectional) if isinstance(has_biases, bool) else 0
    if not isinstance(x, Value) or len(parameters) != count * (2 + 2 * has_biases):
        return []
    found = []
    for number in range(count):
        _, weights, *biases = (each.numpy(force=True) for each in _share(parameters, number, count))
        states = tuple(each[number].numpy(force=True) for each in (first if call.place.name == "lstm" else [first]))
        steps, is_reversed = values[x.number].shape[batch_first], bool(is_bidirectional and number % 2)
        found.append(Recurrence(weights, biases[1] if biases else np.zeros(len(weights)), states, steps, is_reversed))
    return found


def _share(parameters: Sequence[torch.Tensor], number: int, count: int) -> Sequence[torch.Tensor]:
    size = len(parameters) // count
    return parameters[number * size : (number + 1) * size]


def recurrent_layers(arguments: Sequence[Any], gap: Callable[[torch.Tensor], list[torch.Tensor]]) -> list[torch.Tensor]:
    """Returns what `torch.gru` or `torch.lstm` does for these arguments, where `gap` stands for each recurrence."""
    x, _, parameters, _, layers, _, _, is_bidirectional, batch_first = arguments
    x, directions, lasts = x.transpose(0, 1) if batch_first else x, 1 + is_bidirectional, []
    for layer in range(layers):
        results = []
        for direction in range(directions):
            weights, _, *biases = _share(parameters, layer * directions + direction, layers * directions)
            hidden, *cell = gap(torch.nn.functional.linear(x, weights, *biases[:1]))
            results.append(hidden)
            lasts.append([hidden[0 if direction else -1], *cell])
        x = torch.cat(results, -1)
    return [x.transpose(0, 1) if batch_first else x, *map(torch.stack, zip(*lasts, strict=True))]
