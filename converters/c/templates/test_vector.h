// Synthetic speech, and what $kernels make of it, call by call.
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

#endif  // ${NAME}_TEST_VECTOR_H_
