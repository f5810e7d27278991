"""What a lowering is asked to write, and what it gives back."""

from dataclasses import dataclass, field, replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.ir.graph import Graph
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.ir.node import Node
from tflite_mel.ir.streaming import StreamingGraph
from tflite_mel.ir.timing import StreamLayout
from tflite_mel.runtime.model import Options
from tflite_mel.spec import Spec

from .builder import Tensor
from .resampling import StreamResampler


@dataclass(frozen=True)
class Program:
    """A graph for whole clips, or one call of its stream."""

    spec: Spec
    options: Options
    stream: StreamingGraph | None
    #: What comes before a stream whose input has another rate.
    resampler: StreamResampler | None = None

    @property
    def input_format(self) -> InputFormat:
        """Of the first input."""
        return self.options.input_format(self.spec.sample_rate)

    @property
    def stream_layout(self) -> StreamLayout | None:
        """What its caller must know, if it streams."""
        if self.stream and self.resampler:
            return replace(self.stream.layout, resampler_index=self.stream.state_size)
        return self.stream.layout if self.stream else None

    @property
    def graph(self) -> Graph:
        """Of the whole clip."""
        return self.spec.graph

    @property
    def features(self) -> Node:
        """The first output."""
        return self.stream.features if self.stream else self.graph.output.node

    @property
    def next_state(self) -> list[Node]:
        """The parts of the second output."""
        return self.stream.next_state if self.stream else []

    @property
    def samples(self) -> int:
        """The input's length. A model of any length is stored with one that is valid, so that it allocates."""
        audio = self.input_format
        usual = self.graph.output.node.grid.fixed_samples or max(self.graph.sample_rate, self.graph.timing.min_samples)
        return self.options.stream or self.options.samples or -(-usual * audio.down // audio.up)

    def stage_results(self) -> list[tuple[Node | None, int]]:
        """Each stage's result, and the steps by which it lags in a stream."""
        nodes = [signal.node for signal in self.graph.signals[1:]]
        if not self.stream:
            return [(node, 0) for node in nodes]
        return [
            (chunk.signal.node, chunk.delay) if chunk else (None, 0) for chunk in map(self.stream.chunks.get, nodes)
        ]


@dataclass(frozen=True)
class Probe:
    """Where a model holds a stage's result: it is `product(tensors) * factor + shift`."""

    tensors: list[Tensor]
    factor: np.ndarray | float = 1.0
    shift: np.ndarray | float = 0.0
    #: For a spectrum in the DFT's own order, the bin in each column.
    bins: np.ndarray | None = None


@dataclass(frozen=True)
class Lowered:
    """A graph of builtin ops."""

    model: schema.ModelT
    #: For each stage. A stage that a later one took in has none.
    probes: list[Probe | None] = field(default_factory=list)
    #: From a Tensor's index to that in the model.
    indices: dict[int, int] = field(default_factory=dict)
