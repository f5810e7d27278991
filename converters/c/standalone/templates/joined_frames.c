/* The networks count on $warm_up_frames frames from before the stream's start, which `frames` leaves out. */
INLINE int net_frames_held(const ${name}_memory *memory) { return memory->frames + $warm_up_frames; }

static void net_hold(${name}_state *state, const ${name}_sample_t *audio, size_t samples) {
  ${name}_memory *const memory = NET_MEMORY(state);
  ${name}_feature_t *const room = memory->features + net_frames_held(memory) * ${NAME}_FRAME_SIZE;
  const size_t frames = ${name}_push(state, audio, samples, room);
  memory->clipped += ${name}_count_clipped(room, frames * ${NAME}_FRAME_SIZE);
  memory->frames += (int)frames;
}

/* Runs the networks if a call's frames are there, and says whether it did. */
static int net_advance(${name}_state *state) {
  ${name}_memory *const memory = NET_MEMORY(state);
  if (net_frames_held(memory) < $call_frames) return 0;
  net_run_1(state, memory->features);
  memory->frames -= $call_frames;
  const size_t left = (size_t)net_frames_held(memory) * ${NAME}_FRAME_SIZE;
  memmove(memory->features, memory->features + $feature_count, left * sizeof *memory->features);
  return 1;
}
