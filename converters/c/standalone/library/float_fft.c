//: phasor
typedef float coefficient;
typedef struct {
  value re, im;
} phasor;

/* A pass of the FFT is written out for each of its sizes. */
#define FFT_PASS INLINE

INLINE phasor times(phasor a, float factor) { return NEW(phasor){a.re * factor, a.im * factor}; }
INLINE phasor rotated(phasor a, float re, float im) {
  return NEW(phasor){a.re * re - a.im * im, a.re * im + a.im * re};
}

//: windowed_pair
/* Two real samples make one complex one, which halves the size of the FFT. */
INLINE phasor windowed_pair(const value *x, const float *window, int i) {
  return NEW(phasor){x[2 * i] * window[2 * i], x[2 * i + 1] * window[2 * i + 1]};
}

//: apply_window
/* Puts the windowed samples `spacing` apart, among `size` zeros. */
static void apply_window(value *to, const value *from, const float *window, int length, int spacing, int size) {
  memset(to, 0, (size_t)size * sizeof(value));
  for (int i = 0; i < length; i++) to[i * spacing] = from[i] * window[i];
}

//: rotate_all
static void rotate_all(phasor *z, const float *factors, int size) {
  for (int i = 0; i < size; i++) z[i] = rotated(z[i], factors[2 * i], factors[2 * i + 1]);
}

//: power_of_pairs
/* From the FFT of `size` pairs of samples, at half their level, to the power of the samples' own bins. */
static void power_of_pairs(value *to, const phasor *z, int size, const float *twiddles) {
  const value first = 2.0f * (z[0].re + z[0].im), last = 2.0f * (z[0].re - z[0].im);
  to[0] = first * first, to[size] = last * last;
  for (int k = 1; k <= size / 2; k++, twiddles += 2) {
    const phasor a = z[k], b = z[size - k];
    const phasor even = {a.re + b.re, a.im - b.im};
    const phasor odd = rotated(NEW(phasor){a.im + b.im, b.re - a.re}, twiddles[0], twiddles[1]);
    const phasor low = {even.re + odd.re, even.im + odd.im}, high = {even.re - odd.re, even.im - odd.im};
    to[k] = low.re * low.re + low.im * low.im;
    to[size - k] = high.re * high.re + high.im * high.im;
  }
}

//: power_of_bins
static void power_of_bins(value *to, const phasor *z, int bins) {
  for (int k = 0; k < bins; k++) to[k] = z[k].re * z[k].re + z[k].im * z[k].im;
}
