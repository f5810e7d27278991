// Hears a test sound from its first sample to its last, and returns 0 if the scores are right.
// Build it with ${name}.c and ${name}_model.c.
#include "${name}_classifier.h"

$expected_scores

int main() {
  // The sound's length, and the rows at which those scores come.
  enum { kCalls = $test_calls, kFirstRow = $first_row, kSecondRow = $second_row };
  int rows = 0;
  bool wrong = false;
  const auto check = [&](const ${name}_score_t* scores) {
    if (rows == kFirstRow || rows == kSecondRow) wrong |= differ(scores, expected[rows == kSecondRow]);
    ++rows;
  };

  static ${name}_classifier classifier;
  // A microphone's program starts in the same way, and then pushes for ever.
  if (!classifier.start() || !classifier.prime()) return 1;
  if (!classifier.push(sound, kCalls * ${NAME}_CALL_SAMPLES, check) || !classifier.drain(check)) return 2;
  return wrong || rows != kCalls + ${NAME}_SILENCE_CALLS ? 3 : 0;
}
