// A synthetic sound, and the ${result}s that $kernels give for it, call by call.
// No constant output is within the tolerance of them all.
#ifndef ${NAME}_TEST_VECTOR_H_
#define ${NAME}_TEST_VECTOR_H_

#include "${name}_model.h"

#define ${NAME}_TEST_CALLS $test_calls
#define ${NAME}_TEST_TOLERANCE $test_tolerance

static const ${name}_input_t ${name}_test_input[${NAME}_TEST_CALLS * ${NAME}_INPUT_COUNT] = {
$test_input
};

static const ${name}_output_t ${name}_test_output[${NAME}_TEST_CALLS * ${NAME}_OUTPUT_COUNT] = {
$test_output
};

// It is 0 where scores are still warming up, or change so steeply that other kernels would give others.
static const uint8_t ${name}_test_is_checked[${NAME}_TEST_CALLS] = {
$test_is_checked
};

#endif  // ${NAME}_TEST_VECTOR_H_
