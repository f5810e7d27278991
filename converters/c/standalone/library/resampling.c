//: resampled
/* The length of a clip at the features' rate, rounded up. */
static size_t resampled(size_t samples) { return samples / DOWN * UP + (samples % DOWN * UP + DOWN - 1) / DOWN; }

//: mix_down
/* The mean of the channels, at full scale 1. With no audio, it writes silence. */
static void mix_down(float *to, const ${name}_sample_t *audio, int count) {
  for (int i = 0; i < count; i++) {
    float sum = 0;
    for (int channel = 0; audio && channel < ${NAME}_CHANNELS; channel++) sum += audio[i * ${NAME}_CHANNELS + channel];
    to[i] = sum * (${NAME}_INPUT_SCALE / ${NAME}_CHANNELS);
  }
  replace_broken(to, (size_t)count);
}

//: run_filter
/* It makes `up` samples of each `down`, each from `length` inputs and a row of the taps. The first has the row
   `first_phase`, and its inputs start with `zeros` that come before the clip. */
typedef struct {
  int up, down, length, first_phase, zeros;
  const float *taps;
} polyphase;

/* Sums that do not wait for each other let a compiler use vectors. */
INLINE float dot(const float *a, const float *b, int length) {
  float sums[8] = {0}, rest = 0;
  int i = 0;
  for (; i + 8 <= length; i += 8)
    for (int j = 0; j < 8; j++) sums[j] += a[i + j] * b[i + j];
  for (; i < length; i++) rest += a[i] * b[i];
  return rest + ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

/* Makes up to `room` outputs, drops the inputs that it has passed, and gives the number made. `taken` counts the
   inputs that it holds, less its first zeros, and `turn` its outputs, up to a whole cycle. */
INLINE int run_filter(const polyphase f, float *inputs, int *taken, int *turn, float *out, int room) {
  const int held = f.zeros + *taken;
  int made = 0, start = 0, phase = (f.first_phase + *turn) % f.up;
  for (; made < room && start + f.length <= held; made++) {
    out[made] = dot(inputs + start, f.taps + phase * f.length, f.length);
    start += (phase + 1) * f.down / f.up - phase * f.down / f.up;
    phase = phase + 1 == f.up ? 0 : phase + 1;
  }
  memmove(inputs, inputs + start, (size_t)(held - start) * sizeof *inputs);
  *taken -= start;
  *turn = (*turn + made) % f.up;
  return made;
}

//: gather_start correct_start
/* soxr drops the ringing that comes before a clip. A few sums of the first inputs say what that does to the first
   outputs. Each function has a count of its own, which stops at the end of its table. */
static void gather_start(float *sums, int *seen, const float *inputs, int count, const float *weights) {
  for (int i = 0; i < count && *seen < START_INPUTS; i++, ++*seen)
    for (int k = 0; k < START_SUMS; k++) sums[k] += inputs[i] * weights[*seen * START_SUMS + k];
}

static void correct_start(const float *sums, int *seen, float *outputs, int count, const float *shapes) {
  for (int i = 0; i < count && *seen < START_OUTPUTS; i++, ++*seen)
    for (int k = 0; k < START_SUMS; k++) outputs[i] += sums[k] * shapes[k * START_OUTPUTS + *seen];
}
