// The ops that the model uses, and no others. Where TFLite Micro has a kernel for one type, only that one is linked.
// Compile this with the macro that TFLite Micro was built with, such as CMSIS_NN, or each kernel has every type.
#ifndef ${NAME}_OPS_H_
#define ${NAME}_OPS_H_

$op_headers

using ${name}_resolver_t = tflite::MicroMutableOpResolver<$op_count>;

inline bool ${name}_add_ops(${name}_resolver_t& resolver) {
  return $add_ops;
}

#endif  // ${NAME}_OPS_H_
