// Whether a sample is finite, and small enough to be sound. It reads the bits, since -ffast-math assumes no NaN.
static inline int ${name}_is_sound(float sample) {
  const float limit = $impossible_peak;
  uint32_t bits, limit_bits;
  memcpy(&bits, &sample, sizeof bits);
  memcpy(&limit_bits, &limit, sizeof limit_bits);
  return (bits & 0x7fffffffu) < limit_bits;
}
