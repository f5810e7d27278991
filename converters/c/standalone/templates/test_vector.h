/* Synthetic sound, and the features that the reference gives for it. No constant is within the tolerance of all. */
#ifndef ${NAME}_TEST_VECTOR_H_
#define ${NAME}_TEST_VECTOR_H_

#include "${name}.h"

#define ${NAME}_TEST_CLIPS $clips
#define ${NAME}_TEST_SAMPLES $samples
#define ${NAME}_TEST_SIZE $size
#define ${NAME}_TEST_TOLERANCE $tolerance

static const ${name}_sample_t ${name}_test_input[${NAME}_TEST_CLIPS * ${NAME}_TEST_SAMPLES * ${NAME}_CHANNELS] = {
$audio
};

static const ${name}_feature_t ${name}_test_output[${NAME}_TEST_CLIPS * ${NAME}_TEST_SIZE] = {
$features
};

#endif /* ${NAME}_TEST_VECTOR_H_ */
