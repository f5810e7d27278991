/* Counts the instructions and the stack that a joined model takes for speech.txt. For a clip, it also counts those of the
   front end alone. */
#include <stdio.h>

#include "mel.h"

uint32_t instructions(void);

enum { STACK_WORDS = 2048 };
static const mel_sample_t speech[] = {
#include "speech.txt"
};
static mel_state state;

int main(void) {
  const size_t samples = sizeof speech / sizeof *speech;
#ifdef MEL_CALL_SAMPLES
  static mel_score_t scores[MEL_MAX_ROWS(MEL_CALL_SAMPLES) * MEL_CLASSES];
  mel_push_scores(&state, NULL, 2 * MEL_CALL_SAMPLES, NULL);
#else
  static mel_score_t scores[MEL_SCORE_COUNT];
#endif
  /* The stack is filled with a pattern, to see afterwards how much of it was used. */
  volatile uint32_t *top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= STACK_WORDS; i++) top[-i] = 0xA5A5A5A5;
  const uint32_t start = instructions();
#ifdef MEL_CALL_SAMPLES
  for (size_t done = 0; done < samples; done += MEL_CALL_SAMPLES) mel_push_scores(&state, speech + done, MEL_CALL_SAMPLES, scores);
#else
  if (!mel_classify(&state, speech, samples, scores)) return 1;
#endif
  const uint32_t whole = instructions();
  int words = STACK_WORDS;
  while (top[-words] == 0xA5A5A5A5) words--;

  static mel_feature_t features[20000];
  const uint32_t again = instructions();
#ifdef MEL_MAX_FRAMES
  for (size_t done = 0; done < samples; done += MEL_CALL_SAMPLES) mel_push(&state, speech + done, MEL_CALL_SAMPLES, features);
#else
  mel_run(&state, speech, samples, features);
#endif
  const uint32_t front_end = instructions() - again;
  printf("%lu %lu %d", (unsigned long)(whole - start), (unsigned long)front_end, 4 * words);
  return 0;
}
