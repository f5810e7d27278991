/* Written by tflite-mel export-c. */
/* Starts a program on QEMU's mps2-an386 board. */
#include <stdint.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define END_OF_RAM 0x20400000

void _start(void);

static void on_reset(void) {
  COPROCESSOR_ACCESS |= 0xFu << 20; /* Turns the FPU on. */
  _start();
}

__attribute__((section(".vectors"), used)) const struct {
  uint32_t stack;
  void (*reset)(void);
} vectors = {END_OF_RAM, on_reset};
