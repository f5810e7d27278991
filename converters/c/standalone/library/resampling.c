//: resampled
/* Gives the length of a clip at the features' rate, rounded up. */
static size_t resampled(size_t samples) { return samples / DOWN * UP + (samples % DOWN * UP + DOWN - 1) / DOWN; }

//: run_filter
/* A filter has one table for vectors and one without. A group is the outputs whose taps lie side by side in it. */
enum { TAP_GROUP = ROW_OUTPUTS > 1 ? WIDE_GROUP : 1 };

/* A filter makes `outputs` samples of each `inputs`, which is a cycle, and each of them from `length` inputs. The first
   has the phase `first_phase`, and its inputs start with `zeros` that come before the clip. A group reads `reach`
   inputs. `sum_rows` sums the same row of outputs in `count` cycles, so that each tap is loaded once for them all. It
   keeps `ways` partial sums of each row, and writes the rows `stride` apart. */
typedef struct {
  int outputs, inputs, length, first_phase, zeros, reach, ways;
  const word *taps;
  void (*sum_rows)(int count, word *to, int stride, const word *x, const word *taps);
} polyphase;

INLINE output_row words_as_row(const word *from) { output_row x; memcpy(&x, from, sizeof x); return x; }
INLINE void put_outputs(word *to, output_row x) { memcpy(to, &x, sizeof x); }

/* A filter's kernel is written in these. Each count gets code of its own, which keeps the sums in registers. */
#define TAP(i, sample, tap) if (i < count * ways) sums[i] = add_taps(sums[i], x[sample], words_as_row(taps + tap));
#define TWO_SUMS(i) sums[i] + sums[i + 1]
#define KEEP_ROW(i) if (i < count) put_outputs(to + i * stride, ways == 1 ? sums[i] : TWO_SUMS(i * ways));
#define WITH_ROWS(n, ways, kernel) case n: if (n * ways <= ROWS_AT_ONCE) kernel(n, ways, to, stride, x, taps); break;

/* Gives the first input of an output. Both count from the start of a cycle. */
INLINE int window_start(const polyphase f, int output) {
  return (f.first_phase + output) * f.inputs / f.outputs - f.first_phase * f.inputs / f.outputs;
}

/* Stores a row at `to + first`, but only its first `width` outputs, and only those that fall from 0 up to `count`. */
INLINE void store_outputs(word *to, int first, int count, const word *outputs, int width) {
  if (first >= 0 && first + ROW_OUTPUTS <= count && width == ROW_OUTPUTS) {
    put_outputs(to + first, words_as_row(outputs));
  } else {
    for (int i = first < 0 ? -first : 0; i < width && first + i < count; i++) to[first + i] = outputs[i];
  }
}

/* Makes up to `room` outputs, drops the inputs that it has passed, and gives the number made. `turn` is the next
   output's place in its cycle, and the inputs start with the first of that output's group. `taken` counts them, less
   the first zeros. */
INLINE int run_filter(const polyphase f, word *inputs, int *taken, int *turn, word *out, int room) {
  const int held = f.zeros + *taken, first = *turn, origin = window_start(f, first / TAP_GROUP * TAP_GROUP);
  /* The outputs whose first inputs lie before this one have all that they need. */
  const int reached = origin + held - f.length + 1 + f.first_phase * f.inputs / f.outputs;
  const int made = smaller((reached * f.outputs + f.inputs - 1) / f.inputs - f.first_phase - first, room);
  if (made <= 0) return 0;
  /* A group's taps may run past the last input, and those of zero must meet no NaN there. */
  memset(inputs + held, 0, (size_t)(f.reach - f.length) * sizeof *inputs);

  const int cycle_rows = (f.outputs + ROW_OUTPUTS - 1) / ROW_OUTPUTS, most = ROWS_AT_ONCE / f.ways;
  int column = first / ROW_OUTPUTS * ROW_OUTPUTS, cycle = 0;
  for (int n = 0; n < cycle_rows && cycle * f.outputs + column < first + made; n++) {
    const word *const taps = f.taps + column / TAP_GROUP * f.reach * TAP_GROUP + column % TAP_GROUP;
    const int width = f.outputs % ROW_OUTPUTS ? smaller(ROW_OUTPUTS, f.outputs - column) : ROW_OUTPUTS;
    int from = cycle * f.inputs + window_start(f, column / TAP_GROUP * TAP_GROUP) - origin;
    int place = cycle * f.outputs + column - first, left = (made - place + f.outputs - 1) / f.outputs;
    while (left) {
      /* The last rows are shared out evenly, since a few on their own would wait for each other's sums. */
      const int count = left >= 3 * most ? most : left > 2 * most ? left / 3 : left > most ? left / 2 : left;
      const int end = place + (count - 1) * f.outputs + ROW_OUTPUTS;
      const int is_inside = ROW_OUTPUTS == 1 || (place >= 0 && end <= made && width == ROW_OUTPUTS);
      word rows[ROWS_AT_ONCE * ROW_OUTPUTS];
      f.sum_rows(count, is_inside ? out + place : rows, is_inside ? f.outputs : ROW_OUTPUTS, inputs + from, taps);
      for (int i = 0; i < count && !is_inside; i++)
        store_outputs(out, place + i * f.outputs, made, rows + i * ROW_OUTPUTS, width);
      left -= count, from += count * f.inputs, place += count * f.outputs;
    }
    if ((column += ROW_OUTPUTS) >= f.outputs) column = 0, cycle = 1;
  }

  *turn = (first + made) % f.outputs;
  const int passed = (first + made) / f.outputs * f.inputs + window_start(f, *turn / TAP_GROUP * TAP_GROUP) - origin;
  copy_words(inputs, inputs + passed, held - passed);
  *taken -= passed;
  return made;
}

//: gather_start correct_start
/* soxr drops the ringing that comes before a clip. A few sums of the first inputs say what that does to the first
   outputs. Each function has a count of its own, which stops at the end of its table. */
static void gather_start(word *sums, int *seen, const word *inputs, int count, const word *weights) {
  for (int i = 0; i < count && *seen < START_INPUTS; i++, ++*seen)
    for (int k = 0; k < START_SUMS; k++) sums[k] = add_tap(sums[k], inputs[i], weights[*seen * START_SUMS + k]);
}

static void correct_start(const word *sums, int *seen, word *outputs, int count, const word *shapes) {
  for (int i = 0; i < count && *seen < START_OUTPUTS; i++, ++*seen)
    for (int k = 0; k < START_SUMS; k++)
      outputs[i] = add_tap(outputs[i], sums[k], shapes[k * START_OUTPUTS + *seen]);
}
