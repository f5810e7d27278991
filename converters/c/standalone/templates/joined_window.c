/* The window holds whole calls, of which the last is being filled. */
#define NET_EARLIER_VALUES (($window_calls - 1) * ${NAME}_CALL_SAMPLES * ${NAME}_CHANNELS)

static void net_hold(${name}_state *state, const ${name}_sample_t *audio, size_t samples) {
  ${name}_memory *const memory = NET_MEMORY(state);
  ${name}_sample_t *const room = memory->window + NET_EARLIER_VALUES + memory->samples_in_call * ${NAME}_CHANNELS;
  memcpy(room, audio, samples * ${NAME}_CHANNELS * sizeof *audio);
}

/* Runs the front end and the networks on the window, and moves it on. */
static int net_advance(${name}_state *state) {
  ${name}_memory *const memory = NET_MEMORY(state);
  const size_t count = ${name}_run(state, memory->window, $window, memory->features);
  memory->clipped += ${name}_count_clipped(memory->features, count);
  net_run_1(state, memory->features);
  const ${name}_sample_t *const later = memory->window + ${NAME}_CALL_SAMPLES * ${NAME}_CHANNELS;
  memmove(memory->window, later, NET_EARLIER_VALUES * sizeof *later);
  return 1;
}
