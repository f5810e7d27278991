// The inputs after the first are states, which start as zero bytes. The last outputs are their next values.
#define ${NAME}_STATE_COUNT $state_count
#define ${NAME}_STATE_SIZES {$state_sizes}
#define ${NAME}_ALL_STATE_BYTES $state_bytes
#if ${NAME}_STATE_COUNT <= 1
#define ${NAME}_STATE_BYTES ${NAME}_ALL_STATE_BYTES
#endif

#if defined(__cplusplus) && ${NAME}_STATE_COUNT
// Runs one call of a stream, and moves `states` on. Keep them outside the arena, whose tensors share memory.
template <typename Interpreter>
bool ${name}_invoke(Interpreter& interpreter, uint8_t (&states)[${NAME}_ALL_STATE_BYTES]) {
  const size_t sizes[] = ${NAME}_STATE_SIZES, first_next = interpreter.outputs_size() - ${NAME}_STATE_COUNT;
  for (size_t i = 0, at = 0; i < ${NAME}_STATE_COUNT; at += sizes[i++]) {
    memcpy(interpreter.input(1 + i)->data.data, states + at, sizes[i]);
  }
  if (interpreter.Invoke() != 0) return false;
  for (size_t i = 0, at = 0; i < ${NAME}_STATE_COUNT; at += sizes[i++]) {
    memcpy(states + at, interpreter.output(first_next + i)->data.data, sizes[i]);
  }
  return true;
}
#endif

// With a detector, this output holds the class that the call reports, or -1.
#define ${NAME}_HAS_DETECTOR $has_detector
#if ${NAME}_HAS_DETECTOR
#define ${NAME}_EVENT_OUTPUT $event_output
typedef $event_type ${name}_event_t;
#endif
