// The ops that the model uses, and no others.
#ifndef ${NAME}_OPS_H_
#define ${NAME}_OPS_H_

#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

using ${name}_resolver_t = tflite::MicroMutableOpResolver<$op_count>;

inline bool ${name}_add_ops(${name}_resolver_t& resolver) {
  return $add_ops;
}

#endif  // ${NAME}_OPS_H_
