/* Starts a program on QEMU's MPS2 board, and counts its instructions. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)

void _start(void);

/* So far, to within 40: the timer counts down at 25 MHz, and an instruction takes a nanosecond. */
uint32_t instructions(void) { return ~TIMER_VALUE * 40; }

static void on_reset(void) {
  COPROCESSOR_ACCESS |= 0xFu << 20;
  TIMER_RELOAD = TIMER_VALUE = UINT32_MAX;
  TIMER_CONTROL = 1;
  _start();
}

__attribute__((section(".vectors"), used)) const struct {
  uint32_t stack;
  void (*reset)(void);
} vectors = {0x20400000, on_reset};
