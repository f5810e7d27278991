// Stands in for TFLite Micro, whose sources no package has. It hands each call to the test, which runs LiteRT.
#include <stddef.h>
#include <stdint.h>

enum TfLiteStatus { kTfLiteOk };
struct TfLiteTensor {
  struct { void* data; } data;
};
extern "C" {
inline void (*invoke)(TfLiteTensor* inputs, TfLiteTensor* outputs);
inline size_t output_count;
}

namespace tflite {
inline const void* GetModel(const void* bytes) { return bytes; }

class MicroInterpreter {
 public:
  template <typename Resolver>
  MicroInterpreter(const void*, const Resolver&, uint8_t*, size_t) {
    for (int i = 0; i < 2 * kMost; ++i) tensors_[i].data.data = memory_[i];
  }
  TfLiteStatus AllocateTensors() { return kTfLiteOk; }
  TfLiteStatus Invoke() { return invoke(tensors_, tensors_ + kMost), kTfLiteOk; }
  TfLiteTensor* input(size_t index) { return tensors_ + index; }
  TfLiteTensor* output(size_t index) { return tensors_ + kMost + index; }
  size_t outputs_size() const { return output_count; }

 private:
  enum { kMost = 8 };
  TfLiteTensor tensors_[2 * kMost];
  float memory_[2 * kMost][1 << 16];
};
}  // namespace tflite
