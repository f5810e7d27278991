/* Classifies the test vector's sound and silence, and returns 0 if the scores are right.

     cc -O2 ${name}_example.c ${name}.c -lm -o example && ./example
*/
#include <stdio.h>

#include "${name}.h"
#include "${name}_test_vector.h"

static ${name}_state state;

static int differs(const ${name}_sample_t *audio, const ${name}_score_t *expected) {
  ${name}_score_t scores[${NAME}_SCORE_COUNT];
  if (${name}_classify(&state, audio, ${NAME}_TEST_SAMPLES, scores) != ${NAME}_SCORE_COUNT) return 1;
  for (int i = 0; i < ${NAME}_SCORE_COUNT; i++)
    if (!(scores[i] - expected[i] <= ${NAME}_TEST_TOLERANCE && expected[i] - scores[i] <= ${NAME}_TEST_TOLERANCE)) return 1;
  return 0;
}

int main(void) {
  $silence
  int wrong = differs(silence, ${name}_test_scores + ${NAME}_SCORE_COUNT);
  wrong |= differs(${name}_test_input, ${name}_test_scores);
#if ${NAME}_HAS_DETECTOR && ${NAME}_TEST_EVENT >= 0
  wrong |= ${name}_next_event(&state) != ${NAME}_TEST_EVENT;
#endif
  puts(wrong ? "FAILED: the scores differ from the test vector's." : "The scores match the test vector's.");
  return wrong;
}
