/* Runs mel.c on the clips in in.bin, and writes their features to out.bin. Every array is allocated at its exact size,
   so that a sanitizer sees any step outside it. A clip is its length, a chunk size and its samples. With a chunk size,
   it is pushed in random pieces of up to that many samples. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mel.h"

static mel_sample_t *next_samples(FILE *in, size_t count) {
  mel_sample_t *audio = (mel_sample_t *)malloc(count * MEL_CHANNELS * sizeof *audio);
  if (count && fread(audio, MEL_CHANNELS * sizeof *audio, count, in) != count) exit(3);
  return audio;
}

static void write_values(FILE *out, mel_feature_t *values, size_t count) {
  if (count) fwrite(values, sizeof *values, count, out);
  free(values);
}

int main(void) {
  FILE *in = fopen("in.bin", "rb"), *out = fopen("out.bin", "wb"), *sizes = fopen("sizes.txt", "w");
  mel_state *state = (mel_state *)malloc(sizeof *state);
  uint32_t head[2];
  if (!in || !out || !sizes || !state) return 2;
  while (fread(head, sizeof head, 1, in)) {
    size_t written = 0;
    memset(state, 0xff, sizeof *state);
    if (!head[1]) {
      mel_sample_t *audio = next_samples(in, head[0]);
      mel_feature_t *features = (mel_feature_t *)malloc(mel_output_size(head[0]) * sizeof *features);
      written = mel_run(state, audio, head[0], features);
      if (written != mel_output_size(head[0])) return 4;
      write_values(out, features, written);
      free(audio);
    }
#ifdef MEL_MAX_FRAMES
    mel_reset(state);
    for (uint32_t left = head[0], random = head[0], has_ended = !head[1]; !has_ended;) {
      random = random * 1664525u + 1013904223u;
      const uint32_t wanted = (random >> 8) % (head[1] + 1), count = wanted < left ? wanted : left;
      mel_sample_t *audio = next_samples(in, count);
      mel_feature_t *frames = (mel_feature_t *)malloc(MEL_MAX_FRAMES(count) * MEL_FRAME_SIZE * sizeof *frames);
      has_ended = !left;
      const size_t values = MEL_FRAME_SIZE * (left ? mel_push(state, audio, count, frames) : mel_flush(state, frames));
      write_values(out, frames, values);
      free(audio);
      written += values, left -= count;
    }
#endif
    fprintf(sizes, "%lu\n", (unsigned long)written);
  }
  free(state);
  return fclose(in) | fclose(out) | fclose(sizes);
}
