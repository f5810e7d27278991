//: *
/* One call's arguments. A step is a sample, a frame or a patch. */
typedef struct {
  ${name}_state *state;
  slot *work;
  ${name}_feature_t *out;
  /* A step of the output is runs of RUN values. The strides go from a step to the next, and from a run to the next. */
  size_t samples, written, step_stride, run_stride;
} task;

/* Makes what steps it can, but only `least` or more at a time. It says whether anything moved. */
typedef int pass(task *job, int least);

typedef enum { PAD_ZEROS, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC } pad_mode;

/* A window is `length` steps of a queue, and the first starts `before` steps before the clip. The last may end `after`
   steps after it. The padding is made from `least` steps at each end. */
typedef struct {
  int length, hop, before, after, least, is_padded;
  pad_mode mode;
} framing;

//: place_of
/* In the output, of a step's value. */
INLINE size_t place_of(const task *job, size_t step, int i) {
  return step * job->step_stride + (size_t)(i / RUN) * job->run_stride + (size_t)(i % RUN);
}

//: windows_ready
/* How many windows the queue has from `position` on, up to LANES. Until it ends, only those that are certain count. */
INLINE int windows_ready(const ${name}_queue *queue, const framing *f, int position) {
  const int after = queue->ended ? f->after : smaller(f->after, 0);
  const int spare = f->before + queue->steps + after - f->length - position;
  if (spare < 0 || (queue->steps < f->least && !queue->ended)) return 0;
  return spare >= (LANES - 1) * f->hop ? LANES : 1 + spare / f->hop;
}

//: inner_windows
/* How many windows with a hop of 1 lie inside the queue from `position` on, so that they need no padding. */
INLINE int inner_windows(const ${name}_queue *queue, const framing *f, int position) {
  if (position < f->before || queue->steps < f->least) return 0;
  return f->before + queue->steps + smaller(f->after, 0) - f->length - position + 1;
}

//: up_to_lanes
INLINE int up_to_lanes(size_t steps) { return steps < LANES ? (int)steps : LANES; }

//: rounded_up
/* To `least + k * multiple`. */
INLINE size_t rounded_up(size_t steps, size_t least, size_t multiple) {
  return steps <= least ? least : steps + (multiple - (steps - least) % multiple) % multiple;
}

//: fitted_ready
/* As windows_ready, for a signal that is padded or cut to a length, of which `left` steps are still to come. */
INLINE int fitted_ready(const ${name}_queue *queue, int *position, size_t left) {
  if (!left) *position = queue->steps;
  return smaller(up_to_lanes(left), queue->ended ? LANES : queue->steps - *position);
}

//: at_most
INLINE size_t at_most(size_t steps, size_t most) { return steps < most ? steps : most; }

//: limited_ready
/* Likewise for one that is only cut. */
INLINE int limited_ready(const ${name}_queue *queue, int *position, size_t left) {
  if (!left) *position = queue->steps;
  return smaller(up_to_lanes(left), queue->steps - *position);
}

//: rounded_ready
/* Likewise for one that is padded to `least + k * multiple` steps. `made` counts its steps, less whole multiples. */
INLINE int rounded_ready(const ${name}_queue *queue, int position, size_t *made, size_t least, size_t multiple) {
  const size_t own = queue->steps > position ? (size_t)(queue->steps - position) : 0;
  while (*made >= least + multiple) *made -= multiple;
  return up_to_lanes(queue->ended ? rounded_up(*made + own, least, multiple) - *made : own);
}

//: resized_place
/* Where a step of a resized signal lies among the `from` steps of the original, in units of `1 / (2 * to)`. */
INLINE uint64_t resized_place(size_t step, size_t from, size_t to) {
  const uint64_t centre = (2 * (uint64_t)step + 1) * from;
  return centre > to ? centre - to : 0;
}

//: resized_ready
/* Moves on to the two steps that the next one lies between, and says if they are there. `at` is where it stands. */
INLINE int resized_ready(const ${name}_queue *queue, const framing *f, int *position, size_t *at, size_t made,
                         size_t from, size_t to) {
  if (made == to) {
    *position = queue->steps;
    return 0;
  }
  const size_t before = (size_t)(resized_place(made, from, to) / (2 * to));
  *position += (int)(before - *at), *at = before;
  return smaller(1, windows_ready(queue, f, *position));
}

//: copy_padded
/* The step inside the clip that a step outside it shows. A short clip is mirrored again and again. */
INLINE int mirrored(int step, int steps, pad_mode mode) {
  const int repeats_end = mode == PAD_SYMMETRIC;
  if (mode == PAD_EDGE || steps == 1) return step < 0 ? 0 : steps - 1;
  while (step < 0 || step >= steps) step = step < 0 ? -step - repeats_end : 2 * (steps - 1) + repeats_end - step;
  return step;
}

/* The steps from `step` up to `stop`, each of `width` words. Outside the clip they are `filler`, if there is one. */
static void copy_padded(word *to, const word *from, int steps, int step, int stop, int width, pad_mode mode,
                        const word *filler) {
  for (int run; step < stop; step += run, to += run * width) {
    if (0 <= step && step < steps) {
      run = smaller(stop, steps) - step;
      memcpy(to, from + step * width, (size_t)(run * width) * sizeof(word));
    } else if (mode == PAD_ZEROS && !filler) {
      run = (step < 0 ? smaller(stop, 0) : stop) - step;
      memset(to, 0, (size_t)(run * width) * sizeof(word));
    } else {
      const word *shown = filler ? filler : from + mirrored(step, steps, mode) * width;
      run = 1;
      for (int i = 0; i < width; i++) to[i] = shown[i];
    }
  }
}

//: load_windows
/* Puts one window in each of `count` lanes. The clip's edges are laid out in the work area, from `scratch` on. */
INLINE void load_windows(void *to, const task *job, int scratch, const word *from, int steps, int width,
                         const framing *f, int position, int count, const word *filler) {
  const int first = position - f->before, stop = first + (count - 1) * f->hop + f->length;
  const int is_inside = !f->is_padded || (first >= 0 && stop <= steps);
#if LANES > 1
  const int is_whole = is_inside && count == LANES;
  word *const padded = (word *)(job->work + scratch);
  if (!is_whole) {
    copy_padded(padded, from, steps, first, stop, width, f->mode, filler);
    memset(padded + (stop - first) * width, 0, (size_t)((LANES - count) * f->hop * width) * sizeof(word));
  }
  to_lanes((value *)to, is_whole ? from + first * width : padded, f->length * width, f->hop * width);
#else
  (void)job, (void)scratch;
  if (is_inside && f->length * width <= 4)
    for (int i = 0; i < f->length * width; i++) ((word *)to)[i] = from[first * width + i];
  else if (is_inside) copy_words((word *)to, from + first * width, f->length * width);
  else copy_padded((word *)to, from, steps, first, stop, width, f->mode, filler);
#endif
}

//: drop
/* Takes up to `unwanted` steps off the front of a queue, but leaves the last `kept`. It gives how many it took. */
INLINE int drop(${name}_queue *queue, word *steps, int width, int unwanted, int kept) {
  const int count = smaller(unwanted, queue->steps - kept);
  if (count <= 0) return 0;
  queue->steps -= count;
  copy_words(steps, steps + count * width, queue->steps * width);
  return count;
}
