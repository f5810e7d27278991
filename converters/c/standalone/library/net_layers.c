//: net_positions
/* A convolution or a dense layer in int8. Each of its `rows * columns` positions takes `length` inputs, in fours that
   lie at the offsets in `starts`, or that follow each other if that is NULL. Weights of zero fill up the fours.
   The input's zero point is in the biases. Outputs that fill no block have their weights in rows, after the blocks. */
typedef struct {
  int rows, columns, row_step, column_step, length, outputs, zero;
  net_rounding rounding;
} net_product;

typedef struct {
  int8_t *out;
  const int8_t *x;
  const net_product *layer;
  const int32_t *starts;
  const int8_t *weights;
  const net_scales *scales;
  int8_t *scratch;
} net_task;

INLINE const int8_t *net_input_at(const int8_t *x, const net_product *layer, int position) {
  return x + position / layer->columns * layer->row_step + position % layer->columns * layer->column_step;
}

INLINE void net_blocks(int8_t *out, int blocks, const int8_t *x, const int8_t *weights, const net_scales *scales,
                       const net_product *layer) {
  net_sums sums[NET_BLOCKS];
  NET_UNROLLED for (int block = 0; block < blocks; block++) sums[block] = net_biases(scales + block);
  net_block(sums, blocks, x, weights, layer->length);
  NET_UNROLLED for (int block = 0; block < blocks; block++)
    net_store(out + 4 * block, sums[block], scales + block, layer->zero, layer->rounding);
}

/* Makes the positions from `position` up to `stop`, one at a time, with their outputs from `first` on. */
NET_OUTLINED void net_positions(const net_task *given, int position, int stop, int first) {
  const net_task job = *given;
  const net_product layer = *job.layer;
  for (; position < stop; position++) {
    const int8_t *x = net_input_at(job.x, &layer, position), *weights = job.weights + first * layer.length;
    if (job.starts) {
      for (size_t i = 0; i < (size_t)layer.length / 4; i++) memcpy(job.scratch + 4 * i, x + job.starts[i], 4);
      x = job.scratch;
    }
    const net_scales *scales = job.scales + first / 4;
    int8_t *out = job.out + position * layer.outputs + first;
    int left = layer.outputs - first;
    for (; NET_BLOCKS > 1 && left >= 4 * NET_BLOCKS; left -= 4 * NET_BLOCKS, scales += NET_BLOCKS) {
      net_blocks(out, NET_BLOCKS, x, weights, scales, &layer);
      out += 4 * NET_BLOCKS, weights += 4 * NET_BLOCKS * layer.length;
    }
    for (; left >= 4; left -= 4, out += 4, weights += 4 * layer.length)
      net_blocks(out, 1, x, weights, scales++, &layer);
    for (int i = 0; i < left; i++, weights += layer.length) {
      const uint32_t sum = (uint32_t)scales->bias[i] + (uint32_t)net_dot(x, weights, layer.length);
      out[i] = net_output(sum, scales, i, layer.zero, layer.rounding);
    }
  }
}

//: net_dense
/* `scratch` holds a position's inputs, if there are `starts`. */
NET_OUTLINED void net_dense(int8_t *out, const int8_t *x, const net_product *layer, const int32_t *starts,
                            const int8_t *weights, const net_scales *scales, int8_t *scratch) {
  const net_task job = {out, x, layer, starts, weights, scales, scratch};
  net_positions(&job, 0, layer->rows * layer->columns, 0);
}

//: net_convolve
#if defined(NET_DSP)
/* For each four inputs, it writes the even pairs of both positions as int16, and then their odd pairs. */
INLINE void net_widen_two(net_int32 *to, const int8_t *first, const int8_t *second, const int32_t *starts, int length) {
  for (int i = 0; i < length; i += 4, to += 4) {
    const int32_t start = starts ? *starts++ : i;
    int32_t u = net_word(first + start), v = net_word(second + start), p, q;
    __asm__("sxtb16 %0, %2\n sxtb16 %1, %3\n sxtb16 %2, %2, ror #8\n sxtb16 %3, %3, ror #8"
            : "=&r"(p), "=&r"(q), "+r"(u), "+r"(v));
    to[0] = p, to[1] = q, to[2] = u, to[3] = v;
  }
}

#define NET_EIGHT_PRODUCTS(rotation)                                                               \
  "sxtb16 %[t], %[u]" rotation "\n smlad %[a], %[p], %[t], %[a]\n smlad %[b], %[q], %[t], %[b]\n" \
  "sxtb16 %[t], %[v]" rotation "\n smlad %[c], %[p], %[t], %[c]\n smlad %[d], %[q], %[t], %[d]\n"
#define NET_SIXTEEN_PRODUCTS                                                            \
  "ldrd %[u], %[v], [%[w]], #16\n ldrd %[p], %[q], [%[x]], #16\n" NET_EIGHT_PRODUCTS("") \
  "ldrd %[p], %[q], [%[x], #-8]\n" NET_EIGHT_PRODUCTS(", ror #8")

/* Two outputs of two positions share each load. The loop takes eight inputs, and an odd four enter it halfway. */
INLINE void net_two_by_two(int8_t *out, const net_int32 *x, const int8_t *weights, const net_scales *scales, int i,
                           int length, int outputs, int32_t zero) {
  int32_t a = scales->bias[i], b = a, c = scales->bias[i + 1], d = c, p, q, t, u, v;
  __asm__("tst %[n], #4\n bne 2f\n 1:" NET_SIXTEEN_PRODUCTS "2:" NET_SIXTEEN_PRODUCTS "subs %[n], %[n], #8\n bgt 1b"
          : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [x] "+r"(x), [w] "+r"(weights), [n] "+r"(length),
            [p] "=&r"(p), [q] "=&r"(q), [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v)
          :
          : "cc", "memory");
  const int32_t first = scales->multiplier[i], second = scales->multiplier[i + 1];
  const int first_shift = scales->shift[i], second_shift = scales->shift[i + 1];
  out[i] = net_narrowed(a, first, first_shift, zero), out[outputs + i] = net_narrowed(b, first, first_shift, zero);
  out[i + 1] = net_narrowed(c, second, second_shift, zero);
  out[outputs + i + 1] = net_narrowed(d, second, second_shift, zero);
}
#endif

/* As net_dense, for many positions and NET_TWICE_FAST. `scratch` holds two positions' inputs as int16. */
NET_OUTLINED void net_convolve(int8_t *out, const int8_t *x, const net_product *layer, const int32_t *starts,
                               const int8_t *weights, const net_scales *scales, int8_t *scratch) {
  const net_task job = {out, x, layer, starts, weights, scales, scratch};
  const int positions = layer->rows * layer->columns;
  int position = 0;
#if defined(NET_DSP)
  const int length = layer->length, outputs = layer->outputs, zero = layer->zero, blocked = outputs / 4 * 4;
  for (net_int32 *const wide = (net_int32 *)(void *)scratch; position + 1 < positions; position += 2) {
    const int8_t *const first = net_input_at(x, layer, position), *const second = net_input_at(x, layer, position + 1);
    if (starts) net_widen_two(wide, first, second, starts, length);
    else net_widen_two(wide, first, second, NULL, length);
    for (int8_t *to = out; to != out + blocked; to += 4, weights += 4 * length, scales++) {
      net_two_by_two(to, wide, weights, scales, 0, length, outputs, zero);
      net_two_by_two(to, wide, weights + 8, scales, 2, length, outputs, zero);
    }
    out += 2 * outputs, weights = job.weights, scales = job.scales;
  }
  if (blocked < outputs) net_positions(&job, 0, position, blocked);
#endif
  net_positions(&job, position, positions, 0);
}

//: net_depthwise net_float_depthwise
/* Where a depthwise convolution's window lies along one axis. It starts `before` steps before the input. */
typedef struct {
  int size, outputs, kernel, stride, dilation, before;
} net_axis;

typedef struct {
  net_axis down, across;
  int channels;
} net_window;

/* Lists the taps that lie inside the input: the offset of each one's inputs, and that of its weights. -1 ends them. */
static void net_list_taps(net_int32 *taps, const net_window *window, int row, int column) {
  const net_axis down = window->down, across = window->across;
  const int channels = window->channels, left = column * across.stride - across.before;
  for (int i = 0, y = row * down.stride - down.before, weight = 0; i < down.kernel; i++, y += down.dilation) {
    for (int j = 0, x = left; j < across.kernel; j++, x += across.dilation, weight += channels) {
      if ((unsigned)y >= (unsigned)down.size || (unsigned)x >= (unsigned)across.size) continue;
      *taps++ = (y * across.size + x) * channels, *taps++ = weight;
    }
  }
  taps[0] = taps[1] = -1;
}

//: net_depthwise
typedef struct {
  net_window window;
  int input_zero, zero;
  net_rounding rounding;
} net_depthwise_layer;

INLINE void net_depthwise_blocks(int8_t *out, int blocks, const int8_t *x, const int8_t *weights, const net_int32 *tap,
                                 const net_scales *scales, const net_depthwise_layer *layer) {
  net_sums sums[NET_TAP_BLOCKS];
  NET_UNROLLED for (int block = 0; block < blocks; block++) sums[block] = net_biases(scales + block);
  for (int32_t input = tap[0], weight = tap[1]; input >= 0; tap += 2, input = tap[0], weight = tap[1]) {
    NET_UNROLLED for (int block = 0; block < blocks; block++)
      sums[block] = net_multiply(sums[block], x + input + 4 * block, weights + weight + 4 * block, layer->input_zero);
  }
  NET_UNROLLED for (int block = 0; block < blocks; block++)
    net_store(out + 4 * block, sums[block], scales + block, layer->zero, layer->rounding);
}

NET_OUTLINED void net_depthwise_position(int8_t *out, const int8_t *x, const int8_t *weights, const net_int32 *taps,
                                         const net_scales *scales, const net_depthwise_layer *given) {
  enum { MANY = 4 * NET_TAP_BLOCKS };
  const net_depthwise_layer layer = *given;
  int left = layer.window.channels;
  for (; MANY > 4 && left >= MANY; left -= MANY, out += MANY, x += MANY, weights += MANY, scales += NET_TAP_BLOCKS)
    net_depthwise_blocks(out, NET_TAP_BLOCKS, x, weights, taps, scales, &layer);
  for (; left >= 4; left -= 4, out += 4, x += 4, weights += 4)
    net_depthwise_blocks(out, 1, x, weights, taps, scales++, &layer);
  for (int i = 0; i < left; i++) {
    uint32_t sum = (uint32_t)scales->bias[i];
    for (const net_int32 *tap = taps; *tap >= 0; tap += 2)
      sum += (uint32_t)((x[tap[0] + i] - layer.input_zero) * weights[tap[1] + i]);
    out[i] = net_output(sum, scales, i, layer.zero, layer.rounding);
  }
}

/* The weights are [taps][channels]. `taps` has room for a position's list. */
NET_OUTLINED void net_depthwise(int8_t *out, const int8_t *x, const net_depthwise_layer *layer, const int8_t *weights,
                                const net_scales *scales, net_int32 *taps) {
  const net_window *const window = &layer->window;
  for (int row = 0; row < window->down.outputs; row++) {
    for (int column = 0; column < window->across.outputs; column++, out += window->channels) {
      net_list_taps(taps, window, row, column);
      net_depthwise_position(out, x, weights, taps, scales, layer);
    }
  }
}
