//: phasor
/* Each pass of the FFT divides by as much as it can add, so no magnitude reaches 2^30. The twiddles include that. */
typedef int32_t coefficient;
/* Values take its place in the work area, and the compiler must know that. */
typedef struct MAY_ALIAS {
  word re, im;
} phasor;

/* A pass is faster if it is written out for each of its sizes, but without a long multiplication that is much code. */
#if HAS_LONG_MULTIPLY
#define FFT_PASS INLINE
#else
#define FFT_PASS static
#endif

/* The factor counts in steps of 2^-32. */
INLINE phasor rotated(phasor a, int32_t re, int32_t im) {
  return NEW(phasor){high_product(a.re, re) - high_product(a.im, im), high_product(a.re, im) + high_product(a.im, re)};
}

/* The factor of `times` counts in steps of 2^-31. */
#if BUNCH > 1
typedef bunch phasors;
INLINE phasors plus_turned(phasors a, phasors b) { return vcaddq_rot270_s32(a, b); }
INLINE phasors minus_turned(phasors a, phasors b) { return vcaddq_rot90_s32(a, b); }
INLINE phasors reduced(phasors a, int bits) { return a >> bits; }
INLINE phasors times(phasors a, int32_t factor) { return high_products(a + a, vdupq_n_s32(factor)); }
INLINE phasors twiddled(phasors a, const int32_t *twiddles, int stride, int count) {
  const uint32x4_t twice = four_places(0, 0, stride, stride);
  const bunch re = gather(twiddles, twice, count), im = gather(twiddles + 1, twice, count);
  return minus_turned(high_products(a, re), high_products(a, im));
}
#else
typedef phasor phasors;
INLINE phasor reduced(phasor a, int bits) { return NEW(phasor){a.re >> bits, a.im >> bits}; }
INLINE phasor times(phasor a, int32_t factor) {
  return NEW(phasor){high_product(2 * a.re, factor), high_product(2 * a.im, factor)};
}
#define twiddled(a, twiddles, stride, count) rotated(a, (twiddles)[0], (twiddles)[1])
#endif

//: common_headroom
static int common_headroom(const word *x, int length) {
  bunch sizes = {0};
  for (int i = 0; i < length; i += BUNCH) {
    const bunch words = load_bunch(x + i, left_from(i, length));
    sizes |= words ^ (words >> 31);
  }
  return headroom(highest_of(sizes));
}

//: apply_window
/* Shifts samples up and multiplies them by a part of the window, which is read in the given direction. */
INLINE void weigh(word *to, const word *from, const int32_t *window, int direction, int length, int spacing, int bits) {
  for (int i = 0; i < length; i += BUNCH) {
    const int count = left_from(i, length);
    const bunch x = all_shifted_up(load_bunch(from + i, count), bits);
    const bunch heights = load_strided(window + i * direction, direction, count);
    store_strided(to + i * spacing, spacing, high_products(x, heights), count);
  }
}

/* Puts the windowed samples `spacing` apart, among `size` zeros. The frame gets the gain that fills its words, so that
   the FFT rounds a quiet one as finely as a loud one. It returns what that adds to the exponent.
   From sample `stored` on, the window is the mirror image of its first part. */
static int apply_window(word *to, const word *from, const int32_t *window, int stored, int mirror, int length,
                        int spacing, int size) {
  const int bits = common_headroom(from, length);
  const int start = spacing == 1 ? length : 0;
  clear_words(to + start, size - start);
  weigh(to, from, window, 1, stored, spacing, bits);
  if (length > stored)
    weigh(to + stored * spacing, from + stored, window + mirror - stored, -1, length - stored, spacing, bits);
  return -bits;
}

//: refill
/* Shifts phasors up between two passes, and returns what that adds to the exponent. It leaves two bits spare, since a
   pass may use room that an earlier one left. */
static int refill(phasor *z, int size) {
  const int bits = common_headroom((const word *)z, 2 * size) - 2;
  if (bits <= 0) return 0;
  for (int i = 0; i < size; i++) z[i] = NEW(phasor){shifted_up(z[i].re, bits), shifted_up(z[i].im, bits)};
  return -bits;
}

//: rotate_all
/* It fills the words again first, and returns what that adds to the exponent. */
static int rotate_all(phasor *z, const int32_t *factors, int size) {
  const int bits = common_headroom((const word *)z, 2 * size);
  for (int i = 0; i < size; i++) {
    const phasor filled = {shifted_up(z[i].re, bits), shifted_up(z[i].im, bits)};
    z[i] = rotated(filled, factors[2 * i], factors[2 * i + 1]);
  }
  return -bits;
}

//: power_of
/* The words count in steps of 2^exponent. */
INLINE value power_of(word re, word im, int exponent) {
  const int bits = headroom(size_bits(re) | size_bits(im)) + 1;
  re = shifted_up(re, bits), im = shifted_up(im, bits);
  /* This is between 2^28 and 2^31, so it takes less to normalize than any number would. */
  const uint32_t sum = (uint32_t)high_product(re, re) + (uint32_t)high_product(im, im);
#if defined(__GNUC__) && HAS_LONG_MULTIPLY
  const int zeros = __builtin_clz(sum | 1);
#else
  const int zeros = sum >> 30 ? 1 - (int)(sum >> 31) : 3 - (int)(sum >> 29);
#endif
  exponent = 2 * (exponent - bits) + 34 + BIAS - zeros;
  return sum && exponent > 0 ? NEW(value){(int32_t)(sum << zeros >> 2), exponent} : NEW(value){0, 0};
}

//: store_powers
/* Does what `power_of` does for a bunch of bins, and stores them in the given direction. */
INLINE void store_powers(value *to, int direction, bunch re, bunch im, int exponent, int count) {
#if BUNCH > 1
  const bunch bits = vminq_s32(vclsq_s32(re), vclsq_s32(im));
  re = vshlq_s32(re, bits), im = vshlq_s32(im, bits);
  const uint32x4_t sum = (uint32x4_t)high_products(re, re) + (uint32x4_t)high_products(im, im);
  const bunch zeros = (bunch)vclzq_u32(sum), exponents = 2 * exponent + 34 + BIAS - (bits + bits + zeros);
  const bunch mantissas = (bunch)(vshlq_u32(sum, zeros) >> 2);
  /* A zero, or a power too small for its exponent, is masked out. */
  const bunch kept = vnegq_s32(vminq_s32(mantissas, exponents)) >> 31;
  store_strided(&to->mantissa, 2 * direction, mantissas & kept, count);
  store_strided(&to->exponent, 2 * direction, exponents & kept, count);
#else
  (void)direction, (void)count;
  *to = power_of(re, im, exponent);
#endif
}

//: power_of_pairs
/* From the FFT of `size` pairs of samples to the power of the samples' own bins. */
KERNEL void power_of_pairs(value *to, const phasor *z, int size, const int32_t *twiddles, int exponent) {
  to[0] = power_of(z[0].re + z[0].im, 0, exponent), to[size] = power_of(z[0].re - z[0].im, 0, exponent);
  for (int i = 0; i < size / 2; i += BUNCH) {
    const int k = i + 1, count = left_from(i, size / 2);
    const bunch a_re = load_strided(&z[k].re, 2, count), b_re = load_strided(&z[size - k].re, -2, count);
    const bunch a_im = load_strided(&z[k].im, 2, count), b_im = load_strided(&z[size - k].im, -2, count);
    const bunch even_re = (a_re + b_re) >> 1, even_im = (a_im - b_im) >> 1, re = a_im + b_im, im = b_re - a_re;
    const bunch cosine = load_strided(twiddles + 2 * i, 2, count), sine = load_strided(twiddles + 2 * i + 1, 2, count);
    const bunch odd_re = high_products(re, cosine) - high_products(im, sine);
    const bunch odd_im = high_products(re, sine) + high_products(im, cosine);
    store_powers(to + k, 1, even_re + odd_re, even_im + odd_im, exponent, count);
    store_powers(to + size - k, -1, even_re - odd_re, even_im - odd_im, exponent, count);
  }
}

//: power_of_bins
static void power_of_bins(value *to, const phasor *z, int bins, int exponent) {
  for (int k = 0; k < bins; k += BUNCH) {
    const int count = left_from(k, bins);
    store_powers(to + k, 1, load_strided(&z[k].re, 2, count), load_strided(&z[k].im, 2, count), exponent, count);
  }
}
