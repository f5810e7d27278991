/* A stream of YAMNet's features on CMSIS-DSP's float functions. tables.h has the window and the mel bands. */
#include <string.h>

#include "arm_math.h"
#include "contender.h"
#include "tables.h"

enum { LENGTH = 400, HOP = 160, SIZE = 512 };
static arm_rfft_fast_instance_f32 fft;
static float latest[LENGTH], frame[SIZE], bins[SIZE];
feature features[BANDS];

void start(void) { arm_rfft_fast_init_512_f32(&fft); }

void take_hop(const sample *hop) {
  memmove(latest, latest + HOP, (LENGTH - HOP) * sizeof *latest);
  memcpy(latest + LENGTH - HOP, hop, HOP * sizeof *latest);
  arm_mult_f32(latest, window, frame, LENGTH);
  memset(frame + LENGTH, 0, (SIZE - LENGTH) * sizeof *frame);
  arm_rfft_fast_f32(&fft, frame, bins, 0);
  arm_cmplx_mag_f32(bins, frame, SIZE / 2);
  const float *band_weights = weights;
  for (int band = 0; band < BANDS; band_weights += counts[band++]) {
    arm_dot_prod_f32(frame + firsts[band], band_weights, counts[band], &features[band]);
    features[band] = logf(features[band] + 0.001f);
  }
}
