/* Written by tflite-mel export-c. */
{% set result = "event" if has_detector else "best label and its score" if is_joined else "frame" %}
/* Hears a buffer of samples, and prints each {{ "row's " if is_joined and not has_detector }}{{ result }}.
   In your firmware, give on_audio the microphone's samples in place of the test sound. */
#include <stdio.h>

#include "{{ name }}.h"
{% if sound_kilobytes %}
#include "{{ name }}_test_vector.h" /* Its sound takes {{ sound_kilobytes }} kB of flash, which your firmware does not need. */
{% endif %}

static {{ name }}_state state;

{% if project == "arduino" %}
static void print(const char *text) { Serial.print(text); }
{% else %}
static void print(const char *text) { printf("%s", text); }
{% endif %}

/* A small C library prints only integers, so this takes thousandths. */
static void print_number(long thousandths) {
  const unsigned long size = (unsigned long)(thousandths < 0 ? -thousandths : thousandths);
  char text[32];
  snprintf(text, sizeof text, "%s%lu.%03lu", thousandths < 0 ? "-" : "", size / 1000, size % 1000);
  print(text);
}

{% if not has_detector %}
/* Prints a value after a space. One that a long cannot hold in thousandths is printed as the limit that it passes. */
static void print_value(float value) {
  print(value < -2e6f ? " <" : value > 2e6f ? " >" : " ");
  value = value > 2e6f ? 2e6f : value > -2e6f ? value : -2e6f;
  print_number((long)(value * 1000 + (value < 0 ? -0.5f : 0.5f)));
}

{% if is_joined %}
static void print_best(const {{ name }}_score_t *row) {
  int best = 0;
  for (int i = 1; i < {{ NAME }}_CLASSES; i++) best = row[i] > row[best] ? i : best;
  print({{ name }}_labels[best]);
  print_value((float)(row[best] - {{ NAME }}_SCORE_ZERO_POINT) * {{ NAME }}_SCORE_SCALE);
  print("\n");
}
{% else %}
static void print_feature({{ name }}_feature_t feature) {
  print_value((float)(feature - {{ NAME }}_OUTPUT_ZERO_POINT) * {{ NAME }}_OUTPUT_SCALE);
}
{% endif %}

{% endif %}
{% if is_stream %}
enum { CHUNK = {{ NAME ~ "_CALL_SAMPLES" if is_joined else 160 }} };

{% endif %}
{% if is_stream and is_joined %}
static void print_time(unsigned long samples) {
  print_number((long)(samples / {{ NAME }}_SAMPLE_RATE * 1000 + samples % {{ NAME }}_SAMPLE_RATE * 1000 / {{ NAME }}_SAMPLE_RATE));
  print(" s: ");
}

/* Takes up to CHUNK samples. A null pointer is silence. */
static void on_audio(const {{ name }}_sample_t *audio, size_t samples) {
  static unsigned long heard;
  heard += (unsigned long)samples;
{% if has_detector %}
  {{ name }}_push_scores(&state, audio, samples, NULL);
  for (int event; (event = {{ name }}_next_event(&state)) >= 0;) {
    print_time(heard);
    print({{ name }}_labels[event]);
    print("\n");
  }
{% else %}
  static {{ name }}_score_t scores[{{ NAME }}_MAX_ROWS(CHUNK)][{{ NAME }}_CLASSES];
  const size_t rows = {{ name }}_push_scores(&state, audio, samples, scores[0]);
  for (size_t row = 0; row < rows; row++) {
    print_time(heard);
    print_best(scores[row]);
  }
{% endif %}
}
{% elif is_joined %}
/* Takes a clip of {{ NAME }}_CLIP_SAMPLES samples. */
static void on_audio(const {{ name }}_sample_t *audio) {
  static {{ name }}_score_t scores[{{ NAME }}_SCORE_COUNT];
  const size_t values = {{ name }}_classify(&state, audio, {{ NAME }}_CLIP_SAMPLES, scores);
  for (size_t at = 0; at < values; at += {{ NAME }}_CLASSES) print_best(scores + at);
}
{% elif is_stream %}
/* Takes up to CHUNK samples. A null pointer ends the clip. */
static void on_audio(const {{ name }}_sample_t *audio, size_t samples) {
  static {{ name }}_feature_t frames[{{ NAME }}_MAX_FRAMES(CHUNK)][{{ NAME }}_FRAME_SIZE];
  const size_t count = audio ? {{ name }}_push(&state, audio, samples, frames[0]) : {{ name }}_flush(&state, frames[0]);
  for (size_t frame = 0; frame < count; frame++) {
    print("frame:");
    for (size_t i = 0; i < {{ NAME }}_FRAME_SIZE; i++) print_feature(frames[frame][i]);
    print("\n");
  }
}
{% else %}
/* The clip's length, the room for its features, and how many of a frame's values lie together in them. */
{% if sound_kilobytes %}
enum { SAMPLES = {{ NAME }}_TEST_SAMPLES, VALUES = {{ NAME }}_TEST_SIZE, RUN = {{ output_run }} };
{% else %}
enum { SAMPLES = {{ NAME }}_MIN_SAMPLES, VALUES = {{ shortest_clip_steps }} * {{ NAME }}_FRAME_SIZE, RUN = {{ output_run }} };
{% endif %}

/* Takes a clip of SAMPLES samples. */
static void on_audio(const {{ name }}_sample_t *audio) {
  static {{ name }}_feature_t features[VALUES];
  const size_t count = {{ name }}_run(&state, audio, SAMPLES, features) / {{ NAME }}_FRAME_SIZE;
  for (size_t frame = 0; frame < count; frame++) {
    print("frame:");
    for (size_t i = 0; i < {{ NAME }}_FRAME_SIZE; i++) print_feature(features[(i / RUN * count + frame) * RUN + i % RUN]);
    print("\n");
  }
}
{% endif %}

static void play_test_sound(void) {
{% set length = NAME ~ ("_TEST_SAMPLES" if sound_kilobytes else "_CLIP_SAMPLES" if is_joined and not is_stream else "_MIN_SAMPLES") %}
{% if sound_kilobytes %}
  const {{ name }}_sample_t *const sound = {{ name }}_test_input;
{% else %}
  /* No test sound was found that changes this model's results. Put a recording here. */
  static const {{ name }}_sample_t sound[{{ length }} * {{ NAME }}_CHANNELS] = {0};
{% endif %}
{% if is_stream %}
  {{ name }}_{{ "prime" if is_joined else "reset" }}(&state);
  for (size_t done = 0; done < {{ length }}; done += CHUNK) {
    const size_t left = {{ length }} - done;
    on_audio(sound + done * {{ NAME }}_CHANNELS, left < CHUNK ? left : (size_t)CHUNK);
  }
{% if is_joined %}
  /* The network hears the end of a sound only in the silence after it. */
  for (int call = 0; call < {{ NAME }}_SILENCE_CALLS; call++) on_audio(NULL, CHUNK);
{% else %}
  on_audio(NULL, 0);
{% endif %}
{% else %}
  on_audio(sound);
{% endif %}
  print("The test sound has ended.{{ " It does not set off this model's detector." if misses_detector }}\n");
}

{% if project == "arduino" %}
void setup() {
  Serial.begin(115200);
  /* A USB port takes a moment to open. */
  while (!Serial && millis() < 5000) {}
  play_test_sound();
}

void loop() {}
{% elif project == "esp-idf" %}
void app_main(void) { play_test_sound(); }
{% else %}
int main(void) {
  play_test_sound();
  return 0;
}
{% endif %}
