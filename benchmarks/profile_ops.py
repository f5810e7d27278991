"""Where a model's time goes, op by op: python -m benchmarks.profile_ops MODEL.tflite

XNNPACK runs the graph as one piece, so each op's time is what it adds to the ops before it.
"""

import statistics
import sys
from collections.abc import Callable

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from benchmarks.tables import print_table
from tflite_mel.converters.tflite import serializer
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.timer import race


def first_ops(model: Model, count: int) -> Callable[[], None]:
    cut = serializer.unpack(model.content)
    graph = cut.subgraphs[0]
    graph.operators, cut.signatureDefs = graph.operators[:count], None
    consumed = {index for op in graph.operators for index in op.inputs}
    graph.outputs = [index for op in graph.operators for index in op.outputs if index not in consumed]
    interpreter = Interpreter(model_content=serializer.serialize(cut), num_threads=1)
    interpreter.allocate_tensors()
    for index, info in zip(graph.inputs, model.inputs, strict=True):
        interpreter.set_tensor(index, info.quantize(np.random.default_rng(0).random(info.shape, np.float32) - 0.5))
    return interpreter.invoke


def main() -> None:
    model = Model.load(sys.argv[1])
    # A reshape is free inside the graph, but a copy at its end.
    ops = {count: op for count, op in enumerate(model.operators, 1) if op.name != "RESHAPE"}
    totals = [1e6 * statistics.median(times) for times in race({n: first_ops(model, n) for n in ops}, 21).values()]
    rows = zip(ops.values(), np.diff(totals, prepend=0), totals, strict=True)
    cells = ([op.name, list(op.tensors[-1].shape), f"{own:.1f}", f"{total:.1f}"] for op, own, total in rows)
    print_table(sys.argv[1], ["op", "output", "µs", "so far"], cells)


if __name__ == "__main__":
    main()
