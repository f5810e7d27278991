// From audio to scores: the front end in C writes straight into the input of the classifier on TFLite Micro.
#ifndef ${NAME}_CLASSIFIER_H_
#define ${NAME}_CLASSIFIER_H_

#include <string.h>

#include "${name}.h"
#include "${name}_interpreter.h"

// The samples in a clip. To hear all of a longer recording, start a clip every CLASSIFY_STEP samples.
#define ${NAME}_CLIP_SAMPLES $clip_samples
#define ${NAME}_CLASSIFY_STEP $classify_step

$scores

$is_sound

// It holds all its memory, so make it static.
class ${name}_classifier {
 public:
  ${name}_classifier() : interpreter_(resolver_, arena_, sizeof arena_) {}

  // Call this once. It fails if the arena is too small for your kernels.
  bool start() { return started_ = ${name}_add_ops(resolver_) && interpreter_.AllocateTensors() == kTfLiteOk; }

  // The scores, which last until the next call. A null pointer if it has not started, the clip gives another number
  // of features than the classifier takes, a sample is NaN, infinite or huge, or the classifier fails.
  const ${name}_score_t* classify(const ${name}_sample_t* audio, size_t samples = ${NAME}_CLIP_SAMPLES) {
    if (!started_ || ${name}_output_size(samples) != $feature_count) return nullptr;
    for (size_t i = 0; i < samples * ${NAME}_CHANNELS; ++i) {
      if (!${name}_is_sound(audio[i])) return nullptr;
    }
    ${name}_feature_t* const features = static_cast<${name}_feature_t*>(interpreter_.input(0)->data.data);
    clipped_ = ${name}_count_clipped(features, ${name}_run(&state_, audio, samples, features));
    if (interpreter_.Invoke() != kTfLiteOk) return nullptr;
    return static_cast<const ${name}_score_t*>(interpreter_.output(0)->data.data);
  }

  // How many of the last clip's $feature_count features were clipped on their way into the classifier.
  size_t clipped() const { return clipped_; }

  // For any other outputs.
  tflite::MicroInterpreter& interpreter() { return interpreter_; }

 private:
  alignas(16) uint8_t arena_[${NAME}_ARENA_BYTES];
  ${name}_state state_;
  ${name}_resolver_t resolver_;
  ${name}_interpreter_t interpreter_;
  size_t clipped_ = 0;
  bool started_ = false;
};

#endif  // ${NAME}_CLASSIFIER_H_
