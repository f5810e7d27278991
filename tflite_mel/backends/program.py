"""A Spec as a list of steps, for frameworks that have an FFT and know each size when they run: PyTorch and JAX.

All work in NumPy is done when the list is made, so that a compiler which traces `run` meets only tensors and numbers.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tflite_mel.backends import full_scale
from tflite_mel.backends.forms import FORMS, constants_of
from tflite_mel.backends.inputs import as_batch
from tflite_mel.ir.micro_ops import microfrontends
from tflite_mel.ir.node import in_order
from tflite_mel.ir.ops import Op
from tflite_mel.ir.timing import check_length
from tflite_mel.lowering.array_ops import Tensor
from tflite_mel.lowering.weak_bass import with_precise_spectra
from tflite_mel.reference.driver import reference_features
from tflite_mel.spec import Spec


class _Step(NamedTuple):
    op: Op
    #: Places among the values: the constants, then the audio, and then the result of each step.
    arguments: tuple[int, ...]
    #: The places that no later step reads.
    spent: tuple[int, ...]


class Program:
    """`run` takes its constants as the framework's own tensors."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._least, self._rate = spec, spec.graph.timing.min_samples, spec.sample_rate
        self.checks_scale = full_scale.needs_check(spec)
        #: A compiler may reorder float arithmetic, which the microfrontend cannot bear. Call `run_on_host` for it.
        self.needs_host = bool(microfrontends(spec.graph.output.node))
        output = spec.graph.nodes[0] if self.needs_host else with_precise_spectra(spec.graph.output.node)
        waveform, *nodes = in_order(output)
        own = [constants_of(node.op) for node in nodes]
        self.constants = [np.array(each, np.float32, order="C") for group in own for each in group]
        places = {node: len(self.constants) + number for number, node in enumerate([waveform, *nodes])}
        last_reader = {source: node for node in nodes for source in node.inputs}
        self._steps, first = [], 0
        for node, group in zip(nodes, own, strict=True):
            arguments = (*(places[source] for source in node.inputs), *range(first, first := first + len(group)))
            spent = tuple(places[source] for source in node.inputs if last_reader[source] is node)
            self._steps.append(_Step(node.op, arguments, spent))

    def as_batch(self, audio: Tensor) -> Tensor:
        """[batch, samples], of audio that is long enough."""
        batch = as_batch(audio)
        check_length(batch.shape[1], self._least, self._rate)
        return batch

    def run(self, xp: Any, audio: Tensor, constants: Sequence[Tensor]) -> Tensor:
        """float32 [batch, samples] to features. `xp` is a `FrameworkOps`."""
        values = [*constants, audio]
        for op, arguments, spent in self._steps:
            values.append(FORMS[type(op)](xp, op, *[values[place] for place in arguments]))
            for place in spent:
                values[place] = None
        return values[-1]

    def run_on_host(self, audio: np.ndarray) -> np.ndarray:
        """The same by the reference, in NumPy."""
        return np.array([reference_features(clip, self._spec) for clip in np.asarray(audio)], np.float32)
