//: *
#include <math.h>

/* Each SIMD lane holds a frame of its own, so that all arithmetic reads as scalar code and needs no shuffles. */
#if defined(${NAME}_LANES)
#define LANES ${NAME}_LANES
#elif !(defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 9)) || __FLT_EVAL_METHOD__ == 2
#define LANES 1
#elif defined(__AVX512F__) && ${NAME}_MAX_LANES >= 16
#define LANES 16
#elif defined(__AVX__) && ${NAME}_MAX_LANES >= 8
#define LANES 8
#elif ${NAME}_MAX_LANES >= 4 && (defined(__SSE2__) || defined(__wasm_simd128__) || \
                                 (defined(__ARM_NEON) && (defined(__aarch64__) || defined(__clang__))))
#define LANES 4
#else
#define LANES 1
#endif

#if LANES > ${NAME}_MAX_LANES || (LANES != 1 && LANES != 4 && LANES != 8 && LANES != 16)
#error "${NAME}_LANES must be 1, 4, 8 or 16, and at most ${NAME}_MAX_LANES."
#endif

typedef float word;

#if LANES == 1
typedef float value;
typedef int32_t integers;

INLINE value splat(float x) { return x; }
INLINE value choose(int condition, value yes, value no) { return condition ? yes : no; }
INLINE int lanes_under(int count) { return count > 0; }
INLINE value as_values(integers x) { return (float)x; }
INLINE integers truncated(value x) { return (int32_t)x; }
INLINE integers bits_of(value x) { integers bits; memcpy(&bits, &x, sizeof bits); return bits; }
INLINE value from_bits(integers bits) { value x; memcpy(&x, &bits, sizeof x); return x; }
#define LANE(x, lane) (x)
#else
typedef float value __attribute__((vector_size(4 * LANES)));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));

INLINE value splat(float x) { return x - NEW(value){0}; }
INLINE value choose(integers condition, value yes, value no) {
  return (value)((condition & (integers)yes) | (~condition & (integers)no));
}
INLINE integers lanes_under(int count) {
  static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  integers lanes;
  memcpy(&lanes, numbers, sizeof lanes);
  return lanes < count;
}
INLINE value as_values(integers x) { return __builtin_convertvector(x, value); }
INLINE integers truncated(value x) { return __builtin_convertvector(x, integers); }
INLINE integers bits_of(value x) { return (integers)x; }
INLINE value from_bits(integers bits) { return (value)bits; }
#define LANE(x, lane) (x)[lane]
#endif

#if HELIUM == 3 && LANES == 1
#define BUNCH 4
typedef float32x4_t bunch;
#else
#define BUNCH 1
#endif

/* What the work area is counted in. */
typedef value slot;

INLINE slot *work_area(${name}_state *state) {
  return (slot *)(state->work + -(uintptr_t)state->work % sizeof(slot) / sizeof(word));
}

//: transpose shifted_in
#if LANES > 1
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, NEW(integers){__VA_ARGS__})
#endif

#define ZIP(i) i, LANES + i, i + 1, LANES + i + 1
#define FOUR(i) i, i + 1, i + 2, i + 3
#if LANES == 4
#define EACH_FOUR(F, i) F(i)
#define EACH_LANE(F) F(0) F(1) F(2) F(3)
#elif LANES == 8
#define EACH_FOUR(F, i) F(i), F(i + 4)
#define EACH_LANE(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#else
#define EACH_FOUR(F, i) F(i), F(i + 4), F(i + 8), F(i + 12)
#define EACH_LANE(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#endif

/* Transposes each square of four lanes in four rows. */
INLINE void transpose_fours(value *row) {
  const value a = SHUFFLE(row[0], row[2], EACH_FOUR(ZIP, 0)), b = SHUFFLE(row[0], row[2], EACH_FOUR(ZIP, 2));
  const value c = SHUFFLE(row[1], row[3], EACH_FOUR(ZIP, 0)), d = SHUFFLE(row[1], row[3], EACH_FOUR(ZIP, 2));
  row[0] = SHUFFLE(a, c, EACH_FOUR(ZIP, 0)), row[1] = SHUFFLE(a, c, EACH_FOUR(ZIP, 2));
  row[2] = SHUFFLE(b, d, EACH_FOUR(ZIP, 0)), row[3] = SHUFFLE(b, d, EACH_FOUR(ZIP, 2));
}

/* Transposes the squares among each other, for one row of each. */
INLINE void transpose_squares(value *row) {
#if LANES == 8
  const value a = row[0], b = row[4];
  row[0] = SHUFFLE(a, b, FOUR(0), FOUR(8)), row[4] = SHUFFLE(a, b, FOUR(4), FOUR(12));
#elif LANES == 16
#define EVEN FOUR(0), FOUR(8), FOUR(16), FOUR(24)
#define ODD FOUR(4), FOUR(12), FOUR(20), FOUR(28)
  const value a = SHUFFLE(row[0], row[4], EVEN), b = SHUFFLE(row[0], row[4], ODD);
  const value c = SHUFFLE(row[8], row[12], EVEN), d = SHUFFLE(row[8], row[12], ODD);
  row[0] = SHUFFLE(a, c, EVEN), row[4] = SHUFFLE(b, d, EVEN);
  row[8] = SHUFFLE(a, c, ODD), row[12] = SHUFFLE(b, d, ODD);
#else
  (void)row;
#endif
}

/* A square of LANES rows. The strides count floats. */
INLINE void transpose(float *to, size_t to_stride, const float *from, size_t from_stride) {
  value row[LANES];
#define LOAD(i) memcpy(&row[i], from + i * from_stride, sizeof(value));
#define FOURS(i) if (i % 4 == 0) transpose_fours(row + i / 4 * 4);
#define SQUARES(i) if (i < 4) transpose_squares(row + i % 4);
#define STORE(i) memcpy(to + i * to_stride, &row[i], sizeof(value));
  EACH_LANE(LOAD) EACH_LANE(FOURS) EACH_LANE(SQUARES) EACH_LANE(STORE)
}

/* Each lane takes the next one's value, and the last takes a new one. */
INLINE value shifted_in(value x, float last) { return SHUFFLE(x, splat(last), EACH_FOUR(FOUR, 1)); }
#endif

//: to_lanes
#if LANES > 1
/* Row `lane` starts at `from + lane * stride`. Rows may overlap. */
INLINE void to_lanes(value *to, const float *from, int width, int stride) {
  int i = 0;
  if (stride == 1) {
    for (; i < width; i++) memcpy(&to[i], from + i, sizeof(value));
  } else if (width < LANES) {
    for (; i < width; i++)
      for (int lane = 0; lane < LANES; lane++) to[i][lane] = from[lane * stride + i];
  } else {
    for (; i < smaller(stride, width); i += LANES) {
      const int start = smaller(i, width - LANES);
      transpose((float *)(to + start), LANES, from + start, (size_t)stride);
    }
    /* The rest of each row is the start of the next row, which is already here. */
    for (; i < width; i++) to[i] = shifted_in(to[i - stride], from[(LANES - 1) * stride + i]);
  }
}
#endif

//: store_rows
/* The first `count` lanes, each as a row. */
INLINE void store_rows(float *to, const value *from, int width, int count) {
#if LANES > 1
  if (count == LANES && width >= LANES) {
    for (int i = 0; i < width; i += LANES) {
      const int start = smaller(i, width - LANES);
      transpose(to + start, (size_t)width, (const float *)(from + start), LANES);
    }
  } else if (count == LANES && width == 1) {
    memcpy(to, from, sizeof(value));
  } else {
    for (int lane = 0; lane < count; lane++)
      for (int i = 0; i < width; i++) to[lane * width + i] = from[i][lane];
  }
#else
  /* Unlike a memcpy, an assignment lets the compiler keep the counters in registers. */
  if (width == 1 && count) *to = *from;
  else memcpy(to, from, (size_t)(count * width) * sizeof(value));
#endif
}
