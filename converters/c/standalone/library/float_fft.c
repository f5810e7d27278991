//: phasor
typedef float coefficient;
typedef struct {
  value re, im;
} phasor;

/* A pass of the FFT is written out for each of its sizes. */
#define FFT_PASS INLINE

INLINE phasor rotated(phasor a, float re, float im) {
  return NEW(phasor){a.re * re - a.im * im, a.re * im + a.im * re};
}

#if BUNCH > 1
typedef bunch phasors;
INLINE phasors plus_turned(phasors a, phasors b) { return vcaddq_rot270_f32(a, b); }
INLINE phasors minus_turned(phasors a, phasors b) { return vcaddq_rot90_f32(a, b); }
INLINE phasors times(phasors a, float factor) { return vmulq_n_f32(a, factor); }
INLINE phasors twiddled(phasors a, const float *twiddles, int count) {
  const phasors w = load_bunch(twiddles, count);
  return vcmlaq_rot90_f32(vcmulq_f32(a, w), a, w);
}
#else
typedef phasor phasors;
INLINE phasor times(phasor a, float factor) { return NEW(phasor){a.re * factor, a.im * factor}; }
#define twiddled(a, twiddles, count) rotated(a, (twiddles)[0], (twiddles)[1])
#endif

//: windowed_pairs
/* Two real samples make one complex one, which halves the size of the FFT. */
INLINE phasors windowed_pairs(const value *x, const float *window, int i, int count) {
#if BUNCH > 1
  return load_bunch(x + 2 * i, count) * load_bunch(window + 2 * i, count);
#else
  (void)count;
  return NEW(phasor){x[2 * i] * window[2 * i], x[2 * i + 1] * window[2 * i + 1]};
#endif
}

//: apply_window
/* Puts the windowed samples `spacing` apart, among `size` zeros. */
static void apply_window(value *to, const value *from, const float *window, int length, int spacing, int size) {
  clear_words(to, size * LANES);
  for (int i = 0; i < length; i += BUNCH) {
    const int count = left_from(i, length);
    store_strided(to + i * spacing, spacing, load_bunch(from + i, count) * load_bunch(window + i, count), count);
  }
}

//: rotate_all
static void rotate_all(phasor *z, const float *factors, int size) {
  for (int i = 0; i < size; i++) z[i] = rotated(z[i], factors[2 * i], factors[2 * i + 1]);
}

//: power_of
INLINE bunch power_of(bunch re, bunch im) { return re * re + im * im; }

//: power_of_pairs
/* From the FFT of `size` pairs of samples, at half their level, to the power of the samples' own bins. */
static void power_of_pairs(value *to, const phasor *z, int size, const float *twiddles) {
  const value first = 2.0f * (z[0].re + z[0].im), last = 2.0f * (z[0].re - z[0].im);
  to[0] = first * first, to[size] = last * last;
  for (int i = 0; i < size / 2; i += BUNCH) {
    const int k = i + 1, count = left_from(i, size / 2);
    const bunch a_re = load_strided(&z[k].re, 2, count), b_re = load_strided(&z[size - k].re, -2, count);
    const bunch a_im = load_strided(&z[k].im, 2, count), b_im = load_strided(&z[size - k].im, -2, count);
    const bunch even_re = a_re + b_re, even_im = a_im - b_im, re = a_im + b_im, im = b_re - a_re;
    const constants cosine = load_strided(twiddles + 2 * i, 2, count);
    const constants sine = load_strided(twiddles + 2 * i + 1, 2, count);
    const bunch odd_re = re * cosine - im * sine, odd_im = re * sine + im * cosine;
    store_bunch(to + k, power_of(even_re + odd_re, even_im + odd_im), count);
    store_strided(to + size - k, -1, power_of(even_re - odd_re, even_im - odd_im), count);
  }
}

//: power_of_bins
static void power_of_bins(value *to, const phasor *z, int bins) {
  for (int k = 0; k < bins; k += BUNCH) {
    const int count = left_from(k, bins);
    store_bunch(to + k, power_of(load_strided(&z[k].re, 2, count), load_strided(&z[k].im, 2, count)), count);
  }
}
