/* Starts a stream that has heard silence, so that its first call gives a row. Use it when a microphone opens.
   After ${name}_reset, there is no row until the classifier's window is full. */
void ${name}_prime(${name}_state *state);

/* Takes any number of samples, writes the rows of scores that they complete, and gives their number.
   With NULL for the audio it hears silence, and with NULL for the scores it only counts the rows.
   The calls that give features use the same state, so start a new stream after them. */
size_t ${name}_push_scores(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_score_t *scores);

/* Hears a whole recording as a new stream, with silence on both sides. It writes the highest value of each of the
   ${NAME}_SCORE_COUNT scores, and gives that number. */
size_t ${name}_classify(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_score_t *scores);
