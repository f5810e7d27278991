//: maximum
/* A NaN in `a` stays, here and in the functions below, so that broken audio does not pass for features. */
INLINE value maximum(value a, value b) { return choose(a < b, b, a); }

//: minimum
INLINE value minimum(value a, value b) { return choose(a > b, b, a); }

//: absolute
INLINE value absolute(value x) { return from_bits(bits_of(x) & INT32_MAX); }

//: reciprocal_or_one
INLINE value reciprocal_or_one(value x) { return 1.0f / choose(x == 0.0f, splat(1.0f), x); }

//: round_down
INLINE value round_down(value x) {
#if LANES > 1
  const value whole = as_values(truncated(x));
  return choose(absolute(x) < 8388608.0f, choose(whole > x, whole - 1.0f, whole), x);
#else
  return floorf(x);
#endif
}

//: reciprocal_root
INLINE value reciprocal_root(value x) {
#if LANES > 1
  /* The vector extensions have no square root. Halving the exponent gives a guess, and Newton's method the rest. */
  const value half = 0.5f * x;
  value root = from_bits(0x5f375a86 - (bits_of(absolute(x)) >> 1));
  root *= 1.5f - half * root * root;
  root *= 1.5f - half * root * root;
  return root + root * (0.5f - half * root * root);
#else
  return 1.0f / sqrtf(x);
#endif
}

//: square_root
INLINE value square_root(value x) {
#if LANES > 1
  return x * reciprocal_root(x);
#elif defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP) && (__ARM_FP & 4)
  /* sqrtf would check the sign first, for errno. */
  __asm__("vsqrt.f32 %0, %1" : "=t"(x) : "t"(x));
  return x;
#else
  return sqrtf(x);
#endif
}

//: logarithm
/* Of a positive number, as a power of two and a series in what is left. That lies between 0.707 and 1.414. */
INLINE value logarithm(value x) {
  const integers above = bits_of(absolute(x)) - 0x3f3504f3;
  const value rest = from_bits((above & 0x7fffff) + 0x3f3504f3);
  const value ratio = (rest - 1.0f) / (rest + 1.0f), square = ratio * ratio;
  const value series = ratio * (2.0f + square * (2.0f / 3 + square * (2.0f / 5 + square * (2.0f / 7))));
  return as_values(above >> 23) * 0.69314718f + series + (x - x);
}

//: exponential
INLINE value exponential(value x) {
#if LANES > 1
  const value limited = minimum(maximum(x, splat(-87.0f)), splat(88.0f));
  const value octaves = round_down(limited * 1.44269504f + 0.5f);
  /* ln 2 is in two parts, so that the first product is exact. */
  const value r = limited - octaves * 0.693359375f + octaves * 2.12194440e-4f;
  const value tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040))));
  return (1.0f + r * (1.0f + r * (0.5f + r * tail))) * from_bits(((truncated(octaves) & 0xff) + 127) % 256 * 0x800000);
#else
  return expf(x);
#endif
}

//: counted
INLINE value counted(size_t count) { return splat((float)count); }
