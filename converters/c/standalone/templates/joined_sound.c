/* Counts the samples before the first that is NaN, infinite or huge. That one would stay in a network's memory. */
static size_t net_sound_samples(const ${name}_sample_t *audio, size_t samples) {
  const float peak = $impossible_peak;
  uint32_t limit, bits, broken = 0;
  size_t count = 0;
  memcpy(&limit, &peak, sizeof limit);
  /* Sixteen at a time suit a compiler's vectors. */
  for (; count + 16 <= samples * ${NAME}_CHANNELS; count += 16) {
    for (size_t i = 0; i < 16; i++)
      memcpy(&bits, audio + count + i, sizeof bits), broken |= limit - 1 - (bits << 1 >> 1);
    if (broken >> 31) break;
  }
  for (; count < samples * ${NAME}_CHANNELS; count++)
    if (memcpy(&bits, audio + count, sizeof bits), bits << 1 >> 1 >= limit) break;
  return count / ${NAME}_CHANNELS;
}
