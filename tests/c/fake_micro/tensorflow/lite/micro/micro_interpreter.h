// Stands in for TFLite Micro, whose sources no package has. It hands each call to the test, which runs LiteRT.
#pragma once
#include <stddef.h>
#include <stdint.h>

enum TfLiteStatus { kTfLiteOk };
struct TfLiteTensor {
  struct { void* data; } data;
};
extern "C" {
inline void (*invoke)(TfLiteTensor* inputs, TfLiteTensor* outputs);
inline size_t output_count;
// The resource variables that the last interpreter was given room for.
inline int variable_count;
}

namespace tflite {
inline const void* GetModel(const void* bytes) { return bytes; }

struct MicroAllocator {
  static MicroAllocator* Create(uint8_t*, size_t) { return nullptr; }
};

struct MicroResourceVariables {
  static MicroResourceVariables* Create(MicroAllocator*, int count) { return new MicroResourceVariables{count}; }
  int count;
};

class MicroInterpreter {
 public:
  template <typename Resolver>
  MicroInterpreter(const void*, const Resolver&, uint8_t*, size_t) {
    variable_count = 0;
    for (int i = 0; i < 2 * kMost; ++i) tensors_[i].data.data = memory_[i];
  }
  template <typename Resolver>
  MicroInterpreter(const void* model, const Resolver& resolver, MicroAllocator*, MicroResourceVariables* variables)
      : MicroInterpreter(model, resolver, nullptr, size_t{0}) {
    variable_count = variables->count;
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
