/* The classifier runs once for each so many samples. */
#define ${NAME}_CALL_SAMPLES $call_samples
/* The calls of silence after which the model has forgotten a sound. */
#define ${NAME}_SILENCE_CALLS $silence_calls
/* The most rows that a push of so many samples writes. */
#define ${NAME}_MAX_ROWS(samples) (((samples) / ${NAME}_CALL_SAMPLES + $late_calls) * $rows)
/* So many events can wait to be taken. One more takes the place of the oldest. */
#define ${NAME}_MAX_EVENTS $max_events
