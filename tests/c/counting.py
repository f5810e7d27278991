"""Counts the instructions, flash and RAM of a streaming front end on an emulated Cortex-M. Nothing is timed."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.c.machines import CORES, cortex_m, write_files
from tflite_mel import signals
from tflite_mel.converters import c_for_model
from tflite_mel.converters.c.text import C_TYPES

SPEECH = signals.speech_like(16000, 16000)
_HEADER = """#include <stdint.h>
typedef {sample} sample;
typedef {feature} feature;
#define BANDS {bands}
#ifdef __cplusplus
extern "C" {{
#endif
extern feature features[];
void start(void);
void take_hop(const sample *hop);
#ifdef __cplusplus
}}
#endif
"""
_OURS = """#include "contender.h"
#include "mel.h"
static mel_state state;
feature features[MEL_MAX_FRAMES(160) * MEL_FRAME_SIZE];
void start(void) { mel_reset(&state); }
void take_hop(const sample *hop) { mel_push(&state, hop, 160, features); }
"""


@dataclass(frozen=True)
class Cost:
    instructions: int
    #: All that is linked for it, the C library's parts included.
    flash: int
    #: Static, heap and stack.
    ram: int
    last_frame: np.ndarray
    symbols: str


def cost_of(folder, core, sources, types, bands, flags=""):
    """The sources define what contender.h declares, with these types of sample and feature."""
    speech = SPEECH if types[0] == "float" else (SPEECH * 32768).astype(np.int16)
    header = _HEADER.format(sample=types[0], feature=types[1], bands=bands)
    write_files(folder, {"contender.h": header, "speech.txt": ",".join(map(str, speech))})
    flags = f"-I. -ffunction-sections -fdata-sections -Wl,--gc-sections {flags}"
    board = cortex_m(core)
    board.build(folder, [Path(__file__).with_name("counter.c"), *sources], flags)
    instructions, heap_and_stack, *frame = board.run(folder).split()

    alone = f"-O2 {CORES[core]} {flags} --specs=nosys.specs -nostartfiles -Wl,--entry=start,--undefined=take_hop"
    subprocess.run(
        [board.compiler, *alone.split(), *sources, "-lm", "-o", "alone"], cwd=folder, check=True, capture_output=True
    )
    sizes, symbols = (
        subprocess.check_output([f"arm-none-eabi-{tool}", "alone"], cwd=folder, text=True) for tool in ("size", "nm")
    )
    text, data, zeros = map(int, sizes.splitlines()[1].split()[:3])
    return Cost(int(instructions), text + data, data + zeros + int(heap_and_stack), np.array(frame, float), symbols)


def cost_of_model(folder, core, model):
    """Returns the cost of a model's standalone C, which is given 160 samples a call."""
    write_files(folder, {**c_for_model(model, "mel"), "ours.c": _OURS})
    types = C_TYPES[model.inputs[0].dtype], C_TYPES[model.outputs[0].dtype]
    return cost_of(folder, core, ["ours.c", "mel.c"], types, model.spec.graph.output.bands)
