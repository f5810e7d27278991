"""What a stream at any rate costs on an emulated Cortex-M, when it is pushed 10 ms at a time."""

import subprocess

from tests.c.machines import cortex_m, write_files
from tflite_mel.converters import c_for_model

_COUNTER = """#include <stdio.h>
#include "mel.h"
uint32_t instructions(void);
enum { CHUNK = MEL_SAMPLE_RATE / 100, WARM_UP = 5, PUSHES = 20 };
static mel_state state;
static mel_sample_t noise[CHUNK * MEL_CHANNELS];
static mel_feature_t frames[MEL_MAX_FRAMES(CHUNK) * MEL_FRAME_SIZE];

int main(void) {
  uint32_t random = 1, before = 0;
  for (int i = 0; i < CHUNK * MEL_CHANNELS; i++)
    noise[i] = (mel_sample_t)((float)(int8_t)((random = random * 1664525 + 1013904223) >> 24) / 512 / MEL_INPUT_SCALE);
  for (int push = 0; push < WARM_UP + PUSHES; push++) {
    if (push == WARM_UP) before = instructions();
    mel_push(&state, noise, CHUNK, frames);
  }
  printf("%lu %u", (unsigned long)(instructions() - before) * (100 / PUSHES), (unsigned)sizeof state);
  return 0;
}
"""


def cost_of_stream(folder, core, model):
    """Returns the instructions a second, the bytes of flash in the whole program, and the bytes of the state."""
    write_files(folder, {**c_for_model(model, "mel"), "counter.c": _COUNTER})
    board = cortex_m(core)
    board.build(folder, ["counter.c", "mel.c"], "-ffunction-sections -fdata-sections -Wl,--gc-sections")
    instructions, state = map(int, board.run(folder).split())
    sizes = subprocess.check_output(["arm-none-eabi-size", "program"], cwd=folder, text=True)
    return instructions, int(sizes.splitlines()[1].split()[0]), state
