#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Input 0: audio, with its channels side by side. A value times the scale is a sample at full scale 1.
#define ${NAME}_SAMPLE_RATE $sample_rate
#define ${NAME}_CHANNELS $channels
#define ${NAME}_INPUT_COUNT $input_count
#define ${NAME}_INPUT_SCALE $input_scale
typedef $input_type ${name}_input_t;
$clips
$is_sound

// Fills input 0. A sample that is NaN, infinite or huge becomes silence, since it would stay in a state for ever.
static inline void ${name}_copy_input(void* input, const ${name}_input_t* audio) {
  ${name}_input_t* const to = (${name}_input_t*)input;
  for (size_t i = 0; i < ${NAME}_INPUT_COUNT; ++i) to[i] = ${name}_is_sound(audio[i]) ? audio[i] : 0;
}

// Output 0: ${result}s of shape $output_shape. A $result is (value - zero point) * scale.
#define ${NAME}_OUTPUT_COUNT $output_count
#define ${NAME}_OUTPUT_SCALE $output_scale
#define ${NAME}_OUTPUT_ZERO_POINT ($output_zero_point)
typedef $output_type ${name}_output_t;
$count_clipped

// Drop a stream's first frames, which lie before the audio, or if it has a classifier, its first calls' scores.
// A classifier hears all of a recording only with SILENCE_CALLS calls of zeros before it, whose scores are dropped,
// and as many after it. Give a microphone's stream those first calls too.
#define ${NAME}_IS_STREAMING $is_streaming
#define ${NAME}_WARM_UP_FRAMES $warm_up_frames
#define ${NAME}_WARM_UP_CALLS $warm_up_calls
#define ${NAME}_SILENCE_CALLS $silence_calls

$states
