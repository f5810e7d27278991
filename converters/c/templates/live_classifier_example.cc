// Streams the test vector again and again, and returns 0 if the first scores are right.
// Build it with ${name}.c and ${name}_model.c.
#include <math.h>

#include "${name}_classifier.h"
#include "${name}_test_vector.h"

// What $kernels make of that audio's features.
static const ${name}_score_t expected[${NAME}_SCORE_COUNT] = {
$test_scores
};

int main() {
  static ${name}_classifier classifier;
  if (!classifier.start()) return 1;
  int rows = 0, wrong = 0;
  const auto check = [&](const ${name}_score_t* scores) {
    for (int i = 0; !rows && i < ${NAME}_SCORE_COUNT; ++i) {
      wrong |= !(fabsf(static_cast<float>(scores[i] - expected[i])) <= $test_tolerance);
    }
    ++rows;
  };
  while (!rows) {
    if (!classifier.push(${name}_test_input, ${NAME}_TEST_SAMPLES, check)) return 2;
  }
  return wrong ? 3 : 0;
}
