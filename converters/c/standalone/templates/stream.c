void ${name}_reset(${name}_state *state) { restart(state); }

size_t ${name}_push(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_feature_t *out) {
  task job = new_job(state, 0, out);
  /* No count grows with the stream, so it can run for ever. */
  if (state->progress.received < ${NAME}_MIN_SAMPLES) state->progress.received += samples;
  $feed(&job, $pass, audio, samples);
  drain(&job, $pass);
  return job.written;
}

size_t ${name}_flush(${name}_state *state, ${name}_feature_t *out) {
  task job = new_job(state, 0, out);
  $end_input
  state->progress.queue[0].ended = 1;
  if (state->progress.received >= ${NAME}_MIN_SAMPLES) drain(&job, $pass);
  restart(state);
  return job.written;
}
