//: mix_down
/* Writes the mean of each sample's channels, times MIXED_FACTOR. A mean that is a whole number stays exact. */
static void mix_down(word *to, const ${name}_sample_t *audio, size_t count) {
  for (const word *const end = to + count; to < end; to++) {
    word sum = 0;
    for (int channel = 0; channel < ${NAME}_CHANNELS; channel++) sum += *audio++;
    *to = sum * (MIXED_FACTOR / ${NAME}_CHANNELS) + sum * (MIXED_FACTOR % ${NAME}_CHANNELS) / ${NAME}_CHANNELS;
  }
}

//: run_filter gather_start
/* Adds the upper half of the product, rounded to the nearest. Every form gives the same bits, in any order of taps. */
INLINE word add_tap(word sum, word sample, word tap) {
#if HAS_DSP
  /* Without `volatile`, gcc moves the loads ahead until it runs out of registers. */
  __asm__ volatile("smmlar %0, %1, %2, %0" : "+r"(sum) : "r"(sample), "r"(tap));
  return sum;
#elif HAS_LONG_MULTIPLY
  return sum + (word)(((int64_t)sample * tap + 0x80000000) >> 32);
#else
  const int32_t high = sample >> 16, low = sample & 0xffff, tap_high = tap >> 16, tap_low = tap & 0xffff;
  const int32_t first = low * tap_high + (int32_t)((uint32_t)low * (uint32_t)tap_low >> 16);
  return sum + high * tap_high + (first >> 16) + ((high * tap_low + (first & 0xffff) + 0x8000) >> 16);
#endif
}

//: run_filter
/* A row holds neighbouring outputs. ROWS_AT_ONCE of them, the taps and a sample fill the processor's registers. */
#if HELIUM
#define ROW_OUTPUTS 4
#define ROWS_AT_ONCE 5
typedef int32x4_t output_row;
/* This instruction takes twice the product, so the table for it holds halved taps. */
INLINE output_row add_taps(output_row sums, word sample, output_row taps) {
  return vqrdmlahq_n_s32(sums, taps, sample);
}
#else
#define ROW_OUTPUTS 1
#define ROWS_AT_ONCE (HAS_LONG_MULTIPLY ? 5 : 1)
typedef word output_row;
INLINE output_row add_taps(output_row sums, word sample, output_row taps) { return add_tap(sums, sample, taps); }
#endif

//: to_samples to_whole_samples
INLINE word within_limit(word x, word limit) { return x < -limit ? -limit : x > limit - 1 ? limit - 1 : x; }

/* Takes outputs in which 1 of PCM is `unit` to the first queue's scale. They are clipped at twice full scale. */
INLINE void to_samples(word *outputs, int count, word unit) {
  for (int i = 0; i < count; i++) outputs[i] = within_limit(outputs[i], 65536 * unit) * (SAMPLE_FACTOR / unit);
}

/* Does the same, but clips and truncates them to 16-bit PCM. */
INLINE void to_whole_samples(word *outputs, int count, word unit) {
  for (int i = 0; i < count; i++) outputs[i] = within_limit(outputs[i] / unit, 32768) * SAMPLE_FACTOR;
}
