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

INLINE phasor reduced(phasor a, int bits) { return NEW(phasor){a.re >> bits, a.im >> bits}; }
/* The factor counts in steps of 2^-31. */
INLINE phasor times(phasor a, int32_t factor) {
  return NEW(phasor){high_product(2 * a.re, factor), high_product(2 * a.im, factor)};
}
/* The factor counts in steps of 2^-32. */
INLINE phasor rotated(phasor a, int32_t re, int32_t im) {
  return NEW(phasor){high_product(a.re, re) - high_product(a.im, im), high_product(a.re, im) + high_product(a.im, re)};
}

//: common_headroom
static int common_headroom(const word *x, int count) {
  int32_t size = 0;
  for (const word *const stop = x + count; x != stop; x++) size |= size_bits(*x);
  return headroom(size);
}

//: apply_window
/* Puts the windowed samples `spacing` apart, among `size` zeros. The frame gets the gain that fills its words, so that
   the FFT rounds a quiet one as finely as a loud one. It returns what that adds to the exponent.
   From sample `stored` on, the window is the mirror image of its first part. */
static int apply_window(word *to, const word *from, const int32_t *window, int stored, int mirror, int length,
                        int spacing, int size) {
  const int bits = common_headroom(from, length);
  const int start = spacing == 1 ? length : 0;
  memset(to + start, 0, (size_t)(size - start) * sizeof(word));
  for (int i = 0; i < stored; i++) to[i * spacing] = high_product(shifted_up(from[i], bits), window[i]);
  for (int i = stored; i < length; i++) to[i * spacing] = high_product(shifted_up(from[i], bits), window[mirror - i]);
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
  uint32_t sum = (uint32_t)high_product(re, re) + (uint32_t)high_product(im, im);
  exponent = 2 * (exponent - bits) + 32 + BIAS;
  if (sum >> 29 == 0) sum *= 2, exponent--;
  while (sum >> 30) sum /= 2, exponent++;
  return sum && exponent > 0 ? NEW(value){(int32_t)sum, exponent} : NEW(value){0, 0};
}

//: power_of_pairs
/* From the FFT of `size` pairs of samples to the power of the samples' own bins. */
static void power_of_pairs(value *to, const phasor *z, int size, const int32_t *twiddles, int exponent) {
  to[0] = power_of(z[0].re + z[0].im, 0, exponent), to[size] = power_of(z[0].re - z[0].im, 0, exponent);
  for (int k = 1; k <= size / 2; k++, twiddles += 2) {
    const phasor a = z[k], b = z[size - k];
    const phasor even = {(a.re + b.re) >> 1, (a.im - b.im) >> 1};
    const phasor odd = rotated(NEW(phasor){a.im + b.im, b.re - a.re}, twiddles[0], twiddles[1]);
    to[k] = power_of(even.re + odd.re, even.im + odd.im, exponent);
    to[size - k] = power_of(even.re - odd.re, even.im - odd.im, exponent);
  }
}

//: power_of_bins
static void power_of_bins(value *to, const phasor *z, int bins, int exponent) {
  for (int k = 0; k < bins; k++) to[k] = power_of(z[k].re, z[k].im, exponent);
}
