// The classifier of a joined model, for TFLite Micro.
#ifndef ${NAME}_MODEL_H_
#define ${NAME}_MODEL_H_

#define ${NAME}_MODEL_BYTES $model_bytes
// $arena_source Optimised kernels may want more, for scratch space.
#define ${NAME}_ARENA_BYTES $arena_bytes

#ifdef __cplusplus
extern "C" {
#endif
// Its input is the features, in the layout that ${name}_run writes.
extern const unsigned char ${name}_model[${NAME}_MODEL_BYTES];
#ifdef __cplusplus
}
#endif

#endif  // ${NAME}_MODEL_H_
