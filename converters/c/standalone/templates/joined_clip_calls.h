/* Writes the ${NAME}_SCORE_COUNT scores of a clip, and gives that number. The state need not be set up.
   It gives 0 if the clip has another number of features than the classifier takes, or a sample that is no sound. */
size_t ${name}_classify(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_score_t *scores);
