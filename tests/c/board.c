/* Starts a program on one of QEMU's boards, and counts its instructions. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)

/* Both boards have an FPGA with a counter, which runs from the start. */
#ifdef __ARM_FEATURE_MVE /* mps3-an547 */
#define COUNTER REGISTER(0x59302018)
#define NANOSECONDS_A_COUNT 50
#define FIRST_STACK 0x20080000

/* QEMU puts the stack in the 512 kB at address 0, and the C library would give no heap above the stack. */
void *_sbrk(int bytes) {
  extern char end[];
  static char *top = end;
  top += bytes;
  return top - bytes;
}
#else /* mps2-an386 */
#define COUNTER REGISTER(0x40028018)
#define NANOSECONDS_A_COUNT 40
#define FIRST_STACK 0x20400000
#endif

void _start(void);

/* Returns the number of instructions so far, to within 50. An instruction takes a nanosecond of the board's time. */
uint32_t instructions(void) { return COUNTER * NANOSECONDS_A_COUNT; }

static void on_reset(void) {
  COPROCESSOR_ACCESS |= 0xFu << 20;
  _start();
}

__attribute__((section(".vectors"), used)) const struct {
  uint32_t stack;
  void (*reset)(void);
} vectors = {FIRST_STACK, on_reset};
