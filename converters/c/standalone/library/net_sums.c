//: net_positions net_depthwise
/* An int8 layer works on blocks of four outputs. Each processor has its own form of the steps below, and all give the
   same bits. A block's weights are stored as four bytes of each output in turn, which suits all of them.

     net_biases     a block's sums before any product
     net_block      those plus a row of inputs times the weights, for up to NET_BLOCKS blocks. `length` is in fours.
     net_dot        the products for one output, whose weights lie in a row
     net_multiply   adds the products of four channels of an input, less its zero point, and of their weights
     net_narrow     rounds twice as net_scaled does, for shifts of 2 or more, and stores four bytes */

/* The multipliers are doubled, which wraps them to 2^32 less. A product's high word, plus the other factor, is then
   what net_scaled gets first. The shifts are one less than net_scaled's. */
typedef struct {
  int32_t bias[4], multiplier[4];
  int8_t shift[4];
} net_scales;

INLINE int32_t net_word(const void *bytes) {
  int32_t four;
  memcpy(&four, bytes, sizeof four);
  return four;
}

#if defined(__GNUC__) && defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#if defined(__AVX2__)
#define NET_AVX2
#elif defined(__ARM_NEON) && defined(__aarch64__)
#define NET_NEON
#elif HELIUM
#define NET_HELIUM
#elif defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED) && defined(__thumb2__)
#define NET_DSP
#endif
#endif

#if defined(NET_AVX2)
#include <immintrin.h>

typedef __m128i net_sums;
#define NET_BLOCKS 4

INLINE __m128i net_load(const void *bytes) { return _mm_loadu_si128((const __m128i *)bytes); }
INLINE __m128i net_widened(const int8_t *bytes) { return _mm_cvtepi8_epi32(_mm_cvtsi32_si128(net_word(bytes))); }
INLINE net_sums net_biases(const net_scales *scales) { return net_load(scales->bias); }

INLINE void net_block(net_sums *sums, int blocks, const int8_t *x, const int8_t *weights, int length) {
  __m256i halves[NET_BLOCKS];
  NET_UNROLLED for (int block = 0; block < blocks; block++) halves[block] = _mm256_setzero_si256();
  for (int i = 0; i < length; i += 4) {
    const __m256i inputs = _mm256_cvtepi8_epi16(_mm_set1_epi32(net_word(x + i)));
    NET_UNROLLED for (int block = 0; block < blocks; block++) {
      const __m256i wide = _mm256_cvtepi8_epi16(net_load(weights + 4 * (block * length + i)));
      halves[block] = _mm256_add_epi32(halves[block], _mm256_madd_epi16(inputs, wide));
    }
  }
  NET_UNROLLED for (int block = 0; block < blocks; block++) {
    const __m128i low = _mm256_castsi256_si128(halves[block]), high = _mm256_extracti128_si256(halves[block], 1);
    sums[block] = _mm_add_epi32(sums[block], _mm_hadd_epi32(low, high));
  }
}

INLINE int32_t net_dot(const int8_t *x, const int8_t *weights, int length) {
  __m256i halves = _mm256_setzero_si256();
  int i = 0;
  for (; i + 16 <= length; i += 16) {
    const __m256i inputs = _mm256_cvtepi8_epi16(net_load(x + i));
    halves = _mm256_add_epi32(halves, _mm256_madd_epi16(inputs, _mm256_cvtepi8_epi16(net_load(weights + i))));
  }
  __m128i sums = _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
  for (; i < length; i += 4) sums = _mm_add_epi32(sums, _mm_mullo_epi32(net_widened(x + i), net_widened(weights + i)));
  sums = _mm_hadd_epi32(sums, sums);
  return _mm_cvtsi128_si32(_mm_hadd_epi32(sums, sums));
}

/* The high half of each weight is cleared, so that a product of pairs is the plain product. */
INLINE net_sums net_multiply(net_sums sums, const int8_t *x, const int8_t *weights, int32_t zero) {
  const __m128i inputs = _mm_sub_epi32(net_widened(x), _mm_set1_epi32(zero));
  return _mm_add_epi32(sums, _mm_madd_epi16(inputs, _mm_and_si128(net_widened(weights), _mm_set1_epi32(0xffff))));
}

INLINE void net_narrow(int8_t *out, net_sums sums, const net_scales *scales, int32_t zero) {
  const __m128i multipliers = net_load(scales->multiplier), half = _mm_set1_epi64x(1LL << 31);
  const __m128i even = _mm_add_epi64(_mm_mul_epi32(sums, multipliers), half);
  const __m128i odd = _mm_add_epi64(_mm_mul_epi32(_mm_srli_epi64(sums, 32), _mm_srli_epi64(multipliers, 32)), half);
  __m128i y = _mm_add_epi32(_mm_blend_epi32(_mm_srli_epi64(even, 32), odd, 10), sums);
  y = _mm_srav_epi32(_mm_add_epi32(y, _mm_srai_epi32(y, 31)), net_widened(scales->shift));
  y = _mm_srai_epi32(_mm_add_epi32(y, _mm_set1_epi32(2 * zero + 1)), 1);
  y = _mm_packs_epi32(y, y);
  const int32_t bytes = _mm_cvtsi128_si32(_mm_packs_epi16(y, y));
  memcpy(out, &bytes, sizeof bytes);
}

#elif defined(NET_NEON)
#include <arm_neon.h>

typedef int32x4_t net_sums;
#define NET_BLOCKS 4

INLINE int8x16_t net_repeated(const int8_t *bytes) { return vreinterpretq_s8_s32(vdupq_n_s32(net_word(bytes))); }
INLINE int16x4_t net_widened(const int8_t *bytes) { return vget_low_s16(vmovl_s8(vget_low_s8(net_repeated(bytes)))); }
INLINE net_sums net_biases(const net_scales *scales) { return vld1q_s32(scales->bias); }

INLINE void net_block(net_sums *sums, int blocks, const int8_t *x, const int8_t *weights, int length) {
  int32x4_t low[NET_BLOCKS], high[NET_BLOCKS];
  NET_UNROLLED for (int block = 0; block < blocks; block++) low[block] = high[block] = vdupq_n_s32(0);
  for (int i = 0; i < length; i += 4) {
    const int8x16_t inputs = net_repeated(x + i);
    NET_UNROLLED for (int block = 0; block < blocks; block++) {
      const int8x16_t bytes = vld1q_s8(weights + 4 * (block * length + i));
      low[block] = vpadalq_s16(low[block], vmull_s8(vget_low_s8(inputs), vget_low_s8(bytes)));
      high[block] = vpadalq_s16(high[block], vmull_high_s8(inputs, bytes));
    }
  }
  NET_UNROLLED for (int block = 0; block < blocks; block++)
    sums[block] = vaddq_s32(sums[block], vpaddq_s32(low[block], high[block]));
}

INLINE int32_t net_dot(const int8_t *x, const int8_t *weights, int length) {
  int32x4_t sums = vdupq_n_s32(0);
  int i = 0;
  for (; i + 8 <= length; i += 8) sums = vpadalq_s16(sums, vmull_s8(vld1_s8(x + i), vld1_s8(weights + i)));
  return vaddvq_s32(i < length ? vmlal_s16(sums, net_widened(x + i), net_widened(weights + i)) : sums);
}

INLINE net_sums net_multiply(net_sums sums, const int8_t *x, const int8_t *weights, int32_t zero) {
  return vmlal_s16(sums, vsub_s16(net_widened(x), vdup_n_s16((int16_t)zero)), net_widened(weights));
}

INLINE void net_narrow(int8_t *out, net_sums sums, const net_scales *scales, int32_t zero) {
  const uint32x4_t multipliers = vshrq_n_u32(vreinterpretq_u32_s32(vld1q_s32(scales->multiplier)), 1);
  int32x4_t y = vqrdmulhq_s32(sums, vreinterpretq_s32_u32(multipliers));
  y = vrshlq_s32(vsraq_n_s32(y, y, 31), vmvnq_s32(vmovl_s16(net_widened(scales->shift))));
  const int16x4_t halves = vqmovn_s32(vaddq_s32(y, vdupq_n_s32(zero)));
  const int32_t bytes = vget_lane_s32(vreinterpret_s32_s8(vqmovn_s16(vcombine_s16(halves, halves))), 0);
  memcpy(out, &bytes, sizeof bytes);
}

#elif defined(NET_HELIUM)
typedef int32x4_t net_sums;
#define NET_BLOCKS 1
#define NET_TAP_BLOCKS 4

INLINE net_sums net_biases(const net_scales *scales) { return vldrwq_s32(scales->bias); }

/* VLD4 sorts 64 bytes into 16 weights of each output. The last load may go 48 bytes past the block, under zeros. */
INLINE void net_add_sixteen(int32_t *totals, int8x16_t inputs, const int8_t *weights) {
  const int32x4x4_t rows = vld4q_s32((const int32_t *)(const void *)weights);
  NET_UNROLLED for (int i = 0; i < 4; i++)
    totals[i] = vmladavaq_s8(totals[i], inputs, vreinterpretq_s8_s32(rows.val[i]));
}

INLINE void net_block(net_sums *sums, int blocks, const int8_t *x, const int8_t *weights, int length) {
  int32_t totals[4] = {0, 0, 0, 0};
  for (unsigned count = (unsigned)length >> 4; count; count--, x += 16, weights += 64)
    net_add_sixteen(totals, vldrbq_s8(x), weights);
  if (length & 15) net_add_sixteen(totals, vldrbq_z_s8(x, vctp8q((uint32_t)length & 15)), weights);
  const int32x4_t first = vsetq_lane_s32(totals[1], vdupq_n_s32(totals[0]), 1);
  (void)blocks, *sums = vaddq_s32(*sums, vsetq_lane_s32(totals[3], vsetq_lane_s32(totals[2], first, 2), 3));
}

INLINE int32_t net_dot(const int8_t *x, const int8_t *weights, int length) {
  const mve_pred16_t rest = vctp8q((uint32_t)length & 15);
  int32_t sum = 0;
  for (int count = length >> 4; count > 0; count--, x += 16, weights += 16)
    sum = vmladavaq_s8(sum, vldrbq_s8(x), vldrbq_s8(weights));
  return vmladavaq_s8(sum, vldrbq_z_s8(x, rest), vldrbq_z_s8(weights, rest));
}

INLINE net_sums net_multiply(net_sums sums, const int8_t *x, const int8_t *weights, int32_t zero) {
  return vaddq_s32(sums, vmulq_s32(vsubq_n_s32(vldrbq_s32(x), zero), vldrbq_s32(weights)));
}

INLINE void net_narrow(int8_t *out, net_sums sums, const net_scales *scales, int32_t zero) {
  int32x4_t y = vaddq_s32(vrmulhq_s32(sums, vldrwq_s32(scales->multiplier)), sums);
  y = vaddq_n_s32(vrshlq_s32(vaddq_s32(y, vshrq_n_s32(y, 31)), vmvnq_s32(vldrbq_s32(scales->shift))), zero);
  const int16x8_t halves = vqmovnbq_s32(vreinterpretq_s16_s32(y), y);
  vstrbq_s32(out, vreinterpretq_s32_s8(vqmovnbq_s16(vreinterpretq_s8_s16(halves), halves)));
}

#else
/* A sum wraps, as it does in the other forms. */
typedef struct {
  uint32_t a, b, c, d;
} net_sums;
#define NET_BLOCKS 1

INLINE net_sums net_biases(const net_scales *scales) {
  const int32_t *const bias = scales->bias;
  return NEW(net_sums){(uint32_t)bias[0], (uint32_t)bias[1], (uint32_t)bias[2], (uint32_t)bias[3]};
}

#if defined(NET_DSP)
/* The loops are in assembly, since they fill the registers, and a compiler spills them at some levels of optimization.
   SXTB16 widens a word's even bytes, or after a rotation its odd ones, and SMLAD adds two products. */
#define NET_FOUR_PRODUCTS(sum, bytes)                                                  \
  "sxtb16 %[t], %[" #bytes "]\n smlad %[" #sum "], %[p], %[t], %[" #sum "]\n"          \
  "sxtb16 %[t], %[" #bytes "], ror #8\n smlad %[" #sum "], %[q], %[t], %[" #sum "]\n"
#define NET_FOUR_INPUTS "ldr %[q], [%[x]], #4\n sxtb16 %[p], %[q]\n sxtb16 %[q], %[q], ror #8\n"

INLINE void net_block(net_sums *sums, int blocks, const int8_t *x, const int8_t *weights, int length) {
  uint32_t a = sums->a, b = sums->b, c = sums->c, d = sums->d, p, q, t, u, v;
  __asm__("1:" NET_FOUR_INPUTS
          "ldrd %[u], %[v], [%[w]], #16\n" NET_FOUR_PRODUCTS(a, u) NET_FOUR_PRODUCTS(b, v)
          "ldrd %[u], %[v], [%[w], #-8]\n" NET_FOUR_PRODUCTS(c, u) NET_FOUR_PRODUCTS(d, v)
          "subs %[n], %[n], #4\n bne 1b"
          : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [x] "+r"(x), [w] "+r"(weights), [n] "+r"(length),
            [p] "=&r"(p), [q] "=&r"(q), [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v)
          :
          : "cc", "memory");
  (void)blocks, *sums = NEW(net_sums){a, b, c, d};
}

INLINE int32_t net_dot(const int8_t *x, const int8_t *weights, int length) {
  int32_t a = 0, p, q, t, u;
  __asm__("1:" NET_FOUR_INPUTS "ldr %[u], [%[w]], #4\n" NET_FOUR_PRODUCTS(a, u) "subs %[n], %[n], #4\n bne 1b"
          : [a] "+r"(a), [x] "+r"(x), [w] "+r"(weights), [n] "+r"(length), [p] "=&r"(p), [q] "=&r"(q), [t] "=&r"(t),
            [u] "=&r"(u)
          :
          : "cc", "memory");
  return a;
}

INLINE net_sums net_multiply(net_sums sums, const int8_t *x, const int8_t *weights, int32_t zero) {
  int32_t u = net_word(x), v = net_word(weights), p, t;
  __asm__("sxtab16 %[p], %[z], %[u]\n sxtb16 %[t], %[v]\n"
          "smlabb %[a], %[p], %[t], %[a]\n smlatt %[c], %[p], %[t], %[c]\n"
          "sxtab16 %[p], %[z], %[u], ror #8\n sxtb16 %[t], %[v], ror #8\n"
          "smlabb %[b], %[p], %[t], %[b]\n smlatt %[d], %[p], %[t], %[d]"
          : [a] "+r"(sums.a), [b] "+r"(sums.b), [c] "+r"(sums.c), [d] "+r"(sums.d), [p] "=&r"(p), [t] "=&r"(t)
          : [u] "r"(u), [v] "r"(v), [z] "r"(((uint32_t)-zero & 0xffff) * 0x10001));
  return sums;
}

INLINE int8_t net_narrowed(int32_t x, int32_t multiplier, int shift, int32_t zero) {
  int32_t y;
  __asm__("smmlar %0, %1, %2, %1" : "=r"(y) : "r"(x), "r"(multiplier));
  __asm__("ssat %0, #8, %1, asr #1" : "=r"(y) : "r"(((y + (y >> 31)) >> shift) + (2 * zero + 1)) : "cc");
  return (int8_t)y;
}

#else
INLINE uint32_t net_four_products(const int8_t *x, const int8_t *w) {
  return (uint32_t)(x[0] * w[0] + x[1] * w[1] + x[2] * w[2] + x[3] * w[3]);
}

INLINE void net_block(net_sums *sums, int blocks, const int8_t *x, const int8_t *weights, int length) {
  net_sums own = *sums;
  for (const int8_t *const stop = x + length; x != stop; x += 4, weights += 16) {
    own.a += net_four_products(x, weights), own.b += net_four_products(x, weights + 4);
    own.c += net_four_products(x, weights + 8), own.d += net_four_products(x, weights + 12);
  }
  (void)blocks, *sums = own;
}

INLINE int32_t net_dot(const int8_t *x, const int8_t *weights, int length) {
  int32_t sum = 0;
  for (int i = 0; i < length; i += 4) sum += (int32_t)net_four_products(x + i, weights + i);
  return sum;
}

INLINE net_sums net_multiply(net_sums sums, const int8_t *x, const int8_t *weights, int32_t zero) {
  sums.a += (uint32_t)((x[0] - zero) * weights[0]), sums.b += (uint32_t)((x[1] - zero) * weights[1]);
  sums.c += (uint32_t)((x[2] - zero) * weights[2]), sums.d += (uint32_t)((x[3] - zero) * weights[3]);
  return sums;
}

NET_OUTLINED int8_t net_narrowed(int32_t x, int32_t multiplier, int shift, int32_t zero) {
  return (int8_t)net_limited(net_scaled(x, (int32_t)((uint32_t)multiplier >> 1), shift + 1) + zero, -128, 127);
}
#endif

INLINE void net_narrow(int8_t *out, net_sums sums, const net_scales *scales, int32_t zero) {
  const uint32_t totals[4] = {sums.a, sums.b, sums.c, sums.d};
  NET_UNROLLED for (int i = 0; i < 4; i++)
    out[i] = net_narrowed((int32_t)totals[i], scales->multiplier[i], scales->shift[i], zero);
}
#endif

/* The blocks that a depthwise convolution takes at once. */
#ifndef NET_TAP_BLOCKS
#define NET_TAP_BLOCKS NET_BLOCKS
#endif

/* How a layer's sums become its outputs. LiteRT's reference kernels round a dense layer once, and others twice.
   NET_TWICE_FAST is for a layer whose shifts are all 2 or more. */
typedef enum { NET_TWICE_FAST, NET_TWICE, NET_ONCE } net_rounding;

/* For output `i` of a block, with any rounding. Its sum has had its bias. */
NET_OUTLINED int8_t net_output(uint32_t sum, const net_scales *scales, int i, int32_t zero, net_rounding rounding) {
  const int32_t x = (int32_t)sum, multiplier = (int32_t)((uint32_t)scales->multiplier[i] >> 1);
  int64_t y;
  if (rounding == NET_ONCE) y = ((((int64_t)x * multiplier - (x < 0)) >> (31 + scales->shift[i])) + 1) >> 1;
  else y = net_scaled(x, multiplier, scales->shift[i] + 1);
  return (int8_t)(y < -128 - zero ? -128 : y > 127 - zero ? 127 : y + zero);
}

NET_OUTLINED void net_outputs(int8_t *out, net_sums sums, const net_scales *scales, int32_t zero,
                              net_rounding rounding) {
  uint32_t totals[4];
  memcpy(totals, &sums, sizeof totals);
  for (int i = 0; i < 4; i++) out[i] = net_output(totals[i], scales, i, zero, rounding);
}

INLINE void net_store(int8_t *out, net_sums sums, const net_scales *scales, int32_t zero, net_rounding rounding) {
  if (rounding == NET_TWICE_FAST) net_narrow(out, sums, scales, zero);
  else net_outputs(out, sums, scales, zero, rounding);
}
