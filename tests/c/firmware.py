"""Runs and measures a joined model's C on any machine. The oracle is the classifier's own file, window by window."""

import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.c.machines import CORES, cortex_m, write_files
from tests.live.models import MICRO_WAKE_WORD, sliding
from tests.live.random_networks import on_reference_kernels
from tests.support import model
from tflite_mel import signals
from tflite_mel.converters import c_for_model, join
from tflite_mel.converters.c.standalone.joined import joined_c
from tflite_mel.converters.c.text import literals

_HERE = Path(__file__).parent
_PCM, _INTEGERS = {"input_type": "int16"}, {"input_type": "int16", "output_type": "int8"}
#: Each published model's front end, from 16-bit samples.
PUBLISHED = {
    **dict.fromkeys(
        ("hey_mycroft", "alexa", "hey_jarvis", "okay_nabu"), ("micro-wake-word", {"stream": 480, **_INTEGERS})
    ),
    "str_ww_ref_model": ("mlperf-wake-word", {"stream": 512, **_PCM}),
    "micro_speech_quantized": ("micro-speech", {"stream": 320, **_INTEGERS}),
    "kws_ref_model": ("mlperf-kws", {"samples": 16000, **_PCM}),
}
_FIRMWARE = """#include "mel.h"
static mel_state state;
#ifdef MEL_CALL_SAMPLES
mel_score_t scores[MEL_MAX_ROWS(MEL_CALL_SAMPLES) * MEL_CLASSES];
size_t hear(const mel_sample_t *audio) { return mel_push_scores(&state, audio, MEL_CALL_SAMPLES, scores); }
#else
mel_score_t scores[MEL_SCORE_COUNT];
size_t hear(const mel_sample_t *audio) { return mel_classify(&state, audio, MEL_CLIP_SAMPLES, scores); }
#endif
"""


@functools.cache
def published(name):
    """Returns the front end, the classifier's bytes and the joined model. A microWakeWord model has its detector."""
    spec, options = PUBLISHED[name]
    is_wake_word, front = spec == "micro-wake-word", model(spec, **options)
    path = Path(MICRO_WAKE_WORD if is_wake_word else os.environ["TFLITE_MEL_MODELS"], f"{name}.tflite")
    return front, path.read_bytes(), join(front, path.with_suffix(".json") if is_wake_word else path)


@functools.cache
def files_of(joined, name="mel"):
    compiled = joined_c(joined, name)
    return c_for_model(compiled.front_end, name, compiled.sequel)


@dataclass(frozen=True)
class Heard:
    features: np.ndarray
    scores: np.ndarray
    #: The last row that had been written when each event was there, and its class.
    events: list


def heard_on(machine, folder, front, joined, audio, chunk=700):
    write_files(folder, files_of(joined))
    machine.build(folder, ["-I.", _HERE / "joined_driver.c", "mel.c"])
    samples = joined.inputs[0].quantize(audio)
    Path(folder, "in.bin").write_bytes(np.array([len(samples), chunk], "<u4").tobytes() + samples.tobytes())
    events = [tuple(map(int, line.split())) for line in machine.run(folder).splitlines()]
    features = np.fromfile(Path(folder, "features.bin"), front.outputs[0].dtype)
    scores = np.fromfile(Path(folder, "scores.bin"), joined.outputs[0].dtype)
    shape = [size or -1 for size in front.spec.graph.shape_of_any_length()]
    return Heard(features.reshape(shape), scores.reshape(-1, *joined.outputs[0].shape), events)


def expected_scores(front, content, joined, features):
    """Runs the classifier's file on the C's own features, since a classifier magnifies any rounding in those."""
    # The microfrontend's int8 features are the very codes that its classifiers take.
    run, given = (
        on_reference_kernels(content),
        features if features.dtype == np.int8 else front.outputs[0].dequantize(features),
    )
    if not joined.options.stream:
        return np.array([run(given)[0]])
    axis, [frames] = front.timing.time_axis, joined.metadata["windows"]["steps"]
    return np.array([run(window)[0] for window in sliding(given, frames, front.outputs[0].shape[1 + axis], axis)])


@dataclass(frozen=True)
class Cost:
    """For a second of audio."""

    instructions: int
    of_the_front_end: int
    #: All that is linked for it, the C library's parts included.
    flash: int
    #: The state, the scores and the stack.
    ram: int
    symbols: str


def cost_of(folder, core, joined, optimization="-O2"):
    call = joined.inputs[0].shape[1]
    speech = joined.inputs[0].quantize(signals.speech_like(16000, 16000 // call * call))
    write_files(folder, {**files_of(joined), "speech.txt": literals(speech), "firmware.c": _FIRMWARE})
    flags = "-I. -ffunction-sections -fdata-sections"
    compile_only = f"arm-none-eabi-gcc {optimization} {CORES[core]} {flags}".split()
    subprocess.run([*compile_only, "-c", "mel.c"], cwd=folder, check=True)
    board = cortex_m(core)
    board.build(folder, [_HERE / "joined_counter.c", "mel.o"], flags)
    whole, front_end, stack = map(int, board.run(folder).split())

    alone = ["--specs=nosys.specs", "-nostartfiles", "-Wl,--gc-sections,--entry=hear", "firmware.c", "mel.o", "-lm"]
    subprocess.run([*compile_only, *alone, "-o", "alone"], cwd=folder, check=True, capture_output=True)
    sizes, symbols = (
        subprocess.check_output([f"arm-none-eabi-{tool}", "alone"], cwd=folder, text=True) for tool in ("size", "nm")
    )
    text, data, zeros = map(int, sizes.splitlines()[1].split()[:3])
    return Cost(
        *(count * 16000 // len(speech) for count in (whole, front_end)), text + data, data + zeros + stack, symbols
    )
