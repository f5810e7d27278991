/* The samples in a clip. To hear all of a longer recording, start a clip every CLASSIFY_STEP samples. */
#define ${NAME}_CLIP_SAMPLES $call_samples
#define ${NAME}_CLASSIFY_STEP $classify_step
/* The rows that a clip gives. */
#define ${NAME}_MAX_ROWS(samples) $rows
