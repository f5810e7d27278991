/* Takes some of the samples, up to the end of a call, and gives their number. A broken sample is taken as silence. */
static size_t net_take(${name}_state *state, const ${name}_sample_t *audio, size_t samples) {
  enum { QUIET = 32 };
  static const ${name}_sample_t silence[QUIET * ${NAME}_CHANNELS] = {0};
  ${name}_memory *const memory = NET_MEMORY(state);
  const size_t room = (size_t)(${NAME}_CALL_SAMPLES - memory->samples_in_call), most = samples < room ? samples : room;
  size_t count = audio ? net_sound_samples(audio, most) : 0;
  if (!count) count = audio ? 1 : (size_t)smaller((int)most, QUIET), audio = silence;
  net_hold(state, audio, count);
  memory->samples_in_call += (int)count;
  if (count == room) memory->samples_in_call = 0, memory->calls_owed++;
  return count;
}

/* Runs the calls that are due until one gives scores, and returns those. It returns NULL once there are no more. */
static const ${name}_score_t *net_next_scores(${name}_state *state) {
  ${name}_memory *const memory = NET_MEMORY(state);
  while (memory->calls_owed && net_advance(state)) {
    memory->calls_owed--;
    if (memory->warm_up_calls == $warm_up_calls) {
      $note_event
      return NET_SCORES((int8_t *)state->work);
    }
    memory->warm_up_calls++;
  }
  return NULL;
}

/* With `is_peak`, it keeps the highest value of each score. Otherwise it writes row after row. */
static size_t net_hear(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_score_t *scores,
                       int is_peak, size_t calls) {
  for (size_t done = 0; done < samples;) {
    done += net_take(state, audio ? audio + done * ${NAME}_CHANNELS : NULL, samples - done);
    for (const ${name}_score_t *row; (row = net_next_scores(state)) != NULL; calls++) {
      if (scores && !is_peak) memcpy(scores + calls * ${NAME}_SCORE_COUNT, row, ${NAME}_SCORE_COUNT * sizeof *row);
      if (scores && is_peak) {
        for (int i = 0; i < ${NAME}_SCORE_COUNT; i++) {
          ${name}_score_t score;
          memcpy(&score, row + i, sizeof score);
          if (!calls || score > scores[i]) scores[i] = score;
        }
      }
    }
  }
  return calls;
}

size_t ${name}_push_scores(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_score_t *scores) {
  return net_hear(state, audio, samples, scores, 0, 0) * $rows;
}

void ${name}_prime(${name}_state *state) {
  ${name}_reset(state);
  net_hear(state, NULL, (size_t)${NAME}_SILENCE_CALLS * ${NAME}_CALL_SAMPLES, NULL, 0, 0);
  $forget_events
  NET_MEMORY(state)->clipped = 0;
}

size_t ${name}_classify(${name}_state *state, const ${name}_sample_t *audio, size_t samples, ${name}_score_t *scores) {
  const size_t rest = (${NAME}_CALL_SAMPLES - samples % ${NAME}_CALL_SAMPLES) % ${NAME}_CALL_SAMPLES;
  ${name}_prime(state);
  const size_t calls = net_hear(state, audio, samples, scores, 1, 0);
  net_hear(state, NULL, rest + (size_t)${NAME}_SILENCE_CALLS * ${NAME}_CALL_SAMPLES, scores, 1, calls);
  return ${NAME}_SCORE_COUNT;
}
