// Runs the model on its test vector. In your own program, the audio comes from the microphone.
#include <math.h>

#include "${name}_interpreter.h"
#include "${name}_test_vector.h"

alignas(16) static uint8_t arena[${NAME}_ARENA_BYTES];
#if ${NAME}_IS_STREAMING
static uint8_t states[${NAME}_ALL_STATE_BYTES];
#endif

int main() {
  static ${name}_resolver_t resolver;
  if (!${name}_add_ops(resolver)) return 1;
  static ${name}_interpreter_t interpreter(resolver, arena, sizeof arena);
  if (interpreter.AllocateTensors() != kTfLiteOk) return 2;

  for (int call = 0; call < ${NAME}_TEST_CALLS; ++call) {
    ${name}_copy_input(interpreter.input(0)->data.data, ${name}_test_input + call * ${NAME}_INPUT_COUNT);
#if ${NAME}_IS_STREAMING
    if (!${name}_invoke(interpreter, states)) return 3;
#else
    if (interpreter.Invoke() != kTfLiteOk) return 3;
#endif

    const auto* ${result}s = static_cast<const ${name}_output_t*>(interpreter.output(0)->data.data);
    const ${name}_output_t* expected = ${name}_test_output + call * ${NAME}_OUTPUT_COUNT;
    for (int i = 0; ${name}_test_is_checked[call] && i < ${NAME}_OUTPUT_COUNT; ++i) {
      const float error = static_cast<float>(${result}s[i]) - static_cast<float>(expected[i]);
      if (!(fabsf(error) <= ${NAME}_TEST_TOLERANCE)) return 4;
    }
  }
  return 0;
}
