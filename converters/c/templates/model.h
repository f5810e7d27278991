// $description, for TFLite Micro.
#ifndef ${NAME}_MODEL_H_
#define ${NAME}_MODEL_H_

#define ${NAME}_MODEL_BYTES $model_bytes
// $arena_source Optimised kernels may want more, for scratch space.
#define ${NAME}_ARENA_BYTES $arena_bytes

$tensors

#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char ${name}_model[${NAME}_MODEL_BYTES];
#ifdef __cplusplus
}
#endif

#endif  // ${NAME}_MODEL_H_
