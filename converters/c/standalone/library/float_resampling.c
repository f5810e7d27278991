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
INLINE word add_product(word sum, word sample, word tap) { return sum + sample * tap; }

//: run_filter
/* A `row` holds neighbouring outputs. MOST_ROWS of them, the taps and a sample fill the processor's registers. */
#if LANES == 1
#define ROW_WIDTH 1
#define MOST_ROWS 8
typedef word row;
#else
#define ROW_WIDTH (LANES == 4 ? 4 : 8)
#define MOST_ROWS (${NAME}_MAX_LANES > 4 && LANES == 4 ? 10 : 12)
typedef word row __attribute__((vector_size(4 * ROW_WIDTH)));
#endif

INLINE row add_products(row sums, word sample, row taps) { return sums + sample * taps; }
