/* A log-mel as a careful programmer writes it on FFTW: a patient plan, only each band's own bins, and one loop of
   logarithms for the compiler to vectorize. */
#include <fftw3.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
  int size, hop, bands;
  const float *window, *weights;
  /* For each band, its first bin and the one after its last. */
  const int *spans;
  float *frame, *power;
  fftwf_complex *bins;
  fftwf_plan plan;
} front_end;

front_end *new_front_end(int size, int hop, int bands, const float *window, const float *weights, const int *spans) {
  front_end *f = malloc(sizeof *f);
  *f = (front_end){size, hop, bands, window, weights, spans};
  f->frame = fftwf_alloc_real(size), f->power = fftwf_alloc_real(size), f->bins = fftwf_alloc_complex(size);
  f->plan = fftwf_plan_dft_r2c_1d(size, f->frame, f->bins, FFTW_PATIENT);
  return f;
}

void compute(const front_end *given, const float *restrict audio, int frames, float offset, float *restrict out) {
  const front_end f = *given;
  float *restrict frame = f.frame, *restrict power = f.power;
  for (float *row = out; row < out + frames * f.bands; row += f.bands, audio += f.hop) {
    for (int n = 0; n < f.size; n++) frame[n] = f.window[n] * audio[n];
    fftwf_execute(f.plan);
    for (int bin = 0; bin <= f.size / 2; bin++)
      power[bin] = f.bins[bin][0] * f.bins[bin][0] + f.bins[bin][1] * f.bins[bin][1];
    const float *weights = f.weights;
    for (int band = 0; band < f.bands; band++, weights += f.size / 2 + 1) {
      float total = offset;
      for (int bin = f.spans[2 * band]; bin < f.spans[2 * band + 1]; bin++) total += weights[bin] * power[bin];
      row[band] = total;
    }
  }
  for (float *x = out; x < out + frames * f.bands; x++) *x = logf(*x);
}
