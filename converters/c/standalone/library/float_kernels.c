//: replace_broken
/* NaN, infinity and samples too large to be sound must not reach a stage that remembers them. */
INLINE void replace_broken(float *samples, size_t count) {
#ifdef BROKEN_SAMPLE
  size_t i = 0;
  for (; LANES > 1 && i + LANES <= count; i += LANES) {
    value x;
    memcpy(&x, samples + i, sizeof x);
    x = choose(absolute(x) < IMPOSSIBLE_PEAK, x, splat(BROKEN_SAMPLE));
    memcpy(samples + i, &x, sizeof x);
  }
  for (; i < count; i++)
    if (!(fabsf(samples[i]) < IMPOSSIBLE_PEAK)) samples[i] = BROKEN_SAMPLE;
#else
  (void)samples, (void)count;
#endif
}

//: read_samples
INLINE void read_samples(float *to, const ${name}_sample_t *audio, size_t count) {
  size_t i = 0;
  if (sizeof *audio == sizeof *to) {
    copy_words(to, (const float *)(const void *)audio, (int)count);
    replace_broken(to, count);
    return;
  }
#if BUNCH > 1
  for (; sizeof *audio == 2 && i + BUNCH <= count; i += BUNCH)
    store_bunch(to + i, vcvtq_f32_s32(load_shorts((const int16_t *)audio + i, BUNCH)) * ${NAME}_INPUT_SCALE, BUNCH);
#else
  /* A compiler makes vector code of a loop whose length it knows. */
  for (; i + 16 <= count; i += 16)
    for (size_t j = 0; j < 16; j++) to[i + j] = audio[i + j] * ${NAME}_INPUT_SCALE;
#endif
  for (; i < count; i++) to[i] = audio[i] * ${NAME}_INPUT_SCALE;
}

//: emphasized
/* The difference of neighbours is exact, so this form leaves no rounding noise as loud as the bass that it removes. */
INLINE value emphasized(value x, value previous, value mean, float coefficient, float rest) {
  return (x - previous) * coefficient + (x - mean) * rest;
}

//: emphasize
/* Inside a frame. The first sample is its own predecessor. */
static void emphasize(value *to, const value *from, int length, int removes_mean, float coefficient, float rest) {
  value previous = from[0], mean = splat(0.0f);
  if (removes_mean) {
    /* Summed as distances from the first sample, an offset is not rounded. */
    value even = mean, odd = mean;
    for (int i = length % 2; i < length; i += 2) even += from[i] - previous, odd += from[i + 1] - previous;
    mean = previous + (even + odd) / (float)length;
  }
  for (int i = 0; i < length; i++) {
    const value x = from[i];
    to[i] = emphasized(x, previous, mean, coefficient, rest);
    previous = x;
  }
}

//: multiply_banded
/* By a matrix whose columns are each one run of weights. `runs` has the first row and the length of each. */
static void multiply_banded(value *to, const value *from, int columns, const uint16_t *runs, const float *weights) {
  for (const value *const end = to + columns; to < end; runs += 2) {
    const value *x = from + runs[0];
    const float *const stop = weights + runs[1];
#if BUNCH > 1
    bunch sums, terms, factors;
    __asm__("vmov.i32 %q[sums], #0\n"
            MASKED_LOOP("vldrw.u32 %q[terms], [%[x]], #16\nvldrw.u32 %q[factors], [%[weights]], #16\n"
                        "vfma.f32 %q[sums], %q[terms], %q[factors]")
            : [sums] "=w"(sums), [terms] "=w"(terms), [factors] "=w"(factors), [x] "+r"(x), [weights] "+r"(weights)
            : [length] "r"((int)runs[1]) : "lr", "memory");
    sums += vrev64q_f32(sums);
    *to++ = sums[0] + sums[2], weights = stop;
#else
    value sum = splat(0.0f);
    /* On a core that overlaps instructions, two products at a time wait for one addition and not two. */
    for (; LANES > 1 && stop - weights > 1; x += 2, weights += 2) sum += x[0] * weights[0] + x[1] * weights[1];
    while (weights != stop) sum += *x++ * *weights++;
    *to++ = sum;
#endif
  }
}

//: multiply_dense
/* By a matrix that is stored four columns at a time. Short runs keep the rounding of a long sum from piling up. */
static void multiply_dense(value *to, const value *from, int rows, int columns, const float *weights) {
  for (const value *const end = to + columns; to < end; to += 4) {
    to[0] = to[1] = to[2] = to[3] = splat(0.0f);
    for (int start = 0; start < rows; start += 32) {
#if BUNCH > 1
      bunch sums = vdupq_n_f32(0.0f);
      for (int i = start; i < smaller(start + 32, rows); i++, weights += 4)
        sums = vfmaq_n_f32(sums, load_bunch(weights, BUNCH), from[i]);
      store_bunch(to, load_bunch(to, BUNCH) + sums, BUNCH);
#else
      value a = splat(0.0f), b = a, c = a, d = a;
      for (int i = start; i < smaller(start + 32, rows); i++, weights += 4)
        a += from[i] * weights[0], b += from[i] * weights[1], c += from[i] * weights[2], d += from[i] * weights[3];
      to[0] += a, to[1] += b, to[2] += c, to[3] += d;
#endif
    }
  }
}

//: filter
/* A weighted sum over a window of steps, band by band. It is taken round the middle step, so that an offset adds no
   rounding noise. `gain` is the sum of the taps. */
static void filter(value *to, const value *from, int width, int length, const float *taps, float gain) {
  for (int band = 0; band < width; band++, from++) {
    const value middle = from[length / 2 * width];
    value sum = splat(0.0f);
    for (int start = 0; start < length; start += 16) {
      value run = splat(0.0f);
      for (int i = start; i < smaller(start + 16, length); i++) run += (from[i * width] - middle) * taps[i];
      sum += run;
    }
    to[band] = sum + middle * gain;
  }
}

//: smooth
/* Each frame needs the one before, so this goes lane by lane. `memory` holds the last result of each band. */
static void smooth(value *to, const value *from, int width, int count, float share, float *memory) {
  memcpy(to, from, (size_t)width * sizeof(value));
  for (int lane = 0; lane < count; lane++)
    for (int i = 0; i < width; i++) {
      const float next = memory[i] + share * (LANE(to[i], lane) - memory[i]);
      /* In silence it would sink into the denormal numbers, which are slow. */
      if (fabsf(next) < HUGE_VALF) LANE(to[i], lane) = memory[i] = fabsf(next) < 1e-37f ? 0.0f : next;
      /* A frame that is not finite is passed over. If the memory started from one, it starts again. */
      else if (!(fabsf(memory[i]) < HUGE_VALF)) memory[i] = LANE(to[i], lane);
    }
}

//: spread
/* One step, in every lane. */
INLINE void spread(value *to, const float *step, int width) {
  for (int i = 0; i < width; i++) to[i] = splat(step[i]);
}

//: add_to_sums
/* Kahan's sums, which hold their precision over any length: a total and what it has lost, for each band. */
INLINE void add_to_sums(value *sums, const value *x, int width, int count) {
  for (int i = 0; i < width; i++, sums += 2) {
    const value term = choose(lanes_under(count), x[i], splat(0.0f)) + sums[1], total = sums[0] + term;
    sums[1] = term - (total - sums[0]), sums[0] = total;
  }
}

//: finish_means
/* Each result is the mean of `bands` neighbouring bands over so many steps. */
static void finish_means(float *results, const value *sums, int width, int bands, size_t steps) {
  for (int i = 0; i < width; i++) {
    value total[2] = {splat(0.0f), splat(0.0f)};
    float sum = 0.0f;
    for (int band = 0; band < bands; band++, sums += 2) add_to_sums(total, sums, 1, LANES);
    for (int lane = 0; lane < LANES; lane++) sum += LANE(total[0], lane);
    results[i] = sum / ((float)steps * (float)bands);
  }
}

//: raise_maxima
INLINE void raise_maxima(value *maxima, const value *x, int width, int count) {
  for (int i = 0; i < width; i++) maxima[i] = choose(lanes_under(count) & (maxima[i] < x[i]), x[i], maxima[i]);
}

//: finish_maxima
/* Each result is the maximum of `bands` neighbouring bands. */
static void finish_maxima(float *results, const value *maxima, int width, int bands) {
  for (int i = 0; i < width; i++) {
    value most = *maxima;
    for (int band = 0; band < bands; band++) most = maximum(most, *maxima++);
    results[i] = LANE(most, 0);
    for (int lane = 1; lane < LANES; lane++) results[i] = LANE(most, lane) > results[i] ? LANE(most, lane) : results[i];
  }
}

//: store_features
/* Writes `count` steps of the output, from `step` on. */
INLINE void store_features(const task *job, size_t step, const value *x, int count) {
  if (job->step_stride != RUN) store_rows(job->out + place_of(job, step, 0), x, ${NAME}_FRAME_SIZE, count);
  else
    for (int i = 0; i < ${NAME}_FRAME_SIZE; i += RUN) store_rows(job->out + place_of(job, step, i), x + i, RUN, count);
}

//: load_features
/* Reads back what store_features wrote. */
static void load_features(value *to, const task *job, size_t step, int count) {
#if LANES > 1
  if (count == LANES) {
    for (int i = 0; i < ${NAME}_FRAME_SIZE; i += RUN) to_lanes(to + i, job->out + place_of(job, step, i), RUN, RUN);
    return;
  }
#endif
  for (int i = 0; i < ${NAME}_FRAME_SIZE; i++) {
    to[i] = splat(0.0f);
    for (int lane = 0; lane < count; lane++) LANE(to[i], lane) = job->out[place_of(job, step + (size_t)lane, i)];
  }
}

//: store_quantized
/* Writes `count` steps of the output, from `step` on. They are already divided by its scale. */
INLINE void store_quantized(const task *job, size_t step, const value *x, int count, int lowest, int highest) {
  for (int i = 0; i < ${NAME}_FRAME_SIZE; i++) {
    /* Counted from the lowest, a value rounds to the nearest by being cut off. */
    const value above = x[i] + ((float)(${NAME}_OUTPUT_ZERO_POINT - lowest) + 0.5f);
    const value limited = minimum(choose(above > 0.0f, above, splat(0.0f)), splat((float)(highest - lowest)));
    const integers codes = truncated(limited) + lowest;
    for (int lane = 0; lane < count; lane++)
      job->out[place_of(job, step + (size_t)lane, i)] = (${name}_feature_t)LANE(codes, lane);
  }
}
