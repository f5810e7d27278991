"""A model as source files for TFLite Micro."""

import importlib.util
import re
import textwrap
from collections.abc import Iterable
from importlib import resources
from string import Template

import numpy as np

from tflite_mel import signals
from tflite_mel.errors import MelError, warn
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.support import check_runs_on

from .arena import estimated_arena, measured_arena

_TEMPLATES = ("model.h", "model.c", "ops.h", "test_vector.h", "example.cc")
_C_TYPES = {"float32": "float", "int16": "int16_t", "int8": "int8_t"}
# Where MicroMutableOpResolver's method is not the op's name in camel case.
_RESOLVER_NAMES = {"BATCH_MATMUL": "BatchMatMul"}
#: Enough calls of a streaming model to fill its state several times over.
_STREAM_CALLS = 8
_MEASURED = "Measured with the reference kernels on a 64-bit host."
_ESTIMATED = "A generous estimate for the reference kernels, not a measurement."


def c_sources(model: Model, name: str) -> dict[str, str]:
    """File names and their text. `name` starts every file name and identifier."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise MelError(f"'{name}' cannot start a C identifier. Give --name a letter, then letters, digits or _.")
    check_runs_on(model, "micro")
    has_micro = importlib.util.find_spec("tflite_micro") is not None
    session = IsolatedSession(model.content, "micro" if has_micro else None)
    arena = (measured_arena if has_micro else estimated_arena)(model.content)
    if not has_micro:
        warn(
            f"tflite-micro is not installed, so the arena of {arena:,} bytes is a generous estimate, and the test "
            'vector is LiteRT\'s. To measure the arena, run: pip install ".[micro]"'
        )
    waveform, features = model.inputs[0], model.outputs[0]
    calls = _STREAM_CALLS if model.options.stream else 1
    audio = signals.speech_like(model.timing.sample_rate, calls * int(np.prod(waveform.shape)))
    inputs = waveform.quantize(audio * np.float32(model.options.calibrated_peak or 1)).reshape(calls, *waveform.shape)
    state, outputs = [np.zeros(info.shape, info.dtype) for info in model.inputs[1:]], []
    for chunk in inputs:
        output, *state = session.run([chunk, *state])
        outputs.append(output)

    ops = sorted({op.name for op in model.operators})
    values = {
        "name": name,
        "NAME": name.upper(),
        "model_bytes": len(model.content),
        "model": _listed(f"0x{byte:02x}" for byte in model.content),
        "arena_bytes": arena,
        "arena_source": _MEASURED if has_micro else _ESTIMATED,
        "kernels": "TFLite Micro's reference kernels" if has_micro else "LiteRT's kernels",
        "sample_rate": model.timing.sample_rate,
        "input_type": _C_TYPES[waveform.dtype],
        "input_count": inputs[0].size,
        "input_scale": _literal(waveform.scale or 1.0),
        "output_type": _C_TYPES[features.dtype],
        "output_shape": list(features.shape),
        "output_count": outputs[0].size,
        "output_scale": _literal(features.scale or 1.0),
        "output_zero_point": features.zero_point,
        "is_streaming": int(bool(model.stream_layout)),
        "warm_up_frames": model.stream_layout.warm_up_frames if model.stream_layout else 0,
        "state_bytes": sum(array.nbytes for array in state),
        "op_count": len(ops),
        "add_ops": " &&\n         ".join(f"resolver.Add{_resolver_name(op)}() == kTfLiteOk" for op in ops),
        "test_calls": calls,
        "test_input": _listed(map(_literal, inputs.ravel().tolist())),
        "test_output": _listed(map(_literal, np.ravel(outputs).tolist())),
        # Optimised kernels round differently from the reference kernels that made the vector.
        "test_tolerance": _literal(
            max(0.01 * float(np.ptp(np.ravel(outputs).astype(float))), 2.0 if features.scale else 1e-6)
        ),
    }
    folder = resources.files(__package__) / "templates"
    return {f"{name}_{file}": Template((folder / file).read_text()).substitute(values) for file in _TEMPLATES}


def _resolver_name(op: str) -> str:
    return _RESOLVER_NAMES.get(op, op.title().replace("_", ""))


def _literal(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.8e}f"


def _listed(items: Iterable[str]) -> str:
    words = list(items)
    per_line = 96 // (2 + max(map(len, words)))
    return textwrap.indent(
        "\n".join(", ".join(words[i : i + per_line]) + "," for i in range(0, len(words), per_line)), "  "
    )
