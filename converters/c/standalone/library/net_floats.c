//: *
#include <math.h>

typedef float MAY_ALIAS net_float;

INLINE float net_larger(float a, float b) { return a > b ? a : b; }
INLINE float net_smaller(float a, float b) { return a < b ? a : b; }

//: net_rounded
/* Rounds to the nearest, and a half away from zero, within these limits. NaN gives the lower one. */
INLINE int32_t net_rounded(float x, float low, float high) {
  x = net_smaller(net_larger(x, low), high);
  const int32_t cut = (int32_t)x;
  const float rest = x - (float)cut;
  return cut + (rest >= 0.5f) - (rest <= -0.5f);
}

//: net_float_product net_float_depthwise
/* A vector holds NET_WIDTH outputs, and a tile has up to NET_VECTORS of them for each of four positions. */
#if defined(__GNUC__) && defined(__AVX__)
#define NET_WIDTH 8
#elif defined(__GNUC__) && (defined(__SSE2__) || defined(__wasm_simd128__) || defined(__aarch64__))
#define NET_WIDTH 4
#elif HELIUM & 2
#define NET_WIDTH 4
#define NET_VECTORS 1
#else
#define NET_WIDTH 1
#endif
#ifndef NET_VECTORS
#define NET_VECTORS 3
#endif

#if HELIUM & 2
typedef float32x4_t net_vector;
INLINE net_vector net_vector_at(const net_float *from) { return vldrwq_f32(from); }
INLINE void net_put(net_float *to, net_vector x) { vstrwq_f32(to, x); }
INLINE net_vector net_plus_times(net_vector sum, net_vector a, float b) { return vfmaq_n_f32(sum, a, b); }
INLINE net_vector net_plus_product(net_vector sum, net_vector a, net_vector b) { return vfmaq_f32(sum, a, b); }
#else
#if NET_WIDTH > 1
typedef float net_vector __attribute__((vector_size(4 * NET_WIDTH)));
typedef net_vector net_unaligned __attribute__((aligned(4), may_alias));
#else
typedef float net_vector;
typedef net_float net_unaligned;
#endif
INLINE net_vector net_vector_at(const net_float *from) { return *(const net_unaligned *)from; }
INLINE void net_put(net_float *to, net_vector x) { *(net_unaligned *)to = x; }
INLINE net_vector net_plus_times(net_vector sum, net_vector a, float b) { return sum + a * b; }
INLINE net_vector net_plus_product(net_vector sum, net_vector a, net_vector b) { return sum + a * b; }
#endif

//: net_float_product
/* A convolution or a dense layer. Each of its `rows * columns` positions takes `runs` runs of inputs, which start at
   the offsets in `starts`. The weights lie in panels of up to NET_PANEL outputs: the biases, and each input's row. */
#define NET_PANEL 24
typedef struct {
  int rows, columns, row_step, column_step, runs, run, outputs;
} net_float_layer;

INLINE void net_float_tile(net_float *out, const net_float *const *x, int positions, int vectors,
                           const net_float_layer *layer, const int32_t *starts, const float *weights, int width) {
  net_vector sums[4][NET_VECTORS], row[NET_VECTORS];
  NET_UNROLLED for (int p = 0; p < positions; p++)
    NET_UNROLLED for (int v = 0; v < vectors; v++) sums[p][v] = net_vector_at(weights + v * NET_WIDTH);
  for (int run = 0; run < layer->runs; run++) {
    for (ptrdiff_t i = starts[run], stop = i + layer->run; i < stop; i++) {
      weights += width;
      NET_UNROLLED for (int v = 0; v < vectors; v++) row[v] = net_vector_at(weights + v * NET_WIDTH);
#if NET_WIDTH == 8
      /* Or GCC loads the weights again for each position. */
      NET_UNROLLED for (int v = 0; v < vectors; v++) __asm__("" : "+x"(row[v]));
#endif
      NET_UNROLLED for (int p = 0; p < positions; p++)
        NET_UNROLLED for (int v = 0; v < vectors; v++) sums[p][v] = net_plus_times(sums[p][v], row[v], x[p][i]);
    }
  }
  NET_UNROLLED for (int p = 0; p < positions; p++)
    NET_UNROLLED for (int v = 0; v < vectors; v++) net_put(out + p * layer->outputs + v * NET_WIDTH, sums[p][v]);
}

INLINE void net_float_panel(net_float *out, const net_float *x, int position, int positions,
                            const net_float_layer *layer, const int32_t *starts, const float *weights, int width) {
  const net_float *inputs[4];
  NET_UNROLLED for (int p = 0; p < positions; p++) {
    const int row = (position + p) / layer->columns, column = (position + p) % layer->columns;
    inputs[p] = x + row * layer->row_step + column * layer->column_step;
  }
  int output = 0;
  out += position * layer->outputs;
  for (; NET_VECTORS > 1 && output + NET_VECTORS * NET_WIDTH <= width; output += NET_VECTORS * NET_WIDTH)
    net_float_tile(out + output, inputs, positions, NET_VECTORS, layer, starts, weights + output, width);
  for (; output + NET_WIDTH <= width; output += NET_WIDTH)
    net_float_tile(out + output, inputs, positions, 1, layer, starts, weights + output, width);
  for (; NET_WIDTH > 1 && output < width; output++) {
    for (int p = 0; p < positions; p++) {
      const float *weight = weights + output;
      float sum = *weight;
      for (int run = 0; run < layer->runs; run++)
        for (int i = 0; i < layer->run; i++) sum += inputs[p][starts[run] + i] * *(weight += width);
      out[p * layer->outputs + output] = sum;
    }
  }
}

NET_OUTLINED void net_float_product(net_float *out, const net_float *x, const net_float_layer *of,
                                    const int32_t *starts, const float *weights) {
  const net_float_layer layer = *of;
  const int positions = layer.rows * layer.columns;
  for (int output = 0; output < layer.outputs; output += NET_PANEL) {
    const float *const panel = weights + output * (layer.runs * layer.run + 1);
    const int width = smaller(NET_PANEL, layer.outputs - output);
    int position = 0;
    for (; position + 4 <= positions; position += 4)
      net_float_panel(out + output, x, position, 4, &layer, starts, panel, width);
    for (; position < positions; position++)
      net_float_panel(out + output, x, position, 1, &layer, starts, panel, width);
  }
}

//: net_float_depthwise
/* The weights are the biases, and then [taps][channels]. `taps` has room for a position's list. */
NET_OUTLINED void net_float_depthwise(net_float *out, const net_float *x, const net_window *window,
                                      const float *biases, net_int32 *taps) {
  const int channels = window->channels;
  const float *const weights = biases + channels;
  for (int row = 0; row < window->down.outputs; row++) {
    for (int column = 0; column < window->across.outputs; column++, out += channels) {
      net_list_taps(taps, window, row, column);
      int i = 0;
      for (; i + NET_WIDTH <= channels; i += NET_WIDTH) {
        net_vector sum = net_vector_at(biases + i);
        for (const net_int32 *tap = taps; *tap >= 0; tap += 2)
          sum = net_plus_product(sum, net_vector_at(x + tap[0] + i), net_vector_at(weights + tap[1] + i));
        net_put(out + i, sum);
      }
      for (; NET_WIDTH > 1 && i < channels; i++) {
        float sum = biases[i];
        for (const net_int32 *tap = taps; *tap >= 0; tap += 2) sum += x[tap[0] + i] * weights[tap[1] + i];
        out[i] = sum;
      }
    }
  }
}
