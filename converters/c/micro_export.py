"""A model as source files for TFLite Micro."""

import importlib.util
from collections.abc import Mapping
from importlib import resources
from string import Template

import numpy as np

from tflite_mel import signals
from tflite_mel.audio.samples import in_each_channel
from tflite_mel.errors import warn
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.support import check_runs_on

from ..tflite import operators, packing
from .arena import estimated_arena, measured_arena
from .text import C_TYPES, check_name, float_literal, listed, literals, signed

_TEMPLATES = ("model.h", "model.c", "ops.h", "test_vector.h", "example.cc")
# Where MicroMutableOpResolver's method is not the op's name in camel case.
_RESOLVER_NAMES = {
    "BATCH_MATMUL": "BatchMatMul",
    "CUMSUM": "CumSum",
    "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
}
#: Enough calls of a streaming model to fill its state several times over.
_STREAM_CALLS = 8
_MEASURED = "Measured with the reference kernels on a 64-bit host."
_ESTIMATED = "A generous estimate for the reference kernels, not a measurement."


class MicroModel:
    """A .tflite file, ready to run here, and the `values` that the templates for TFLite Micro need of it."""

    def __init__(self, content: bytes) -> None:
        has_micro = importlib.util.find_spec("tflite_micro") is not None
        self.session = IsolatedSession(content, "micro" if has_micro else None)
        arena = (measured_arena if has_micro else estimated_arena)(content)
        if not has_micro:
            warn(
                f"tflite-micro is not installed, so the arena of {arena:,} bytes is a generous estimate, and the test "
                'vector is LiteRT\'s. To measure the arena, run: pip install ".[micro]"'
            )
        model = packing.unpack(content)
        ops = sorted({operators.op_name(model, op) for graph in model.subgraphs for op in graph.operators})
        methods = (_RESOLVER_NAMES.get(op, op.title().replace("_", "")) for op in ops)
        self.values = {
            "model_bytes": len(content),
            "model": listed(f"0x{byte:02x}" for byte in content),
            "arena_bytes": arena,
            "arena_source": _MEASURED if has_micro else _ESTIMATED,
            "kernels": "TFLite Micro's reference kernels" if has_micro else "LiteRT's kernels",
            "op_count": len(ops),
            "add_ops": " &&\n         ".join(f"resolver.Add{method}() == kTfLiteOk" for method in methods),
        }

    def sources(self, name: str, templates: dict[str, str], values: dict[str, object]) -> dict[str, str]:
        """`templates` gives the template for the end of each file's name."""
        values = {**self.values, **values}
        return signed({f"{name}_{end}": filled(file, name, values) for end, file in templates.items()})


def filled(file: str, name: str, values: Mapping[str, object]) -> str:
    """One of the files in templates/."""
    text = (resources.files(__package__) / "templates" / file).read_text()
    return Template(text).substitute(values, name=name, NAME=name.upper())


def c_sources(model: Model, name: str) -> dict[str, str]:
    """File names and their text. `name` starts every file name and identifier."""
    check_name(name)
    check_runs_on(model, "micro")
    micro, waveform, features = MicroModel(model.content), model.inputs[0], model.outputs[0]
    calls = _STREAM_CALLS + (model.warm_up_calls or 0) if model.options.stream else 1
    rate, channels = model.input_format.rate, model.input_format.channels
    audio = in_each_channel(signals.speech_like(rate, calls * int(np.prod(waveform.shape[:2]))), channels)
    inputs = waveform.quantize(audio * np.float32(model.options.calibrated_peak or 1)).reshape(calls, *waveform.shape)
    state = [np.zeros(info.shape, info.dtype) for info in model.inputs[1:]]
    outputs: list[np.ndarray] = []
    for chunk in inputs:
        results = micro.session.run([chunk, *state])
        outputs, state = [*outputs, results[0]], results[-1:] if state else []

    # Optimised kernels round differently from the reference kernels that made the vector.
    tolerance = max(0.01 * float(np.ptp(np.ravel(outputs).astype(float))), 2.0 if features.scale else 1e-6)
    values: dict[str, object] = {
        "sample_rate": rate,
        "channels": channels,
        "input_type": C_TYPES[waveform.dtype],
        "input_count": inputs[0].size,
        "input_scale": float_literal(waveform.scale or 1.0),
        "output_type": C_TYPES[features.dtype],
        "output_shape": list(features.shape),
        "output_count": outputs[0].size,
        "output_scale": float_literal(features.scale or 1.0),
        "output_zero_point": features.zero_point,
        "is_streaming": int(bool(model.stream_layout)),
        "warm_up_frames": model.stream_layout.warm_up_frames if model.stream_layout else 0,
        "warm_up_calls": model.warm_up_calls or 0,
        "state_bytes": sum(array.nbytes for array in state),
        "test_calls": calls,
        "test_input": literals(inputs),
        "test_output": literals(np.ravel(outputs)),
        "test_tolerance": float_literal(tolerance),
    }
    return micro.sources(name, {file: file for file in _TEMPLATES}, values)
