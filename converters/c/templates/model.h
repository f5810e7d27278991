// An audio front end for TFLite Micro.
#ifndef ${NAME}_MODEL_H_
#define ${NAME}_MODEL_H_

#include <stdint.h>

#define ${NAME}_MODEL_BYTES $model_bytes
// $arena_source Optimised kernels may want more, for scratch space.
#define ${NAME}_ARENA_BYTES $arena_bytes

// Input 0: audio, with its channels side by side. A value times the scale is a sample at full scale 1.
#define ${NAME}_SAMPLE_RATE $sample_rate
#define ${NAME}_CHANNELS $channels
#define ${NAME}_INPUT_COUNT $input_count
#define ${NAME}_INPUT_SCALE $input_scale
typedef $input_type ${name}_input_t;

// Output 0: features of shape $output_shape. A feature is (value - zero point) * scale.
#define ${NAME}_OUTPUT_COUNT $output_count
#define ${NAME}_OUTPUT_SCALE $output_scale
#define ${NAME}_OUTPUT_ZERO_POINT ($output_zero_point)
typedef $output_type ${name}_output_t;

// A streaming model has its state as input 1, which starts as zeros, and the next state as its last output.
// Drop its first frames, which lie before the start of the audio, or if it has a classifier, its first calls' scores.
#define ${NAME}_IS_STREAMING $is_streaming
#define ${NAME}_WARM_UP_FRAMES $warm_up_frames
#define ${NAME}_WARM_UP_CALLS $warm_up_calls
#define ${NAME}_STATE_BYTES $state_bytes

#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char ${name}_model[${NAME}_MODEL_BYTES];
#ifdef __cplusplus
}
#endif

#endif  // ${NAME}_MODEL_H_
