//: mix_down
INLINE word mean_of_channels(const ${name}_sample_t *sample) {
  float sum = sample[0];
  for (int channel = 1; channel < ${NAME}_CHANNELS; channel++) sum += sample[channel];
  return sum * (${NAME}_INPUT_SCALE / ${NAME}_CHANNELS);
}

/* Writes the mean of each sample's channels, at full scale 1. */
static void mix_down(word *RESTRICT to, const ${name}_sample_t *RESTRICT audio, size_t count) {
  size_t i = 0;
  /* A compiler makes vector code of a loop whose length it knows. */
  for (; i + 16 <= count; i += 16)
    for (size_t j = 0; j < 16; j++) to[i + j] = mean_of_channels(audio + (i + j) * ${NAME}_CHANNELS);
  for (; i < count; i++) to[i] = mean_of_channels(audio + i * ${NAME}_CHANNELS);
  replace_broken(to, count);
}

//: run_filter gather_start
INLINE word add_tap(word sum, word sample, word tap) { return sum + sample * tap; }

//: run_filter
/* A row holds neighbouring outputs. ROWS_AT_ONCE of them, the taps and a sample fill the processor's registers. */
#if LANES == 1
#define ROW_OUTPUTS 1
#define ROWS_AT_ONCE 8
typedef word output_row;
#else
#define ROW_OUTPUTS (LANES == 4 ? 4 : 8)
#define ROWS_AT_ONCE (${NAME}_MAX_LANES > 4 && LANES == 4 ? 10 : 12)
typedef word output_row __attribute__((vector_size(4 * ROW_OUTPUTS)));
#endif

INLINE output_row add_taps(output_row sums, word sample, output_row taps) { return sums + sample * taps; }
