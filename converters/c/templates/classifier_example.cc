// Classifies a test sound and then silence, and returns 0 if the scores of both are right.
// Build it with ${name}.c and ${name}_model.c.
#include "${name}_classifier.h"

$expected_scores

int main() {
  static const ${name}_sample_t silence[${NAME}_CLIP_SAMPLES * ${NAME}_CHANNELS] = {};
  static ${name}_classifier classifier;
  if (!classifier.start()) return 1;
  for (int clip = 0; clip < 2; ++clip) {
    const ${name}_score_t* scores = classifier.classify(clip ? silence : sound);
    if (!scores) return 2;
    if (differ(scores, expected[clip])) return 3;
  }
  return 0;
}
