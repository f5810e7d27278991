/* Mixes down and resamples up to `most` samples, or as many zeros if there is no audio, and gives the number taken.
   `owed` is the clip's input that no output has stood for yet, in steps of 1 / UP sample. `waiting` counts the samples
   that have not been through the filters. */
static int feed_some(task *job, pass *advance, const ${name}_sample_t *audio, int most) {
  ${name}_state *const state = job->state;
  ${name}_input *const input = &state->progress.input;
  const int count = smaller(most, INPUT_RUN - input->waiting);
  word *const to = $input_place;
  if (audio) mix_down(to, audio, (size_t)count), input->owed += count * UP;
  else memset(to, 0, (size_t)count * sizeof *to);
$input_filters
  input->waiting = 0, input->owed -= made * DOWN;
  feed_words(job, advance, input->output, (size_t)made);
  return count;
}

static void feed_converted(task *job, pass *advance, const ${name}_sample_t *audio, size_t samples) {
  for (size_t done = 0; done < samples;) {
    const int most = samples - done < INPUT_RUN ? (int)(samples - done) : INPUT_RUN;
    done += (size_t)feed_some(job, advance, audio + done * ${NAME}_CHANNELS, most);
  }
}

/* The filters give the clip's length rounded to the nearest. A zero makes up the difference to rounding it up. */
static void end_converting(task *job, pass *advance) {
  ${name}_input *const input = &job->state->progress.input;
  const word zero = 0;
  while (input->owed >= (DOWN + 1) / 2) feed_some(job, advance, NULL, LEAST_INPUT_RUN);
  if (input->owed > 0) feed_words(job, advance, &zero, 1);
  memset(input, 0, sizeof *input);
}
