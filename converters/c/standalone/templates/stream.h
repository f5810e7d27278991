/* The most frames that a push of so many samples writes. A flush writes at most ${NAME}_MAX_FRAMES(0). */
#define ${NAME}_MAX_FRAMES(samples) (($most_resampled + $hop - 1) / $hop + $held_frames)

/* Starts a stream. A state that is all zeros is also at the start. */
void ${name}_reset(${name}_state *state);

/* Takes any number of samples, and writes the frames that they complete, one after another. It gives their number. */
size_t ${name}_push(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_feature_t *out);

/* Ends the clip, writes its last frames, gives their number and starts a new stream. */
size_t ${name}_flush(${name}_state *state, ${name}_feature_t *out);
