/* Runs a joined model's mel.c on in.bin, which holds a length, a chunk size and the samples. It writes the features of
   the whole to features.bin, the scores to scores.bin, and prints each event's row and class. A stream gets random pieces
   of up to the chunk size. Every array has its exact size, so that a sanitizer sees any step outside it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mel.h"

static mel_sample_t *next_samples(FILE *in, size_t count) {
  mel_sample_t *audio = (mel_sample_t *)malloc(count * MEL_CHANNELS * sizeof *audio + !count);
  if (count && fread(audio, MEL_CHANNELS * sizeof *audio, count, in) != count) exit(3);
  return audio;
}

int main(void) {
  FILE *in = fopen("in.bin", "rb"), *out = fopen("scores.bin", "wb"), *features = fopen("features.bin", "wb");
  mel_state *state = (mel_state *)malloc(sizeof *state);
  uint32_t head[2];
  if (!in || !out || !features || !state || !fread(head, sizeof head, 1, in)) return 2;

  mel_sample_t *audio = next_samples(in, head[0]);
  mel_feature_t *values = (mel_feature_t *)malloc(mel_output_size(head[0]) * sizeof *values);
  memset(state, 0xff, sizeof *state);
  fwrite(values, sizeof *values, mel_run(state, audio, head[0], values), features);
  memset(state, 0xff, sizeof *state);
#ifdef MEL_CALL_SAMPLES
  fseek(in, sizeof head, SEEK_SET);
  mel_reset(state);
  for (uint32_t left = head[0], random = head[0], row = 0; left;) {
    random = random * 1664525u + 1013904223u;
    const uint32_t wanted = (random >> 8) % (head[1] + 1), count = wanted < left ? wanted : left;
    mel_sample_t *chunk = next_samples(in, count);
    mel_score_t *scores = (mel_score_t *)malloc(MEL_MAX_ROWS(count) * MEL_CLASSES * sizeof *scores);
    const size_t rows = mel_push_scores(state, chunk, count, scores);
    fwrite(scores, sizeof *scores, rows * MEL_CLASSES, out);
    left -= count, row += (uint32_t)rows;
#if MEL_HAS_DETECTOR
    for (int event; (event = mel_next_event(state)) >= 0;) printf("%lu %d\n", (unsigned long)row - 1, event);
#endif
    free(chunk), free(scores);
  }
#else
  mel_score_t *scores = (mel_score_t *)malloc(MEL_MAX_ROWS(head[0]) * MEL_CLASSES * sizeof *scores);
  fwrite(scores, sizeof *scores, mel_classify(state, audio, head[0], scores), out);
  free(scores);
#endif
  free(audio), free(values), free(state);
  return fclose(in) | fclose(out) | fclose(features);
}
