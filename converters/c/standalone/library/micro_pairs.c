//: load_pairs apply_micro_window
/* The microfrontend's numbers are whole, and each shift rounds as TFLite Micro's does. Its FFT works on pairs of int16.
   `pairs` is a bunch of them in registers. The functions on it have three forms, which give the same bits. */
typedef integers MAY_ALIAS whole;
#if LANES > 1
typedef whole pair_part;
#else
typedef int16_t MAY_ALIAS pair_part;
#endif
typedef struct MAY_ALIAS {
  pair_part re, im;
} pair;

/* A table of these can be read a word at a time. */
typedef union {
  struct {
    int16_t re, im;
  } parts;
  int32_t both;
} twiddle;

#if BUNCH > 1
typedef int16x8_t pairs;

INLINE pairs load_pairs(const pair *from, int count) { return (pairs)load_bunch(from, count); }
INLINE pairs load_pairs_backwards(const pair *from, int count) { return (pairs)load_strided(from, -1, count); }
INLINE void store_pairs(pair *to, pairs z, int count) { store_bunch(to, (bunch)z, count); }
INLINE void scatter_pairs(pair *to, const uint16_t *places, pairs z, int count) {
  scatter(to, IS_FULL(count) ? vldrhq_u32(places) : vldrhq_z_u32(places, MASK(count)), (bunch)z, count);
}

INLINE pairs pair_plus(pairs a, pairs b) { return vaddq_s16(a, b); }
INLINE pairs pair_minus(pairs a, pairs b) { return vsubq_s16(a, b); }
INLINE pairs pair_plus_turned(pairs a, pairs b) { return vcaddq_rot270_s16(a, b); }
INLINE pairs pair_minus_turned(pairs a, pairs b) { return vcaddq_rot90_s16(a, b); }
INLINE pairs conjugate(pairs z) { return z * NEW(pairs){1, -1, 1, -1, 1, -1, 1, -1}; }
INLINE pairs amplified(pairs z, integers gain) { return vmulq_n_s16(z, (int16_t)gain); }
INLINE pairs divided(pairs z, int radix) { return vqrdmulhq_n_s16(z, (int16_t)(32767 / radix)); }

/* These instructions saturate, which a pair that was divided by 4 never needs. */
INLINE pairs twiddled_quarter(pairs z, const twiddle *from, int count) {
  const pairs w = (pairs)load_bunch(from, count);
  return vqrdmladhxq_s16(vqrdmlsdhq_s16(vuninitializedq_s16(), z, w), z, w);
}

INLINE pairs twiddled_pairs(pairs z, const twiddle *from, int count) {
  const pairs w = (pairs)load_bunch(from, count), swapped = vrev32q_s16(w);
  const int32x4_t re = vmullbq_int_s16(z, w) - vmulltq_int_s16(z, w);
  const int32x4_t im = vmullbq_int_s16(z, swapped) + vmulltq_int_s16(z, swapped);
  return vrshrntq_n_s32(vrshrnbq_n_s32(z, re, 15), im, 15);
}

INLINE bunch power_of_parts(pairs re, pairs im) { return (bunch)(vmullbq_int_s16(re, re) + vmulltq_int_s16(im, im)); }
INLINE bunch power_of_sum(pairs a, pairs b) { return power_of_parts(vhaddq_s16(a, b), vhaddq_s16(a, b)); }
INLINE bunch power_of_difference(pairs a, pairs b) { return power_of_parts(vhsubq_s16(a, b), vhsubq_s16(b, a)); }

#elif HAS_DSP && LANES == 1
typedef int32_t MAY_ALIAS pairs;

/* Makes a function of one instruction. Not every compiler has intrinsics for these. */
#define PAIR_FUNCTION(name, instruction) \
  INLINE int32_t name(int32_t a, int32_t b) { \
    int32_t result; \
    __asm__(instruction : "=r"(result) : "r"(a), "r"(b)); \
    return result; \
  }
#define ROUNDED_PAIR_FUNCTION(name, instruction) \
  INLINE int32_t name(int32_t a, int32_t b) { \
    int32_t result; \
    __asm__(instruction " %0, %1, %2, %3" : "=r"(result) : "r"(a), "r"(b), "r"(16384)); \
    return result; \
  }
PAIR_FUNCTION(pair_plus, "sadd16 %0, %1, %2")
PAIR_FUNCTION(pair_minus, "ssub16 %0, %1, %2")
PAIR_FUNCTION(pair_plus_turned, "ssax %0, %1, %2")
PAIR_FUNCTION(pair_minus_turned, "sasx %0, %1, %2")
PAIR_FUNCTION(halved_sum, "shadd16 %0, %1, %2")
PAIR_FUNCTION(halved_difference, "shsub16 %0, %1, %2")
PAIR_FUNCTION(inner_product, "smuad %0, %1, %2")
PAIR_FUNCTION(low_times_low, "smulbb %0, %1, %2")
PAIR_FUNCTION(low_times_high, "smulbt %0, %1, %2")
PAIR_FUNCTION(low_and_high, "pkhbt %0, %1, %2")
PAIR_FUNCTION(low_and_raised_4, "pkhbt %0, %1, %2, lsl #4")
PAIR_FUNCTION(shifted_15_and_high, "pkhtb %0, %2, %1, asr #15")
PAIR_FUNCTION(shifted_16_and_high, "pkhtb %0, %2, %1, asr #16")
ROUNDED_PAIR_FUNCTION(real_product, "smlsd")
ROUNDED_PAIR_FUNCTION(imaginary_product, "smladx")

INLINE pairs load_pairs(const pair *from, int count) { return load_bunch((const pairs *)from, count); }
INLINE void store_pairs(pair *to, pairs z, int count) { store_bunch((pairs *)to, z, count); }

INLINE pairs conjugate(pairs z) { return low_and_high(z, pair_minus(0, z)); }
/* The mask clears what the lower half carries into the upper. */
INLINE pairs amplified(pairs z, integers gain) { return (pairs)((uint32_t)z * (uint32_t)gain) & ~((gain - 1) << 16); }

/* Twice the factor leaves each result in the upper half of its product. */
INLINE pairs divided(pairs z, int radix) {
  int32_t re, im;
  __asm__("smlabb %0, %1, %2, %3" : "=r"(re) : "r"(z), "r"(32767 / radix * 2), "r"(32768));
  __asm__("smlatb %0, %1, %2, %3" : "=r"(im) : "r"(z), "r"(32767 / radix * 2), "r"(32768));
  return shifted_16_and_high(re, im);
}

INLINE pairs twiddled_pairs(pairs z, const twiddle *from, int count) {
  const int32_t w = load_bunch(&from->both, count);
  return shifted_15_and_high(real_product(z, w), (int32_t)((uint32_t)imaginary_product(z, w) << 1));
}

/* The magnitude of -32768 is 32768, as an unsigned half. */
INLINE pairs magnitudes(pairs z) {
  int32_t result;
  __asm__("ssub16 %0, %2, %1\n\tsel %0, %0, %1" : "=&r"(result) : "r"(z), "r"(0));
  return result;
}

INLINE int32_t power_of_sum(pairs a, pairs b) { return inner_product(halved_sum(a, b), halved_sum(a, b)); }
INLINE int32_t power_of_difference(pairs a, pairs b) {
  const pairs z = low_and_high(halved_difference(a, b), halved_difference(b, a));
  return inner_product(z, z);
}

#else
typedef struct {
  integers re, im;
} pairs;

/* What an int16 would hold. A loud enough sound does overflow the FFT. */
INLINE integers as_int16(integers x) {
#if LANES > 1
  return ((x + 32768) & 65535) - 32768;
#else
  return (int16_t)x;
#endif
}

INLINE pairs load_pairs(const pair *from, int count) { return NEW(pairs){load_bunch(&from->re, count), from->im}; }
INLINE void store_pairs(pair *to, pairs z, int count) {
  store_bunch(&to->re, (pair_part)z.re, count), to->im = (pair_part)z.im;
}

INLINE pairs pair_plus(pairs a, pairs b) { return NEW(pairs){a.re + b.re, a.im + b.im}; }
INLINE pairs pair_minus(pairs a, pairs b) { return NEW(pairs){a.re - b.re, a.im - b.im}; }
/* `b` is turned, which is to say multiplied by -i. */
INLINE pairs pair_plus_turned(pairs a, pairs b) { return NEW(pairs){a.re + b.im, a.im - b.re}; }
INLINE pairs pair_minus_turned(pairs a, pairs b) { return NEW(pairs){a.re - b.im, a.im + b.re}; }
INLINE pairs conjugate(pairs z) { return NEW(pairs){z.re, -z.im}; }
INLINE pairs amplified(pairs z, integers gain) { return NEW(pairs){z.re * gain, z.im * gain}; }
INLINE integers rounded_product(integers product) { return (product + 16384) >> 15; }

INLINE pairs divided(pairs z, int radix) {
  const int32_t factor = 32767 / radix;
  return NEW(pairs){rounded_product(as_int16(z.re) * factor), rounded_product(as_int16(z.im) * factor)};
}

INLINE pairs twiddled_pairs(pairs z, const twiddle *from, int count) {
  const int32_t cosine = load_bunch(&from->parts.re, count), sine = from->parts.im;
  return NEW(pairs){rounded_product(z.re * cosine - z.im * sine), rounded_product(z.re * sine + z.im * cosine)};
}

/* These give the power of half the sum or the difference, each part of which is rounded down. */
INLINE integers power_of_half(integers re, integers im) { return (re >> 1) * (re >> 1) + (im >> 1) * (im >> 1); }
INLINE integers power_of_sum(pairs a, pairs b) { return power_of_half(a.re + as_int16(b.re), a.im + as_int16(b.im)); }
INLINE integers power_of_difference(pairs a, pairs b) {
  return power_of_half(a.re - as_int16(b.re), as_int16(b.im) - a.im);
}
#endif

#if BUNCH == 1
#define load_pairs_backwards load_pairs
#define scatter_pairs(to, places, z, count) store_pairs((to) + *(places), z, count)
#define twiddled_quarter twiddled_pairs
#endif
