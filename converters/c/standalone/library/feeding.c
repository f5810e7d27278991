//: feed
/* Passes samples through the first queue. Lanes are left empty only if the queues have no room to wait for more. */
static void feed(task *job, pass *advance, const $fed_type *audio, size_t samples) {
  ${name}_queue *const queue = &job->state->progress.queue[0];
  while (samples) {
    const size_t room = (size_t)(QUEUE_0_STEPS - queue->steps), count = samples < room ? samples : room;
    read_samples(job->state->queue_0 + queue->steps, audio, count);
    queue->steps += (int)count, audio += count, samples -= count;
    if (!advance(job, LANES) && !count && !advance(job, 1)) return;
  }
}

//: drain
/* Makes every step that can be made. */
static void drain(task *job, pass *advance) {
  while ((LANES > 1 && advance(job, LANES)) || advance(job, 1)) continue;
}
