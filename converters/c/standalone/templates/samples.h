
/* How an I2S peripheral lays out one channel's value in memory, with the low byte first. */
typedef enum {
  ${NAME}_I2S_16,       /* Two bytes. */
  ${NAME}_I2S_24,       /* Three bytes, packed. */
  ${NAME}_I2S_24_IN_32, /* The low 24 bits of a 32-bit word. The high byte is ignored, so it need not hold the sign. */
  ${NAME}_I2S_32        /* A 32-bit word, or fewer bits at its top, as most microphones give them. */
} ${name}_i2s_format;

/* The slots to take: all of them, for a buffer with just the model's channels, or one of each stereo pair. */
typedef enum { ${NAME}_I2S_ALL, ${NAME}_I2S_LEFT, ${NAME}_I2S_RIGHT } ${name}_i2s_slots;

/* Converts the whole samples in a buffer of so many bytes, writes them to `audio`, and gives their number.
   The two must not overlap. A 16-bit sample is rounded to the nearest, and saturates. */
static inline size_t ${name}_from_i2s(${name}_sample_t *audio, const void *buffer, size_t bytes,
    ${name}_i2s_format format, ${name}_i2s_slots slots) {
  const size_t width = format == ${NAME}_I2S_16 ? 2 : format == ${NAME}_I2S_24 ? 3 : 4;
  const size_t stride = width * (slots == ${NAME}_I2S_ALL ? ${NAME}_CHANNELS : 2), samples = bytes / stride;
  for (size_t i = 0; i < samples * ${NAME}_CHANNELS; i++) {
    const size_t slot = slots == ${NAME}_I2S_ALL ? i : i / ${NAME}_CHANNELS * 2 + (slots == ${NAME}_I2S_RIGHT);
    const unsigned char *const at = (const unsigned char *)buffer + slot * width;
    uint32_t bits = (uint32_t)at[0] << 16 | (uint32_t)at[1] << 24;
    if (format != ${NAME}_I2S_16) bits = bits >> 8 | (uint32_t)at[2] << 24;
    if (format == ${NAME}_I2S_32) bits = bits >> 8 | (uint32_t)at[3] << 24;
    if (sizeof *audio == 2) {
      /* With the sign bit flipped, the values are in order as unsigned numbers. A tie goes to the even one. */
      const uint32_t high = (bits ^ 0x80000000u) >> 16, up = (bits & 0xffffu) + (high & 1) > 0x8000u && high < 0xffffu;
      audio[i] = (${name}_sample_t)((int32_t)(high + up) - 32768);
    } else {
      const int32_t value = bits >> 31 ? -(int32_t)~bits - 1 : (int32_t)bits;
      audio[i] = (${name}_sample_t)((${name}_sample_t)value / 32768 / 65536);
    }
  }
  return samples;
}
