// Stands in for TFLite Micro, whose sources no package has. It hands each call to the test, which runs LiteRT.
#include <stddef.h>
#include <stdint.h>

enum TfLiteStatus { kTfLiteOk };
struct TfLiteTensor {
  struct { void* data; } data;
};
extern "C" {
inline void (*invoke)(void* features, void* state, void* scores, void* next_state);
}

namespace tflite {
inline const void* GetModel(const void* bytes) { return bytes; }

class MicroInterpreter {
 public:
  template <typename Resolver>
  MicroInterpreter(const void*, const Resolver&, uint8_t*, size_t) {
    for (int i = 0; i < 4; ++i) tensors_[i].data.data = memory_[i];
  }
  TfLiteStatus AllocateTensors() { return kTfLiteOk; }
  TfLiteStatus Invoke() { return invoke(memory_[0], memory_[1], memory_[2], memory_[3]), kTfLiteOk; }
  TfLiteTensor* input(size_t index) { return tensors_ + index; }
  TfLiteTensor* output(size_t index) { return tensors_ + 2 + index; }
  size_t outputs_size() const { return 2; }

 private:
  TfLiteTensor tensors_[4];
  float memory_[4][1 << 16];
};
}  // namespace tflite
