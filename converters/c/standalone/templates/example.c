/* Runs the front end on its test vector, and returns 0 if the features are right.

     cc -O2 ${name}_example.c ${name}.c -lm -o example && ./example
*/
#include <stdio.h>

#include "${name}.h"
#include "${name}_test_vector.h"

static ${name}_state state;
static ${name}_feature_t features[${NAME}_TEST_SIZE];

static int differs(${name}_feature_t got, ${name}_feature_t expected) {
  return !(got - expected <= ${NAME}_TEST_TOLERANCE && expected - got <= ${NAME}_TEST_TOLERANCE);
}

int main(void) {
  /* A whole clip at once. */
  int wrong = 0;
  for (size_t clip = 0; clip < ${NAME}_TEST_CLIPS; clip++) {
    const ${name}_sample_t *const audio = ${name}_test_input + clip * ${NAME}_TEST_SAMPLES * ${NAME}_CHANNELS;
    const ${name}_feature_t *const expected = ${name}_test_output + clip * ${NAME}_TEST_SIZE;
    wrong |= ${name}_run(&state, audio, ${NAME}_TEST_SAMPLES, features) != ${NAME}_TEST_SIZE;
    for (size_t i = 0; i < ${NAME}_TEST_SIZE; i++) wrong |= differs(features[i], expected[i]);
  }

$stream_example
  puts(wrong ? "FAILED: the features differ from the test vector's." : "The features match the test vector's.");
  return wrong;
}
