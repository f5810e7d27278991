"""Other people's models before and after `replace`, and with --large, its memory on a model of 1 GB. It needs Linux.

python -m benchmarks.replacing MODEL.tflite:RATE... [--large]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from benchmarks.tables import print_table
from tflite_mel import signals
from tflite_mel.converters import replace
from tflite_mel.converters.foreign.audio_input import AudioInput
from tflite_mel.converters.foreign.model import ForeignModel
from tflite_mel.converters.foreign.prober import Prober
from tflite_mel.converters.tflite import operators, serializer
from tflite_mel.runtime.sessions import open_session
from tflite_mel.runtime.timer import median_ratio, race

ROUNDS = 100
LARGE_BYTES = 10**9


def row(path: str, rate: int) -> list[object]:
    original = ForeignModel(path)
    result, audio = replace(path, sample_rate=rate), AudioInput.of(original)
    inputs = Prober(original, audio, rate).inputs(signals.speech_like(rate, audio.samples or rate))
    sessions = [open_session(content, waits_for_shapes=True) for content in (original.content, result.content)]
    before, after = race(
        {n: lambda session=session: session.run(inputs) for n, session in enumerate(sessions)}, ROUNDS
    ).values()
    times = [f"{1000 * statistics.median(seconds):.3g}" for seconds in (before, after)]
    sizes = [f"{len(content) / 1e6:.2f}" for content in (original.content, result.content)]
    return [Path(path).stem, *times, f"{median_ratio(before, after):.2f}", *sizes, f"{100 * result.difference:.2g}"]


def with_a_large_layer(content: bytes) -> bytes:
    """The first output goes through one wide layer, and is then averaged."""
    model = serializer.unpack(content)
    graph = model.subgraphs[0]
    width = int(graph.tensors[graph.outputs[0]].shape[-1])
    weights = np.random.default_rng(0).random((LARGE_BYTES // 4 // width, width), np.float32)
    wide, mean = (operators.add_tensor(model, (1, size), "float32") for size in (len(weights), 1))
    inputs, axis = (
        [graph.outputs[0], operators.add_constant(model, weights), -1],
        operators.add_constant(model, np.int32([1])),
    )
    graph.operators.append(
        operators.new_operator(model, "FULLY_CONNECTED", inputs, wide, schema.FullyConnectedOptionsT())
    )
    graph.operators.append(operators.new_operator(model, "MEAN", [wide, axis], mean, schema.ReducerOptionsT(True)))
    graph.outputs, model.signatureDefs = [mean], None
    return serializer.serialize(model)


def resident_bytes(process: int) -> int:
    """With its children's."""
    try:
        children = [
            int(x) for path in Path(f"/proc/{process}/task").glob("*/children") for x in path.read_text().split()
        ]
        return 4096 * int(Path(f"/proc/{process}/statm").read_text().split()[1]) + sum(map(resident_bytes, children))
    except OSError:
        return 0


def large_model(path: str, rate: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "large.tflite").write_bytes(with_a_large_layer(Path(path).read_bytes()))
        command = [sys.executable, "-m", "tflite_mel", "replace", "large.tflite", "-o", "new.tflite"]
        start, peak = time.perf_counter(), 0
        with subprocess.Popen([*command, "--sample-rate", str(rate)], cwd=folder) as process:
            while process.poll() is None:
                peak = max(peak, resident_bytes(process.pid))
                time.sleep(0.02)
    return f"{peak / LARGE_BYTES:.1f} GB at the peak, in {time.perf_counter() - start:.0f} s"


def main() -> None:
    models = [(path, int(rate)) for path, _, rate in (x.rpartition(":") for x in sys.argv[1:] if x != "--large")]
    header = ["model", "ms before", "ms after", "times as fast", "MB before", "MB after", "error, % of the range"]
    print_table("One clip, on one thread", header, (row(*model) for model in models))
    if "--large" in sys.argv:
        print(f"\nWith a layer of 1 GB after the first model: {large_model(*models[0])}")


if __name__ == "__main__":
    main()
