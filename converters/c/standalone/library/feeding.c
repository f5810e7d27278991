//: feed feed_channels feed_words
INLINE size_t room_for(const task *job, size_t samples) {
  const size_t room = (size_t)(QUEUE_0_STEPS - job->state->progress.queue[0].steps);
  return samples < room ? samples : room;
}

/* Takes up `count` new samples in the first queue, and gives 0 if the pass can take no more. Lanes are left empty only
   if the queues have no room to wait for more. */
INLINE int take_up(task *job, pass *advance, size_t count) {
  job->state->progress.queue[0].steps += (int)count;
  return advance(job, LANES) || count || advance(job, 1);
}

//: feed
/* Passes the caller's samples through the first queue. */
static void feed(task *job, pass *advance, const ${name}_sample_t *audio, size_t samples) {
  for (size_t count; samples; audio += count, samples -= count) {
    count = room_for(job, samples);
    read_samples(job->state->queue_0 + job->state->progress.queue[0].steps, audio, count);
    if (!take_up(job, advance, count)) return;
  }
}

//: feed_channels
/* Likewise for channels that are kept apart, which lie side by side in each step of that queue. */
static void feed_channels(task *job, pass *advance, const ${name}_sample_t *audio, size_t samples) {
  for (size_t count; samples; audio += count * ${NAME}_CHANNELS, samples -= count) {
    count = room_for(job, samples);
    word *const to = job->state->queue_0 + job->state->progress.queue[0].steps * ${NAME}_CHANNELS;
    read_samples(to, audio, count * ${NAME}_CHANNELS);
    if (!take_up(job, advance, count)) return;
  }
}

//: feed_words
/* Passes samples that are words already through the first queue. */
static void feed_words(task *job, pass *advance, const word *audio, size_t samples) {
  for (size_t count; samples; audio += count, samples -= count) {
    count = room_for(job, samples);
    memcpy(job->state->queue_0 + job->state->progress.queue[0].steps, audio, count * sizeof *audio);
    if (!take_up(job, advance, count)) return;
  }
}

//: drain
/* Makes every step that can be made. */
static void drain(task *job, pass *advance) {
  while ((LANES > 1 && advance(job, LANES)) || advance(job, 1)) continue;
}
