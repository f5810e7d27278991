/* Synthetic sound, and the scores that the reference gives for it and for silence. No constant passes for both. */
#ifndef ${NAME}_TEST_VECTOR_H_
#define ${NAME}_TEST_VECTOR_H_

#include "${name}.h"

#define ${NAME}_TEST_SAMPLES $samples
#define ${NAME}_TEST_TOLERANCE $tolerance
/* The first class that the detector reports for the sound, or -1. */
#define ${NAME}_TEST_EVENT ($event)

static const ${name}_sample_t ${name}_test_input[${NAME}_TEST_SAMPLES * ${NAME}_CHANNELS] = {
$audio
};

/* What ${name}_classify gives for the sound, and then for silence. */
static const ${name}_score_t ${name}_test_scores[2 * ${NAME}_SCORE_COUNT] = {
$scores
};

#endif /* ${NAME}_TEST_VECTOR_H_ */
