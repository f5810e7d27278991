// From a live stream to scores: the front end in C feeds the classifier on TFLite Micro.
#ifndef ${NAME}_CLASSIFIER_H_
#define ${NAME}_CLASSIFIER_H_

#include <string.h>

#include "${name}.h"
#include "${name}_model.h"
#include "${name}_ops.h"
#include "tensorflow/lite/micro/micro_interpreter.h"

// There is a row of scores for each so many samples, once the classifier's window is full.
#define ${NAME}_CALL_SAMPLES $call_samples

$scores

// It holds all its memory, so make it static.
class ${name}_classifier {
 public:
  ${name}_classifier() : interpreter_(tflite::GetModel(${name}_model), resolver_, arena_, sizeof arena_) {}

  // Call this once. It fails if the arena is too small for your kernels.
  bool start() {
    reset();
    return started_ = ${name}_add_ops(resolver_) && interpreter_.AllocateTensors() == kTfLiteOk;
  }

  // Starts a new stream.
  void reset() {
    ${name}_reset(&front_end_);
    memset(state_, 0, sizeof state_);
    memset(features_, 0, sizeof features_);
    // The classifier counts on frames from before the stream's start, which the C does not give.
    filled_ = kWarmUpFrames % kFrames;
    calls_ = kWarmUpFrames / kFrames;
    state_[0] = static_cast<float>(calls_);
  }

  // Takes any number of samples, and calls `on_scores(const ${name}_score_t*)` for each row that they complete.
  // It gives false if it has not started, or if the classifier fails.
  template <typename Listener>
  bool push(const ${name}_sample_t* audio, size_t samples, Listener on_scores) {
    for (size_t done = 0; started_ && done < samples; done += ${NAME}_CALL_SAMPLES) {
      const size_t count = samples - done < ${NAME}_CALL_SAMPLES ? samples - done : ${NAME}_CALL_SAMPLES;
      const size_t frames = ${name}_push(&front_end_, audio + done * ${NAME}_CHANNELS, count, frames_[0]);
      for (size_t frame = 0; frame < frames; ++frame) {
        for (int i = 0; i < ${NAME}_FRAME_SIZE; ++i) {
          features_[(i / kRun * kFrames + filled_) * kRun + i % kRun] = frames_[frame][i];
        }
        if (++filled_ < kFrames) continue;
        if (!classify()) return false;
        if (calls_ > kWarmUpCalls) on_scores(static_cast<const ${name}_score_t*>(interpreter_.output(0)->data.data));
      }
    }
    return started_;
  }

  // For any other outputs.
  tflite::MicroInterpreter& interpreter() { return interpreter_; }

 private:
  // The frames in a call, and how many of a frame's values lie together in the classifier's input.
  enum { kFrames = $call_frames, kRun = $run, kWarmUpFrames = $warm_up_frames, kWarmUpCalls = $warm_up_calls };

  bool classify() {
    filled_ = 0;
    calls_ += calls_ <= kWarmUpCalls;
    memcpy(interpreter_.input(0)->data.data, features_, sizeof features_);
    memcpy(interpreter_.input(1)->data.data, state_, sizeof state_);
    if (interpreter_.Invoke() != kTfLiteOk) return false;
    memcpy(state_, interpreter_.output(interpreter_.outputs_size() - 1)->data.data, sizeof state_);
    return true;
  }

  alignas(16) uint8_t arena_[${NAME}_ARENA_BYTES];
  ${name}_state front_end_;
  ${name}_feature_t frames_[${NAME}_MAX_FRAMES(${NAME}_CALL_SAMPLES)][${NAME}_FRAME_SIZE];
  ${name}_feature_t features_[kFrames * ${NAME}_FRAME_SIZE];
  // It starts with a count of the calls.
  float state_[$state_size];
  int filled_ = 0, calls_ = 0;
  ${name}_resolver_t resolver_;
  tflite::MicroInterpreter interpreter_;
  bool started_ = false;
};

#endif  // ${NAME}_CLASSIFIER_H_
