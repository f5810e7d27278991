"""A model as source files for TFLite Micro."""

import functools
import importlib.util
import math
from collections.abc import Mapping, Sequence
from importlib import resources
from string import Template

import numpy as np

from tflite_mel.audio.samples import IMPOSSIBLE_PEAK
from tflite_mel.errors import warn
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.isolated import IsolatedSession
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.onnx_file import refuse_onnx
from tflite_mel.runtime.sessions import Session, open_session
from tflite_mel.runtime.support import check_runs_on

from ..tflite import serializer
from .arena import estimated_arena, measured_arena
from .resolver import resolver_values
from .sounds import as_input, sounds_that_move_scores, stock_sounds
from .text import C_TYPES, check_name, clip_macros, clipping_counter, float_literal, listed, literals, signed
from .vectors import rows_of, rules_out_constants, score_tolerance, steady_rows, warn_of_no_self_test

_TEMPLATES = ("model.h", "model.c", "ops.h", "interpreter.h")
_TEST_TEMPLATES = ("test_vector.h", "example.cc")
#: Enough calls of a streaming model to fill its state several times over.
_STREAM_CALLS = 8
_MEASURED = "Measured with the reference kernels on a 64-bit host."
_ESTIMATED = "A generous estimate for the reference kernels, not a measurement."


class MicroModel:
    """A .tflite file, ready to run here, and the `values` that the templates for TFLite Micro need of it."""

    def __init__(self, content: bytes) -> None:
        has_micro = importlib.util.find_spec("tflite_micro") is not None
        self._start = functools.partial(IsolatedSession, content, "micro" if has_micro else None)
        # A model that does not load is refused here, with the runtime's reason.
        self._unused = [self._start()]
        arena = (measured_arena if has_micro else estimated_arena)(content)
        if not has_micro:
            warn(
                f"tflite-micro is not installed, so the arena of {arena:,} bytes is a generous estimate, and the test "
                'vector is LiteRT\'s. To measure the arena, run: pip install ".[micro]"'
            )
        self.values = {
            "model_bytes": len(content),
            "model": listed(f"0x{byte:02x}" for byte in content),
            "arena_bytes": arena,
            "arena_source": _MEASURED if has_micro else _ESTIMATED,
            "kernels": "TFLite Micro's reference kernels" if has_micro else "LiteRT's kernels",
            **resolver_values(serializer.unpack(content)),
        }

    def new_session(self) -> Session:
        """Returns a session that has not run yet, since a model may keep variables from call to call."""
        return self._unused.pop() if self._unused else self._start()

    def sources(self, name: str, templates: dict[str, str], values: dict[str, object]) -> dict[str, str]:
        """Returns the model's own files, and those of `templates`, which maps the end of a name to its template."""
        templates, values = {file: file for file in _TEMPLATES} | templates, self.values | values
        return signed({f"{name}_{end}": filled(file, name, values) for end, file in templates.items()})


def filled(file: str, name: str, values: Mapping[str, object]) -> str:
    """Returns the template called `file`, with `values` filled in."""
    text = (resources.files(__package__) / "templates" / file).read_text()
    return Template(text).substitute(values, name=name, NAME=name.upper())


def sample_check(name: str, waveform: TensorInfo) -> str:
    """Writes the function NAME_is_sound, with which the glue keeps broken samples away from a model."""
    if waveform.scale:
        return f"static inline int {name}_is_sound({C_TYPES[waveform.dtype]} sample) {{ return (void)sample, 1; }}"
    return filled("is_sound.h", name, {"impossible_peak": float_literal(IMPOSSIBLE_PEAK)}).rstrip()


def states_and_events(name: str, model: Model, states: Sequence[TensorInfo]) -> str:
    """Writes the function NAME_invoke, which carries these states on, and the macros for the model's detector."""
    sizes, event = [math.prod(info.shape) * np.dtype(info.dtype).itemsize for info in states], len(model.labels or ())
    values = {
        "state_count": len(sizes),
        "state_sizes": ", ".join(map(str, sizes)),
        "state_bytes": sum(sizes),
        "has_detector": int(bool(model.detector)),
        "event_output": event,
        "event_type": C_TYPES[model.outputs[event if model.detector else 0].dtype],
    }
    return filled("states.h", name, values).rstrip()


def c_sources(model: Model, name: str) -> dict[str, str]:
    """Returns the names and the text of the files for TFLite Micro. `name` starts every name and identifier."""
    check_name(name)
    refuse_onnx(model.content, model.name, "export-c")
    model.check_one_result("export-c")
    check_runs_on(model, "micro")
    micro, waveform, output = MicroModel(model.content), model.inputs[0], model.outputs[0]
    values: dict[str, object] = {
        "is_sound": sample_check(name, waveform),
        "description": "An audio front end and its classifier" if model.labels else "An audio front end",
        "result": (result := "score" if model.labels else "feature"),
        "sample_rate": model.input_format.rate,
        "channels": model.input_format.channels,
        "input_type": C_TYPES[waveform.dtype],
        "input_count": math.prod(waveform.shape),
        "input_scale": float_literal(waveform.scale or 1.0),
        "clips": clip_macros(model.clips, name),
        "output_type": C_TYPES[output.dtype],
        "output_shape": list(output.shape),
        "output_count": math.prod(output.shape),
        "output_scale": float_literal(output.scale or 1.0),
        "output_zero_point": output.zero_point,
        "count_clipped": "" if model.labels else f"\n{clipping_counter(name, f'{name}_output_t', model.clipped_codes)}",
        "is_streaming": int(bool(model.stream_layout)),
        "warm_up_frames": model.stream_layout.warm_up_frames if model.stream_layout else 0,
        "warm_up_calls": model.warm_up_calls or 0,
        "silence_calls": model.silence_calls,
        "states": states_and_events(name, model, model.inputs[1:]),
    }
    vector = (_vector_of_scores if model.labels else _vector_of_features)(model, micro)
    if not vector:
        warn_of_no_self_test(f"{result}s", *(f"{name}_{file}" for file in _TEST_TEMPLATES))
    values["tensors"] = filled("tensors.h", name, values).rstrip()
    return micro.sources(name, {file: file for file in _TEST_TEMPLATES} if vector else {}, values | vector)


def _vector_of_features(model: Model, micro: MicroModel) -> dict[str, object]:
    """Returns the templates' values for the first sound whose features no constant matches, if there is one."""
    waveform, calls = model.inputs[0], _STREAM_CALLS if model.options.stream else 1
    for sound in stock_sounds(model.input_format.rate, calls * math.prod(waveform.shape[:2])):
        # A result of one value shows that it follows the audio only once silence gives another.
        for audio in (sound, np.pad(sound, (0, len(sound)))):
            inputs = as_input(audio, model).reshape(-1, *waveform.shape)
            rows = rows_of(micro.new_session(), inputs, model.inputs[1:])
            # Optimised kernels round differently from the reference kernels that made the vector.
            tolerance = max(0.01 * float(np.ptp(rows.astype(float))), 2.0 if model.outputs[0].scale else 1e-6)
            if rules_out_constants(rows.ravel(), tolerance):
                return _vector_values(inputs, rows, np.ones(len(rows), bool), tolerance)
    return {}


def _vector_of_scores(joined: Model, micro: MicroModel) -> dict[str, object]:
    """Returns the templates' values for silence and then a sound whose scores differ, if there is one."""
    waveform, warm_up = joined.inputs[0], joined.warm_up_calls or 0
    silence = np.zeros((warm_up + 1, *waveform.shape), waveform.dtype)
    for sound in sounds_that_move_scores(joined, len(silence) if joined.options.stream else 0):
        inputs = np.concatenate([silence, sound.reshape(-1, *waveform.shape)])
        rows, others = (
            rows_of(x, inputs, joined.inputs[1:]) for x in (micro.new_session(), open_session(joined.content))
        )
        tolerance = score_tolerance(rows[warm_up:], joined.outputs[0])
        is_checked = steady_rows(rows, others, tolerance) & (np.arange(len(rows)) >= warm_up)
        if rules_out_constants(rows[is_checked], tolerance):
            return _vector_values(inputs, rows, is_checked, tolerance)
    return {}


def _vector_values(inputs: np.ndarray, rows: np.ndarray, is_checked: np.ndarray, tolerance: float) -> dict[str, object]:
    return {
        "test_calls": len(inputs),
        "test_input": literals(inputs),
        "test_output": literals(rows),
        "test_is_checked": literals(is_checked.astype(int)),
        "test_tolerance": float_literal(tolerance),
    }
