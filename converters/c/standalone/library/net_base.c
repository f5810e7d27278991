//: *
/* The networks use the work area between the front end's calls, for values of these types. */
typedef int16_t MAY_ALIAS net_int16;
typedef int32_t MAY_ALIAS net_int32;

#ifdef __GNUC__
#define NET_ALIGNED __attribute__((aligned(4)))
#define NET_OUTLINED static __attribute__((noinline))
#else
#define NET_ALIGNED
#define NET_OUTLINED static
#endif

#if defined(__clang__)
#define NET_UNROLLED _Pragma("clang loop unroll(full)")
#elif defined(__GNUC__) && __GNUC__ >= 8
#define NET_UNROLLED _Pragma("GCC unroll 8")
#else
#define NET_UNROLLED
#endif

//: net_limited
INLINE int32_t net_limited(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }

//: net_scaled
/* `x * multiplier / 2^(31 + shift)`, rounded after the product and again after the shift, as TFLite defines it. */
INLINE int32_t net_scaled(int32_t x, int32_t multiplier, int shift) {
  if (shift < 0) x = (int32_t)((uint32_t)x << -shift);
  const int32_t y = (int32_t)(((int64_t)x * multiplier + (1 << 30)) >> 31);
  if (shift <= 0) return y;
  const int32_t halves = (y - (y < 0)) >> (shift - 1);
  return (halves >> 1) + (halves & 1);
}

//: net_divided
/* Rounds to the nearest, and a half away from zero. */
INLINE int32_t net_divided(int32_t sum, int32_t count) { return (sum + (sum > 0 ? count / 2 : -count / 2)) / count; }

//: net_share
/* `power / sum` in steps of 1/256, for a power in steps of 2^-31 and a sum in steps of 2^-19. It has the roundings of
   TFLite's softmax: the sum is brought between 1/2 and 1, and three steps of Newton's method invert that. */
static int32_t net_share(int32_t power, int32_t sum) {
  int shift = 34;
  for (; sum < (1 << 30); sum *= 2) shift--;
  int32_t inverse = 1515870810 + net_scaled(sum, -1010580540, 0); /* 48/17 - 32/17 * sum, in steps of 2^-29 */
  for (int i = 0; i < 3; i++) inverse += 4 * net_scaled(inverse, (1 << 29) - net_scaled(sum, inverse, 0), 0);
  return net_scaled(power, inverse >= (1 << 30) ? INT32_MAX : 2 * inverse, smaller(shift, 32));
}
