// From a live stream to scores: the front end in C feeds the classifier on TFLite Micro.
#ifndef ${NAME}_CLASSIFIER_H_
#define ${NAME}_CLASSIFIER_H_

#include <string.h>

#include "${name}.h"
#include "${name}_interpreter.h"

// There is a row of scores for each so many samples, once the classifier's window is full.
#define ${NAME}_CALL_SAMPLES $call_samples
// The calls of silence that prime puts before a recording, and drain after it.
#define ${NAME}_SILENCE_CALLS $silence_calls

$scores

$states

$is_sound

// It holds all its memory, so make it static.
class ${name}_classifier {
 public:
  ${name}_classifier() : interpreter_(resolver_, arena_, sizeof arena_) {}

  // Call this once. It fails if the arena is too small for your kernels.
  bool start() {
    reset();
    return started_ = ${name}_add_ops(resolver_) && interpreter_.AllocateTensors() == kTfLiteOk;
  }

  // Starts a new stream, which gives no row until the classifier's window is full.
  void reset() {
    ${name}_reset(&front_end_);
    memset(states_, 0, sizeof states_);
    memset(features_, 0, sizeof features_);
    // The classifier counts on frames from before the stream's start, which the C does not give.
    empty_calls_ = kWarmUpFrames / kFrames;
    filled_ = kWarmUpFrames % kFrames;
    rows_to_drop_ = kWarmUpCalls - empty_calls_;
    rows_owed_ = -empty_calls_;
    silence_owed_ = 0;
    left_in_call_ = 0;
    clipped_ = 0;
  }

  // Starts a new stream that has heard silence, so that the first call gives a row. Use it when a microphone opens,
  // and before a recording. It gives false if it has not started, or if the classifier fails.
  bool prime() {
    reset();
    rows_to_drop_ += ${NAME}_SILENCE_CALLS - kWarmUpCalls;
    rows_owed_ += silence_owed_ = ${NAME}_SILENCE_CALLS;
    // A row can be complete before its call begins. The silence that would complete the first one waits for push.
    for (; started_ && silence_owed_ > 0 && rows_to_drop_ > 0; --silence_owed_) {
      if (!hear(nullptr, ${NAME}_CALL_SAMPLES, ignore)) return false;
    }
    return started_;
  }

  // Takes any number of samples, and calls `on_scores(const ${name}_score_t*)` for each row that they complete.
  // A null pointer stands for silence, and so does a sample that is NaN, infinite or huge.
  // It gives false if it has not started, or if the classifier fails.
  template <typename Listener>
  bool push(const ${name}_sample_t* audio, size_t samples, Listener on_scores) {
    for (; started_ && silence_owed_ > 0; --silence_owed_) {
      if (!hear(nullptr, ${NAME}_CALL_SAMPLES, on_scores)) return false;
    }
    for (size_t done = 0, count; started_ && done < samples; done += count) {
      if (!left_in_call_) left_in_call_ = ${NAME}_CALL_SAMPLES, ++rows_owed_;
      count = samples - done < left_in_call_ ? samples - done : left_in_call_;
      left_in_call_ -= count;
      if (!hear(audio ? audio + done * ${NAME}_CHANNELS : nullptr, count, on_scores)) return false;
    }
    return started_;
  }

  // Ends a recording. It gives the rows of the silence after it, in which its last samples are heard, and resets.
  template <typename Listener>
  bool drain(Listener on_scores) {
    bool works = push(nullptr, left_in_call_, on_scores);
    rows_owed_ += ${NAME}_SILENCE_CALLS;
    while (works && rows_owed_ > 0) works = hear(nullptr, ${NAME}_CALL_SAMPLES, on_scores);
    reset();
    return works;
  }

#if ${NAME}_HAS_DETECTOR
  // Call this in `on_scores`. It gives the class that the detector reports with this row, or -1.
  int event() {
    return static_cast<int>(*static_cast<const ${name}_event_t*>(interpreter_.output(${NAME}_EVENT_OUTPUT)->data.data));
  }
#endif

  // How many features were clipped on their way into the classifier, since the stream began.
  size_t clipped() const { return clipped_; }

  // For any other outputs.
  tflite::MicroInterpreter& interpreter() { return interpreter_; }

 private:
  // The frames in a call, and how many of a frame's values lie together in the classifier's input.
  enum { kFrames = $call_frames, kRun = $run, kWarmUpFrames = $warm_up_frames, kWarmUpCalls = $warm_up_calls };
  // The samples that go to the front end at once.
  enum { kPiece = $piece_samples };

  static void ignore(const ${name}_score_t*) {}

  // Takes up to a call's samples.
  template <typename Listener>
  bool hear(const ${name}_sample_t* audio, size_t samples, Listener& on_scores) {
    for (; empty_calls_ > 0; --empty_calls_) {
      if (!classify()) return false;
    }
    for (size_t done = 0; done < samples; done += kPiece) {
      const size_t count = samples - done < kPiece ? samples - done : size_t{kPiece};
      // One broken sample would stay in a classifier's own memory for ever.
      for (size_t i = 0, at = done * ${NAME}_CHANNELS; i < count * ${NAME}_CHANNELS; ++i, ++at) {
        piece_[i] = audio && ${name}_is_sound(audio[at]) ? audio[at] : ${name}_sample_t{0};
      }
      const size_t frames = ${name}_push(&front_end_, piece_, count, frames_[0]);
      for (size_t frame = 0; frame < frames; ++frame) {
        clipped_ += ${name}_count_clipped(frames_[frame], ${NAME}_FRAME_SIZE);
        for (int i = 0; i < ${NAME}_FRAME_SIZE; ++i) {
          features_[(i / kRun * kFrames + filled_) * kRun + i % kRun] = frames_[frame][i];
        }
        if (++filled_ < kFrames) continue;
        filled_ = 0;
        --rows_owed_;
        if (!classify()) return false;
        if (rows_to_drop_ > 0) --rows_to_drop_;
        else on_scores(static_cast<const ${name}_score_t*>(interpreter_.output(0)->data.data));
      }
    }
    return true;
  }

  bool classify() {
    memcpy(interpreter_.input(0)->data.data, features_, sizeof features_);
    return ${name}_invoke(interpreter_, states_);
  }

  alignas(16) uint8_t arena_[${NAME}_ARENA_BYTES];
  ${name}_state front_end_;
  ${name}_sample_t piece_[kPiece * ${NAME}_CHANNELS];
  ${name}_feature_t frames_[${NAME}_MAX_FRAMES(kPiece)][${NAME}_FRAME_SIZE];
  ${name}_feature_t features_[kFrames * ${NAME}_FRAME_SIZE];
  uint8_t states_[${NAME}_ALL_STATE_BYTES];
  // A row is owed for each call that has begun, until the classifier has run for it. Silence is owed in calls.
  int filled_ = 0, empty_calls_ = 0, rows_to_drop_ = 0, rows_owed_ = 0, silence_owed_ = 0;
  size_t left_in_call_ = 0, clipped_ = 0;
  ${name}_resolver_t resolver_;
  ${name}_interpreter_t interpreter_;
  bool started_ = false;
};

#endif  // ${NAME}_CLASSIFIER_H_
