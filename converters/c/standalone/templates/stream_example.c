  /* The same audio in chunks, as a microphone gives it. */
  enum { CHUNK = 100 };
  static ${name}_feature_t frames[${NAME}_MAX_FRAMES(CHUNK)][${NAME}_FRAME_SIZE];
  const size_t steps = ${NAME}_TEST_SIZE / ${NAME}_FRAME_SIZE;
  size_t step = 0;
  ${name}_reset(&state);
  for (size_t done = 0, samples = CHUNK; samples; done += samples) {
    samples = ${NAME}_TEST_SAMPLES - done < CHUNK ? ${NAME}_TEST_SAMPLES - done : (size_t)CHUNK;
    const ${name}_sample_t *const audio = ${name}_test_input + done * ${NAME}_CHANNELS;
    const size_t count = samples ? ${name}_push(&state, audio, samples, frames[0]) : ${name}_flush(&state, frames[0]);
    for (size_t frame = 0; frame < count; frame++, step++)
      for (size_t i = 0; i < ${NAME}_FRAME_SIZE; i++)
        wrong |= step >= steps || differs(frames[frame][i], ${name}_test_output[$place]);
  }
  wrong |= step != steps;
