"""The emulated boards that the other tests and the benchmarks count instructions on."""

import pytest

from tests.c.machines import CORES, cortex_m

pytestmark = pytest.mark.devices

_PROGRAM = """#include <stdint.h>
#include <stdio.h>
uint32_t instructions(void);
const uint8_t constants[3000000] = {[2999999] = 7};
static volatile uint8_t memory[600000];
int main(void) {
  uint32_t turns = 1000000, before = instructions();
  __asm__ volatile(".syntax unified\\n1: subs %0, #1\\nbne 1b" : "+l"(turns) : : "cc");
  const unsigned long taken = instructions() - before;
  memory[599999] = *(const volatile uint8_t *)&constants[2999999];
  FILE *file = fopen("out.txt", "w");
  fprintf(file, "%lu %d", taken, memory[599999]);
  return fclose(file);
}
"""


@pytest.mark.parametrize("core", CORES)
def test_a_board_counts_a_known_loop_in_a_large_program(core, tmp_path):
    (tmp_path / "main.c").write_text(_PROGRAM)
    board = cortex_m(core)
    board.build(tmp_path, ["main.c"])
    board.run(tmp_path)
    taken, last = map(int, (tmp_path / "out.txt").read_text().split())
    assert (taken, last) == (pytest.approx(2_000_000, abs=100), 7)
