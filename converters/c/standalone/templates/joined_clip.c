size_t ${name}_classify(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_score_t *scores) {
  ${name}_memory *const memory = NET_MEMORY(state);
  if (${name}_output_size(samples) != $feature_count || net_sound_samples(audio, samples) < samples) return 0;
  memory->clipped = ${name}_count_clipped(memory->features, ${name}_run(state, audio, samples, memory->features));
  net_run_1(state, memory->features);
  memcpy(scores, NET_SCORES((int8_t *)state->work), ${NAME}_SCORE_COUNT * sizeof *scores);
  return ${NAME}_SCORE_COUNT;
}
