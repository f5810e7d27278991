/* Counts what a streaming front end takes for each hop of speech. contender.h gives its `sample` and `feature` types,
   `start`, `take_hop`, and the `features` of its last frame. */
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>

#include "contender.h"

uint32_t instructions(void);

enum { HOP = 160, WARM_UP = 5, STACK_WORDS = 2048 };
static const sample speech[] = {
#include "speech.txt"
};

int main(void) {
  const int hops = sizeof speech / sizeof *speech / HOP, heap_before = mallinfo().uordblks;
  start();
  const int heap = mallinfo().uordblks - heap_before;
  for (int hop = 0; hop < WARM_UP; hop++) take_hop(speech + hop * HOP);

  /* The stack is filled with a pattern, to see afterwards how much of it was used. */
  volatile uint32_t *top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= STACK_WORDS; i++) top[-i] = 0xA5A5A5A5;
  const uint32_t before = instructions();
  for (int hop = WARM_UP; hop < hops; hop++) take_hop(speech + hop * HOP);
  const uint32_t taken = instructions() - before;
  int words = STACK_WORDS;
  while (top[-words] == 0xA5A5A5A5) words--;

  printf("%lu %d", (unsigned long)taken / (hops - WARM_UP), heap + 4 * words);
  for (int i = 0; i < BANDS; i++) printf(" %g", (double)features[i]);
  return 0;
}
