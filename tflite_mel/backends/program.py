"""A Spec as a list of instructions, for PyTorch and JAX.

All work in NumPy is done when the list is made, so that a compiler which traces `run` meets only tensors and numbers.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tflite_mel import passes
from tflite_mel.backends import full_scale
from tflite_mel.backends.forms import LOWERINGS
from tflite_mel.backends.inputs import as_batch
from tflite_mel.ir import ops
from tflite_mel.ir.micro_ops import microfrontends
from tflite_mel.ir.timing import check_length, check_not_too_long
from tflite_mel.lowering.array_ops import Tensor
from tflite_mel.reference.driver import reference_features
from tflite_mel.spec import Spec

_BACK_END = passes.BackEnd("PyTorch or JAX", {ops.Input, *LOWERINGS})


class _Instruction(NamedTuple):
    write: Callable[..., Tensor]
    op: ops.Op
    #: Its inputs' places among the results, of which the first is the audio.
    inputs: tuple[int, ...]
    #: Its constants' places among the program's. None stands for a constant that it does not need.
    constants: tuple[int | None, ...]
    #: The results that no later instruction reads.
    spent: tuple[int, ...]


class Program:
    """The instructions for a Spec. `run` takes `constants` as the framework's own tensors."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._least, self._rate = spec, spec.graph.timing.min_samples, spec.sample_rate
        self._channels, self._most = spec.channels, spec.graph.timing.max_samples
        self.checks_scale = full_scale.needs_check(spec)
        #: A compiler may reorder float arithmetic, which the microfrontend cannot bear. Call `run_on_host` for it.
        self.needs_host = bool(microfrontends(spec.graph.output.node))
        self.constants: list[np.ndarray] = []
        self._instructions: list[_Instruction] = []
        if self.needs_host:
            return
        nodes = passes.decomposed(passes.with_precise_bass(passes.folded(spec.graph)), _BACK_END).nodes
        last_reader = {source: node for node in nodes for source in node.inputs}
        for node in nodes[1:]:
            lowering, inputs = LOWERINGS[type(node.op)], tuple(map(nodes.index, node.inputs))
            constants = tuple(None if each is None else self._add(each) for each in lowering.constants(node.op))
            spent = tuple(place for place in inputs if last_reader[nodes[place]] is node)
            self._instructions.append(_Instruction(lowering.write, node.op, inputs, constants, spent))

    def _add(self, constant: ops.Constant) -> int:
        self.constants.append(np.array(constant, np.float32, order="C"))
        return len(self.constants) - 1

    def as_batch(self, audio: Tensor) -> Tensor:
        """Returns the audio as [batch, samples]. It raises a MelError if the audio is too short or too long."""
        batch = as_batch(audio, self._channels)
        check_length(batch.shape[1], self._least, self._rate)
        check_not_too_long(batch.shape[1], self._most, self._rate)
        return batch

    def run(self, xp: Any, audio: Tensor, constants: Sequence[Tensor]) -> Tensor:
        """Returns the features of float32 [batch, samples]. `xp` is a `FrameworkOps`."""
        results = [audio]
        for write, op, inputs, places, spent in self._instructions:
            own = [None if place is None else constants[place] for place in places]
            results.append(write(xp, op, *[results[place] for place in inputs], *own))
            for place in spent:
                results[place] = None
        return results[-1]

    def run_on_host(self, audio: np.ndarray) -> np.ndarray:
        """Returns the same features as `run`, from the reference in NumPy."""
        return np.array([reference_features(clip, self._spec) for clip in np.asarray(audio)], np.float32)
