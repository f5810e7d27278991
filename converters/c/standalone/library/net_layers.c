//: net_position
/* A convolution or a dense layer in int8. Each of its `rows * columns` positions takes `runs` runs of inputs, which
   start at the offsets in `starts`. A run's length is rounded up to a multiple of four, with weights of zero.
   The input's zero point is in the biases. Outputs that fill no block have their weights in rows, after the blocks. */
typedef struct {
  int rows, columns, row_step, column_step, runs, run, outputs, zero;
  net_rounding rounding;
} net_product;

typedef struct {
  const net_product *layer;
  const int32_t *starts;
  const int8_t *weights;
  const net_scales *scales;
  int8_t *scratch;
} net_task;

INLINE const int8_t *net_input_at(const int8_t *x, const net_product *layer, int position) {
  return x + position / layer->columns * layer->row_step + position % layer->columns * layer->column_step;
}

/* Makes one position's outputs, from `output` on. */
NET_OUTLINED void net_position(int8_t *out, const int8_t *x, const net_task *job, int output) {
  const net_product layer = *job->layer;
  const int length = layer.runs * layer.run;
  if (layer.runs > 1) {
    int8_t *to = job->scratch;
    for (const int32_t *start = job->starts; start != job->starts + layer.runs; start++)
      for (const int8_t *from = x + *start, *const stop = from + layer.run; from != stop; from += 4, to += 4)
        memcpy(to, from, 4);
    x = job->scratch;
  }
  const int8_t *weights = job->weights + output * length;
  const net_scales *scales = job->scales + output / 4;
  net_sums sums[NET_BLOCKS];
  for (; NET_BLOCKS > 1 && output + 4 * NET_BLOCKS <= layer.outputs; weights += 4 * NET_BLOCKS * length) {
    net_block(sums, NET_BLOCKS, x, weights, length);
    NET_UNROLLED for (int block = 0; block < NET_BLOCKS; block++)
      net_store(out + output + 4 * block, sums[block], scales++, layer.zero, layer.rounding);
    output += 4 * NET_BLOCKS;
  }
  for (; output + 4 <= layer.outputs; output += 4, weights += 4 * length) {
    net_block(sums, 1, x, weights, length);
    net_store(out + output, sums[0], scales++, layer.zero, layer.rounding);
  }
  for (; output < layer.outputs; output++, weights += length)
    out[output] = net_output(net_dot(x, weights, length), scales, output % 4, layer.zero, layer.rounding);
}

//: net_dense
/* Takes one position at a time. `scratch` holds a position's inputs, if they lie in several runs. */
NET_OUTLINED void net_dense(int8_t *out, const int8_t *x, const net_product *layer, const int32_t *starts,
                            const int8_t *weights, const net_scales *scales, int8_t *scratch) {
  const net_task job = {layer, starts, weights, scales, scratch};
  for (int position = 0; position < layer->rows * layer->columns; position++, out += layer->outputs)
    net_position(out, net_input_at(x, layer, position), &job, 0);
}

//: net_convolve
#if defined(NET_DSP)
/* For each four inputs, it writes the even pairs of both positions as int16, and then their odd pairs. */
INLINE void net_widen_two(net_int32 *to, const int8_t *first, const int8_t *second, const net_task *job) {
  const int run = job->layer->run;
  for (const int32_t *start = job->starts, *const last = start + job->layer->runs; start != last; start++) {
    for (const int8_t *x = first + *start, *y = second + *start, *const stop = x + run; x != stop; x += 4, y += 4) {
      int32_t u = net_word(x), v = net_word(y), p, q;
      __asm__("sxtb16 %0, %2\n sxtb16 %1, %3\n sxtb16 %2, %2, ror #8\n sxtb16 %3, %3, ror #8"
              : "=&r"(p), "=&r"(q), "+r"(u), "+r"(v));
      to[0] = p, to[1] = q, to[2] = u, to[3] = v, to += 4;
    }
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
  const net_task job = {layer, starts, weights, scales, scratch};
  const int positions = layer->rows * layer->columns, outputs = layer->outputs;
  int position = 0;
#if defined(NET_DSP)
  const int length = layer->runs * layer->run, zero = layer->zero, blocked = outputs / 4 * 4;
  for (net_int32 *const wide = (net_int32 *)(void *)scratch; position + 1 < positions; position += 2) {
    const int8_t *const first = net_input_at(x, layer, position), *const second = net_input_at(x, layer, position + 1);
    const int8_t *block = weights;
    net_widen_two(wide, first, second, &job);
    for (int8_t *to = out; to != out + blocked; to += 4, block += 4 * length, scales++) {
      net_two_by_two(to, wide, block, scales, 0, length, outputs, zero);
      net_two_by_two(to, wide, block + 8, scales, 2, length, outputs, zero);
    }
    if (blocked < outputs) net_position(out, first, &job, blocked), net_position(out + outputs, second, &job, blocked);
    out += 2 * outputs, scales = job.scales;
  }
#endif
  for (; position < positions; position++, out += outputs) net_position(out, net_input_at(x, layer, position), &job, 0);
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

/* Lists the taps that lie inside the input: the offset of each one's inputs, and that of its weights.
   It gives the list's end. */
static net_int32 *net_list_taps(net_int32 *taps, const net_window *window, int row, int column) {
  const net_axis down = window->down, across = window->across;
  const int channels = window->channels, left = column * across.stride - across.before;
  for (int i = 0, y = row * down.stride - down.before, weight = 0; i < down.kernel; i++, y += down.dilation) {
    for (int j = 0, x = left; j < across.kernel; j++, x += across.dilation, weight += channels) {
      if ((unsigned)y >= (unsigned)down.size || (unsigned)x >= (unsigned)across.size) continue;
      *taps++ = (y * across.size + x) * channels, *taps++ = weight;
    }
  }
  return taps;
}

//: net_depthwise
typedef struct {
  net_window window;
  int input_zero, zero;
  net_rounding rounding;
} net_depthwise_layer;

INLINE void net_depthwise_blocks(int8_t *out, int blocks, const int8_t *x, const int8_t *weights, const net_int32 *tap,
                                 const net_int32 *stop, const net_scales *scales, const net_depthwise_layer *layer) {
  net_sums sums[NET_BLOCKS];
  NET_UNROLLED for (int block = 0; block < blocks; block++) sums[block] = net_zeros();
  for (const int32_t zero = layer->input_zero; tap != stop; tap += 2) {
    NET_UNROLLED for (int block = 0; block < blocks; block++)
      sums[block] = net_multiply(sums[block], x + tap[0] + 4 * block, weights + tap[1] + 4 * block, zero);
  }
  NET_UNROLLED for (int block = 0; block < blocks; block++)
    net_store(out + 4 * block, sums[block], scales + block, layer->zero, layer->rounding);
}

NET_OUTLINED void net_depthwise_position(int8_t *out, const int8_t *x, const int8_t *weights, const net_int32 *taps,
                                         const net_int32 *stop, const net_scales *scales,
                                         const net_depthwise_layer *of) {
  const net_depthwise_layer layer = *of;
  const int channels = layer.window.channels;
  int channel = 0;
  for (; NET_BLOCKS > 1 && channel + 4 * NET_BLOCKS <= channels; channel += 4 * NET_BLOCKS, scales += NET_BLOCKS)
    net_depthwise_blocks(out + channel, NET_BLOCKS, x + channel, weights + channel, taps, stop, scales, &layer);
  for (; channel + 4 <= channels; channel += 4, scales++)
    net_depthwise_blocks(out + channel, 1, x + channel, weights + channel, taps, stop, scales, &layer);
  for (; channel < channels; channel++) {
    int32_t sum = 0;
    for (const net_int32 *tap = taps; tap != stop; tap += 2)
      sum += (x[tap[0] + channel] - layer.input_zero) * weights[tap[1] + channel];
    out[channel] = net_output(sum, scales, channel % 4, layer.zero, layer.rounding);
  }
}

/* The weights are [taps][channels]. `taps` has room for a position's list. */
NET_OUTLINED void net_depthwise(int8_t *out, const int8_t *x, const net_depthwise_layer *layer, const int8_t *weights,
                                const net_scales *scales, net_int32 *taps) {
  const net_window *const window = &layer->window;
  for (int row = 0; row < window->down.outputs; row++)
    for (int column = 0; column < window->across.outputs; column++, out += window->channels)
      net_depthwise_position(out, x, weights, taps, net_list_taps(taps, window, row, column), scales, layer);
}
