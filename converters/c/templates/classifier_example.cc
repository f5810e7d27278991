// Classifies the test vector, and returns 0 if the scores are right. Build it with ${name}.c and ${name}_model.c.
#include <math.h>

#include "${name}_classifier.h"
#include "${name}_test_vector.h"

// What $kernels make of the test vector's features.
static const ${name}_score_t expected[${NAME}_SCORE_COUNT] = {
$test_scores
};

int main() {
  static ${name}_classifier classifier;
  if (!classifier.start()) return 1;
  const ${name}_score_t* scores = classifier.classify(${name}_test_input, ${NAME}_TEST_SAMPLES);
  if (!scores) return 2;
  for (int i = 0; i < ${NAME}_SCORE_COUNT; ++i) {
    if (!(fabsf(static_cast<float>(scores[i] - expected[i])) <= $test_tolerance)) return 3;
  }
  return 0;
}
