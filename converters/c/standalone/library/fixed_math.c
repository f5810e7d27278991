//: *
#define LANES 1

/* Samples and the FFT are plain 32-bit words, with one gain for a whole frame. */
typedef int32_t word;
/* What the work area is counted in. */
typedef word slot;

#if HELIUM
#define BUNCH 4
typedef int32x4_t bunch;
#else
#define BUNCH 1
#endif

/* A spectrum spans more than one word holds, so from there on each value has a gain of its own. It stands for
   `mantissa * 2^(exponent - BIAS)`. The mantissa fills 30 bits and a sign, unless both parts are zero. */
typedef struct {
  int32_t mantissa, exponent;
} value;
#define BIAS 256

INLINE slot *work_area(${name}_state *state) { return state->work; }

#if (defined(__thumb__) && !defined(__thumb2__)) || defined(${NAME}_NO_LONG_MULTIPLY)
#define HAS_LONG_MULTIPLY 0
#else
#define HAS_LONG_MULTIPLY 1
#endif

/* The upper half of the 64-bit product. All forms give the same bits. */
INLINE int32_t high_product(int32_t a, int32_t b) {
#if HAS_DSP
  /* A compiler would also work out the lower half, which takes a register. */
  __asm__("smmul %0, %1, %2" : "=r"(a) : "%r"(a), "r"(b));
  return a;
#elif HAS_LONG_MULTIPLY
  return (int32_t)((int64_t)a * b >> 32);
#else
  const int32_t a_high = a >> 16, a_low = a & 0xffff, b_high = b >> 16, b_low = b & 0xffff;
  const int32_t first = a_low * b_high + (int32_t)((uint32_t)a_low * (uint32_t)b_low >> 16);
  const int32_t second = a_high * b_low + (first & 0xffff);
  return a_high * b_high + (first >> 16) + (second >> 16);
#endif
}

INLINE int32_t shifted_up(int32_t x, int bits) { return (int32_t)((uint32_t)x << bits); }

INLINE int32_t shifted_down(int32_t x, int bits) {
#if HAS_DSP
  __asm__("usat %0, #5, %1" : "=r"(bits) : "r"(bits));
  return x >> bits;
#else
  return x >> smaller(bits, 31);
#endif
}

/* All the bits that differ from the sign. */
INLINE int32_t size_bits(int32_t x) { return x ^ (x >> 31); }

/* How far a number with these size bits can be shifted up and stay within 30 bits and a sign. */
INLINE int headroom(int32_t size) {
#ifdef __GNUC__
  return __builtin_clz((unsigned)size << 1 | 1) - 1;
#else
  int bits = -1;
  for (uint32_t rest = (uint32_t)size << 1 | 1; rest < 0x80000000u; rest <<= 1) bits++;
  return bits;
#endif
}

/* These work on bunches of words. */
#if BUNCH > 1
INLINE bunch high_products(bunch a, bunch b) { return vmulhq_s32(a, b); }
INLINE bunch all_shifted_up(bunch x, int bits) { return vshlq_r_s32(x, bits); }
INLINE int32_t highest_of(bunch x) { return vmaxvq_s32(INT32_MIN, x); }
#else
#define high_products high_product
#define all_shifted_up shifted_up
#define highest_of(x) (x)
#endif

//: normalized
INLINE value normalized(int32_t mantissa, int exponent) {
  const int bits = headroom(size_bits(mantissa));
  if (!mantissa || exponent <= bits) return NEW(value){0, 0};
  return NEW(value){shifted_up(mantissa, bits + 1) >> 1, exponent - bits};
}

//: narrowed
static value narrowed(int64_t mantissa, int exponent) {
  for (; mantissa < INT32_MIN || mantissa > INT32_MAX; mantissa >>= 1) exponent++;
  return normalized((int32_t)mantissa, exponent);
}

//: add
OUT_OF_LINE value add(value a, value b) {
  const int exponent = a.exponent > b.exponent ? a.exponent : b.exponent;
  const int32_t sum = shifted_down(a.mantissa, exponent - a.exponent) + shifted_down(b.mantissa, exponent - b.exponent);
  return normalized(sum, exponent);
}

//: subtract
INLINE value subtract(value a, value b) { return add(a, NEW(value){-b.mantissa, b.exponent}); }

//: multiply
OUT_OF_LINE value multiply(value a, value b) {
  return normalized(high_product(2 * a.mantissa, 2 * b.mantissa), a.exponent + b.exponent + 30 - BIAS);
}

//: divide
/* Long division, since not every core has an instruction for it. Anything over zero is zero. */
static value divide(value a, value b) {
  uint32_t rest = (uint32_t)(a.mantissa < 0 ? -a.mantissa : a.mantissa), quotient = 0;
  const uint32_t divisor = 2 * (uint32_t)(b.mantissa < 0 ? -b.mantissa : b.mantissa);
  for (int bit = 0; divisor && bit < 31; bit++, rest *= 2) {
    quotient = 2 * quotient + (rest >= divisor);
    if (rest >= divisor) rest -= divisor;
  }
  const int is_negative = (a.mantissa < 0) != (b.mantissa < 0);
  return normalized(is_negative ? -(int32_t)quotient : (int32_t)quotient, a.exponent - b.exponent - 29 + BIAS);
}

//: is_less
INLINE int is_less(value a, value b) {
  if (a.exponent == b.exponent) return a.mantissa < b.mantissa;
  return a.exponent > b.exponent ? a.mantissa < 0 : b.mantissa > 0;
}

//: maximum
INLINE value maximum(value a, value b) { return is_less(a, b) ? b : a; }

//: minimum
INLINE value minimum(value a, value b) { return is_less(b, a) ? b : a; }

//: absolute
INLINE value absolute(value x) { return x.mantissa < 0 ? normalized(-x.mantissa, x.exponent) : x; }

//: reciprocal_or_one
INLINE value reciprocal_or_one(value x) {
  const value one = {1 << 29, BIAS - 29};
  return x.mantissa ? divide(one, x) : one;
}

//: round_down
static value round_down(value x) {
  return x.exponent >= BIAS ? x : normalized(shifted_down(x.mantissa, BIAS - x.exponent), BIAS);
}

//: interpolated
/* Between the 65 points of a curve that rises by less than 2^24 in each span. `x` runs from 0 up to 2^29. */
INLINE int32_t interpolated(const int32_t *curve, int32_t x) {
  const int32_t *const point = curve + (x >> 23);
  return point[0] + (int32_t)((uint32_t)((point[1] - point[0]) >> 8) * (uint32_t)(x >> 7 & 0xffff) >> 8);
}

//: square_root
INLINE value square_root(value x) {
  const int exponent = x.exponent + 29 + BIAS;
  if (x.mantissa <= 0) return NEW(value){0, 0};
  return NEW(value){interpolated(square_roots[exponent & 1], x.mantissa - (1 << 29)), (exponent >> 1) - 29};
}

//: reciprocal_root
INLINE value reciprocal_root(value x) { return divide(NEW(value){1 << 29, BIAS - 29}, square_root(x)); }

//: logarithm
/* Of a positive number. It is worked out in steps of 2^-22, where ln 2 is 2907270. */
OUT_OF_LINE value logarithm(value x) {
  const int32_t fraction = interpolated(logarithms, x.mantissa & ((1 << 29) - 1));
  return normalized((smaller(x.exponent, 2 * BIAS) + 29 - BIAS) * 2907270 + (fraction >> 7), BIAS - 22);
}

//: exponential
static value exponential(value x) {
  /* x / ln 2, in steps of 2^-22, and up to 256. */
  const int bits = BIAS - 23 - x.exponent;
  const int32_t limit = x.mantissa < 0 ? -(1 << 30) : 1 << 30;
  const int32_t octaves = bits < 0 ? limit : shifted_down(high_product(2 * x.mantissa, 1549082005), bits);
  return normalized(interpolated(powers_of_two, (octaves & 0x3fffff) << 7), (octaves >> 22) + BIAS - 29);
}

//: counted
static value counted(size_t count) {
  int exponent = BIAS;
  for (; count >> 30; count >>= 1) exponent++;
  return normalized((int32_t)count, exponent);
}
