//: read_samples
/* Full scale becomes about 2^29, which leaves room both for sums and for fractions of the input's step. */
INLINE void read_samples(word *to, const ${name}_sample_t *audio, size_t count) {
  size_t i = 0;
#if BUNCH > 1
  for (; sizeof *audio == 2 && i + BUNCH <= count; i += BUNCH)
    store_bunch(to + i, load_shorts((const int16_t *)audio + i, BUNCH) * SAMPLE_FACTOR, BUNCH);
#endif
  for (; i < count; i++) to[i] = audio[i] * SAMPLE_FACTOR;
}

//: to_words
/* Gives values one gain. It returns their exponent. */
static int to_words(word *to, const value *from, int count) {
  int exponent = 0;
  for (int i = 0; i < count; i++) exponent = from[i].exponent > exponent ? from[i].exponent : exponent;
  for (int i = 0; i < count; i++) to[i] = shifted_down(from[i].mantissa, exponent + 1 - from[i].exponent);
  return exponent + 1 - BIAS;
}

//: emphasized
/* A quarter of `x - coefficient * previous`, so that it cannot overflow. It is rounded to the nearest. */
INLINE word emphasized(word x, word previous, int32_t coefficient) {
  return ((x >> 1) - high_product(previous, coefficient)) >> 1;
}

//: emphasize
/* Inside a frame. The first sample is its own predecessor. `2^bits / length` is `share`, in steps of 2^-30. */
static void emphasize(word *to, const word *from, int length, int bits, int32_t share, int32_t coefficient) {
  word mean = 0;
  if (share) {
    /* Summed as distances from the first sample, a steady offset comes to exactly zero. */
    int32_t high = 0, low = 0;
    for (int i = 0; i < length; i++)
      high += (from[i] - from[0]) >> bits, low += (from[i] - from[0]) & ((1 << bits) - 1);
    mean = from[0] + 4 * high_product(high + (low >> bits), share);
  }
  word previous = from[0] - mean;
  for (int i = 0; i < length; i++) {
    const word x = from[i] - mean;
    to[i] = emphasized(x, previous, coefficient);
    previous = x;
  }
}

//: multiply_banded
#if BUNCH > 1
/* One column of `multiply_banded`: it raises `highest` to the highest exponent, and sums the products at that one. */
INLINE int32_t sum_of_run(const value *x, const int32_t *weights, int length, int32_t *highest) {
  const int32_t *exponent = &x->exponent;
  bunch sums = {0}, lowest = vdupq_n_s32(-31), a, b;
  HIDE(lowest, "w");
  __asm__(MASKED_LOOP("vldrw.u32 %q[a], [%[exponent], %q[places], uxtw #2]\n"
                      "add %[exponent], #32\n"
                      "vmaxv.s32 %[highest], %q[a]")
          : [highest] "+r"(*highest), [exponent] "+r"(exponent), [a] "=&w"(a)
          : [places] "w"(strides(2)), [length] "r"(length) : "lr", "memory");
  __asm__(MASKED_LOOP("vldrw.u32 %q[a], [%[x], %q[places], uxtw #2]\n"
                      "vldrw.u32 %q[b], [%[weights]], #16\n"
                      "vmulh.s32 %q[a], %q[a], %q[b]\n"
                      "add %[x], #4\n"
                      "vldrw.u32 %q[b], [%[x], %q[places], uxtw #2]\n"
                      "add %[x], #28\n"
                      "vsub.i32 %q[b], %q[b], %[highest]\n"
                      "vmax.s32 %q[b], %q[b], %q[lowest]\n"
                      "vshl.s32 %q[a], %q[a], %q[b]\n"
                      "vadd.i32 %q[sums], %q[sums], %q[a]")
          : [sums] "+&w"(sums), [x] "+&r"(x), [weights] "+&r"(weights), [a] "=&w"(a), [b] "=&w"(b)
          : [places] "w"(strides(2)), [lowest] "w"(lowest), [highest] "r"(*highest), [length] "r"(length)
          : "lr", "memory");
  return vaddvq_s32(sums);
}
#endif

/* By a matrix whose columns are each one run of weights. `runs` has the first row and the length of each. A weight
   counts in steps of 2^(exponent - 32), and no column's add up to more than 2^31. Where terms cancel, each is
   rounded to the nearest, since rounding them all down would add up. */
KERNEL void multiply_banded(value *to, const value *from, int columns, const uint16_t *runs, const int32_t *weights,
                            int exponent, int cancels) {
  for (const value *const end = to + columns; to < end; runs += 2) {
    const value *const start = from + runs[0], *const stop = start + runs[1];
    int32_t highest = 0, sum = 0;
#if BUNCH > 1
    if (!cancels) {
      sum = sum_of_run(start, weights, runs[1], &highest), weights += runs[1];
      *to++ = normalized(sum, highest + exponent);
      continue;
    }
#endif
    for (const value *x = start; x != stop; x++) highest = x->exponent > highest ? x->exponent : highest;
    if (cancels)
      for (const value *x = start; x != stop; x++)
        sum += (shifted_down(high_product(2 * x->mantissa, *weights++), highest - x->exponent) + 1) >> 1;
    else
      for (const value *x = start; x != stop; x++)
        sum += shifted_down(high_product(x->mantissa, *weights++), highest - x->exponent);
    *to++ = normalized(sum, highest + exponent);
  }
}

//: weighted_sum
/* For one long column of unequal weights, which count in steps of 2^(exponent - 32). In 32 bits, a strong term with a
   small weight would drown the weak terms. Each product drops 16 bits, which leaves room for 2^16 of them. */
static void weighted_sum(value *to, const value *from, int length, const int32_t *weights, int exponent) {
  int highest = 0;
  for (int i = 0; i < length; i++)
    if (weights[i] && from[i].exponent > highest) highest = from[i].exponent;
  int64_t sum = 0;
  for (int i = 0; i < length; i++)
    if (weights[i]) sum += (int64_t)from[i].mantissa * weights[i] >> smaller(16 + highest - from[i].exponent, 63);
  *to = narrowed(sum, highest + exponent - 16);
}

//: filter
/* A weighted sum over a window of steps, band by band. It is taken round the middle step, so that a steady band adds
   no rounding noise. A tap counts in steps of 2^(exponent - 32), and `gain` is the sum of the taps. */
static void filter(value *to, const value *from, int width, int length, const int32_t *taps, int exponent, value gain) {
  for (int band = 0; band < width; band++, from++) {
    const value middle = from[length / 2 * width];
    /* The steps that count get one gain, so that their sum is normalized only once. */
    int highest = middle.exponent;
    for (int i = 0; i < length; i++)
      if (taps[i] && from[i * width].exponent > highest) highest = from[i * width].exponent;
    const int32_t centre = shifted_down(middle.mantissa, highest - middle.exponent);
    int64_t sum = 0;
    for (int i = 0; i < length; i++) {
      const value x = from[i * width];
      if (taps[i]) sum += high_product(shifted_down(x.mantissa, highest - x.exponent) - centre, taps[i]);
    }
    to[band] = narrowed(sum, highest + exponent);
    if (gain.mantissa) to[band] = add(to[band], multiply(middle, gain));
  }
}

//: smooth
/* `memory` holds the last result of each band. */
static void smooth(value *to, const value *from, int width, int count, value share, word *memory) {
  memcpy(to, memory, (size_t)width * sizeof(value));
  for (int i = 0; i < width; i++) to[i] = add(to[i], multiply(share, subtract(from[i], to[i])));
  memcpy(memory, to, (size_t)(count * width) * sizeof(value));
}

//: spread
INLINE void spread(value *to, const word *step, int width) { memcpy(to, step, (size_t)width * sizeof(value)); }

//: store_rows
INLINE void store_rows(word *to, const void *from, int width, int count) {
  memcpy(to, from, (size_t)(count * width) * sizeof(word));
}

//: add_to_sums
/* Kahan's sums, which hold their precision over any length: a total and what it has lost, for each band. */
static void add_to_sums(value *sums, const value *x, int width, int count) {
  for (int i = 0; i < count * width; i++, sums += 2) {
    const value term = add(x[i], sums[1]), total = add(sums[0], term);
    sums[1] = subtract(term, subtract(total, sums[0])), sums[0] = total;
  }
}

//: finish_means
/* Each result is the mean of `bands` neighbouring bands over so many steps. */
static void finish_means(word *results, const value *sums, int width, int bands, size_t steps) {
  for (int i = 0; i < width; i++) {
    value total[2] = {{0, 0}, {0, 0}};
    for (int band = 0; band < bands; band++, sums += 2) add_to_sums(total, sums, 1, 1);
    const value mean = divide(total[0], multiply(counted(steps), counted((size_t)bands)));
    memcpy(results + 2 * i, &mean, sizeof mean);
  }
}

//: raise_maxima
INLINE void raise_maxima(value *maxima, const value *x, int width, int count) {
  for (int i = 0; i < count * width; i++) maxima[i] = maximum(maxima[i], x[i]);
}

//: finish_maxima
/* Each result is the maximum of `bands` neighbouring bands. */
static void finish_maxima(word *results, const value *maxima, int width, int bands) {
  for (int i = 0; i < width; i++) {
    value most = *maxima;
    for (int band = 0; band < bands; band++) most = maximum(most, *maxima++);
    memcpy(results + 2 * i, &most, sizeof most);
  }
}

//: store_quantized
/* Writes one step of the output. It is already divided by its scale. */
INLINE void store_quantized(const task *job, size_t step, const value *x, int count, int lowest, int highest) {
  for (int i = 0; i < count * ${NAME}_FRAME_SIZE; i++) {
    const int bits = BIAS - 1 - x[i].exponent;
    const int32_t code = ((shifted_down(x[i].mantissa, bits < 0 ? 0 : bits) + 1) >> 1) + ${NAME}_OUTPUT_ZERO_POINT;
    job->out[place_of(job, step, i)] = (${name}_feature_t)(code < lowest ? lowest : smaller(code, highest));
  }
}
