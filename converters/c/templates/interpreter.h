// TFLite Micro's interpreter, set up for this model.
#ifndef ${NAME}_INTERPRETER_H_
#define ${NAME}_INTERPRETER_H_

#include "${name}_model.h"
#include "${name}_ops.h"
#include "tensorflow/lite/micro/micro_interpreter.h"

// The model's resource variables. TFLite Micro runs a model that has any only if it is given room for them.
#define ${NAME}_VARIABLE_COUNT $variable_count
#if ${NAME}_VARIABLE_COUNT
#include "tensorflow/lite/micro/micro_allocator.h"
#include "tensorflow/lite/micro/micro_resource_variable.h"
#endif

// The resolver and the arena must outlive it. Call ${name}_add_ops on the resolver before AllocateTensors.
class ${name}_interpreter_t : public tflite::MicroInterpreter {
 public:
  ${name}_interpreter_t(const ${name}_resolver_t& resolver, uint8_t* arena, size_t arena_bytes)
#if ${NAME}_VARIABLE_COUNT
      : ${name}_interpreter_t(resolver, tflite::MicroAllocator::Create(arena, arena_bytes)) {}

 private:
  ${name}_interpreter_t(const ${name}_resolver_t& resolver, tflite::MicroAllocator* in_arena)
      : MicroInterpreter(tflite::GetModel(${name}_model), resolver, in_arena,
                         tflite::MicroResourceVariables::Create(in_arena, ${NAME}_VARIABLE_COUNT)) {}
#else
      : MicroInterpreter(tflite::GetModel(${name}_model), resolver, arena, arena_bytes) {}
#endif
};

#endif  // ${NAME}_INTERPRETER_H_
