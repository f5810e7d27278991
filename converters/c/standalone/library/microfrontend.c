//: apply_micro_window
/* The microfrontend's numbers are whole, and each shift rounds as TFLite Micro's does. */
typedef integers MAY_ALIAS whole;
typedef struct MAY_ALIAS {
  integers re, im;
} pair;

INLINE int bit_length(uint32_t x) {
#ifdef __GNUC__
  return x ? 32 - __builtin_clz(x) : 0;
#else
  int bits = 0;
  for (; x; x >>= 1) bits++;
  return bits;
#endif
}

/* What an int16 would hold. A loud enough sound does overflow the FFT. */
INLINE integers as_int16(integers x) {
#if LANES > 1
  return ((x + 32768) & 65535) - 32768;
#else
  return (int16_t)x;
#endif
}

/* The magnitude of -32768 overflows, and the search goes on from that negative peak. With no peak there is no gain. */
INLINE int32_t restarted_peak(const whole *x, int length, int lane) {
  int32_t peak = 0;
  (void)lane;
  for (int i = 0; i < length; i++) {
    const int32_t sample = LANE(x[i], lane);
    if (sample > peak) peak = sample;
    else if (-sample > peak) peak = (int16_t)-sample;
  }
  return peak > 0 ? peak : 32767;
}

/* In place, with zeros up to `size`. It gives the gain that fills 16 bits, which is a power of two. */
INLINE integers apply_micro_window(void *frame, const int16_t *window, int length, int size, int restarts_peak) {
  whole *const x = (whole *)frame;
  /* The peak's leading one is that of all magnitudes together. */
  integers bits = {0}, gain = {0};
  for (int i = 0; i < length; i++) {
    slot sample;
    memcpy(&sample, &x[i], sizeof sample);
    const integers y = to_pcm(sample) * (int32_t)window[i] >> 12, sign = y >> 31;
    x[i] = y;
    bits |= (y ^ sign) - sign;
  }
  memset(x + length, 0, (size_t)(size - length) * sizeof *x);
  for (int lane = 0; lane < LANES; lane++) {
    const int32_t own = LANE(bits, lane);
    const int32_t peak = restarts_peak && own > 32767 ? restarted_peak(x, length, lane) : own & 32767;
    LANE(gain, lane) = 32768 >> bit_length((uint32_t)peak);
  }
  return gain;
}

//: micro_fft
INLINE integers rounded_product(integers product) { return (product + 16384) >> 15; }

INLINE pair divided(pair z, int32_t radix) {
  const int32_t factor = 32767 / radix;
  return NEW(pair){rounded_product(as_int16(z.re) * factor), rounded_product(as_int16(z.im) * factor)};
}

INLINE pair twiddled(pair z, const int16_t *twiddle) {
  const int32_t cosine = twiddle[0], sine = twiddle[1];
  return NEW(pair){rounded_product(z.re * cosine - z.im * sine), rounded_product(z.re * sine + z.im * cosine)};
}

INLINE pair first_input(const pair *z, integers gain, int32_t radix) {
  return divided(NEW(pair){z->re * gain, z->im * gain}, radix);
}

INLINE void butterfly_of_four(pair *to, int stride, pair a, pair b, pair c, pair d) {
  const pair sum = {a.re + c.re, a.im + c.im}, odd_sum = {b.re + d.re, b.im + d.im};
  const pair difference = {a.re - c.re, a.im - c.im}, turned = {b.im - d.im, d.re - b.re};
  to[0] = NEW(pair){sum.re + odd_sum.re, sum.im + odd_sum.im};
  to[stride] = NEW(pair){difference.re + turned.re, difference.im + turned.im};
  to[2 * stride] = NEW(pair){sum.re - odd_sum.re, sum.im - odd_sum.im};
  to[3 * stride] = NEW(pair){difference.re - turned.re, difference.im - turned.im};
}

/* KISS FFT in int16. The first stage has this radix and needs no twiddles, and `order` says where its butterflies
   read. Every later one has radix 4, and three twiddles for each place. */
INLINE void micro_fft(pair *to, const pair *from, integers gain, int points, int radix, const uint16_t *order,
                      const int16_t *twiddles) {
  const int step = points / radix;
  for (pair *z = to; z < to + points; z += radix) {
    const pair *const x = from + *order++;
    const pair a = first_input(x, gain, radix), b = first_input(x + step, gain, radix);
    if (radix == 2) z[0] = NEW(pair){a.re + b.re, a.im + b.im}, z[1] = NEW(pair){a.re - b.re, a.im - b.im};
    else butterfly_of_four(z, 1, a, b, first_input(x + 2 * step, gain, 4), first_input(x + 3 * step, gain, 4));
  }
  for (int size = radix; size < points; twiddles += 6 * size, size *= 4) {
    for (pair *z = to; z < to + points; z += 3 * size) {
      for (const int16_t *w = twiddles; w < twiddles + 6 * size; w += 6, z++) {
        const pair b = twiddled(divided(z[size], 4), w), d = twiddled(divided(z[3 * size], 4), w + 4);
        butterfly_of_four(z, size, divided(z[0], 4), b, twiddled(divided(z[2 * size], 4), w + 2), d);
      }
    }
  }
}

//: micro_power
INLINE integers power_of_half(integers re, integers im) { return (re >> 1) * (re >> 1) + (im >> 1) * (im >> 1); }

/* From the DFT of pairs of samples to the power of each bin but the first. */
INLINE void micro_power(whole *power, const pair *z, int points, const int16_t *twiddles) {
  for (int k = 1; k <= points / 2; k++, twiddles += 2) {
    const pair a = divided(z[k], 2), b = divided(z[points - k], 2);
    const pair even = {a.re + b.re, a.im - b.im}, wide = twiddled(NEW(pair){a.re - b.re, a.im + b.im}, twiddles);
    const pair odd = {as_int16(wide.re), as_int16(wide.im)};
    power[k] = power_of_half(even.re + odd.re, even.im + odd.im);
    power[points - k] = power_of_half(even.re - odd.re, odd.im - even.im);
  }
}

//: micro_bands
/* Long-hand, for the next `count` pairs of bits of `x`, from the highest down. */
INLINE void extend_root(uint32_t *root, uint32_t *rest, uint32_t x, int count) {
  for (int shift = 2 * count - 2; shift >= 0; shift -= 2) {
    const uint32_t brought = *rest << 2 | (x >> shift & 3), trial = *root << 2 | 1, fits = brought >= trial;
    *rest = fits ? brought - trial : brought;
    *root = 2 * *root + fits;
  }
}

/* A sum is under 2^42. If it fits 32 bits, the library stops its root at 65535. */
INLINE uint32_t nearest_root(uint64_t sum) {
  const uint32_t high = (uint32_t)(sum >> 32), low = (uint32_t)sum;
  uint32_t root = 0, rest = 0;
  extend_root(&root, &rest, high, (bit_length(high) + 1) / 2);
  extend_root(&root, &rest, low, high ? 16 : (bit_length(low) + 1) / 2);
  return root + (rest > root && root != 65535);
}

/* The root of each band's weighted power, without the frame's gain. `runs` has its first bin and its count. */
INLINE void micro_bands(whole *to, const whole *power, integers gain, int bands, int count, const uint16_t *runs,
                        const uint16_t *weights) {
  memset(to, 0, (size_t)bands * sizeof *to);
  for (int lane = 0; lane < count; lane++) {
    const int shift = bit_length((uint32_t)LANE(gain, lane)) - 1;
    const uint16_t *weight = weights;
    for (int band = 0; band < bands; band++) {
      const whole *x = power + runs[2 * band];
      uint64_t sum = 0;
      for (const whole *const stop = x + runs[2 * band + 1]; x != stop; x++)
        sum += (uint64_t)(uint32_t)LANE(*x, lane) * *weight++;
      LANE(to[band], lane) = (int32_t)(nearest_root(sum) >> shift);
    }
  }
}

//: micro_noise micro_subtract
/* `x * share >> 14`, with no 64-bit product. */
INLINE uint32_t share_of(uint32_t x, uint32_t share) { return (x >> 14) * share + ((x & 16383) * share >> 14); }

//: micro_noise
/* `memory` holds each band's last estimate. Even and odd bands have shares of their own. */
INLINE void micro_noise(whole *to, const whole *from, int bands, int count, int bits, uint32_t even, uint32_t odd,
                        word *memory) {
  for (int band = 0; band < bands; band++) {
    const uint32_t share = band & 1 ? odd : even;
    uint32_t estimate;
    memcpy(&estimate, memory + band, sizeof estimate);
    to[band] = from[band];
    for (int lane = 0; lane < count; lane++) {
      const uint32_t x = (uint32_t)LANE(from[band], lane) << bits;
      /* It moves its share of the way from the lower of the two, so that the shift rounds down. */
      estimate = x > estimate ? estimate + share_of(x - estimate, share) : x + share_of(estimate - x, 16384 - share);
      LANE(to[band], lane) = (int32_t)estimate;
    }
    memcpy(memory + band, &estimate, sizeof estimate);
  }
}

//: micro_subtract
INLINE uint32_t micro_subtract(uint32_t x, uint32_t noise, int bits, uint32_t least_share) {
  const uint32_t least = share_of(x, least_share), left = x << bits > noise ? ((x << bits) - noise) >> bits : 0;
  return left > least ? left : least;
}

//: micro_pcan micro_log
/* So many bits after the leading one of a number of this length. */
INLINE int32_t fraction_of(uint32_t x, int length, int bits) {
  return (int32_t)(x << (32 - length) << 1 >> (32 - bits));
}

//: micro_pcan
/* `curve` has a parabola for each length of the noise. A gain that overshoots an int16 wraps, as the library's does. */
INLINE uint32_t micro_pcan(uint32_t x, uint32_t noise, const int16_t *curve, int shift) {
  const int length = bit_length(noise);
  const int16_t *const parabola = curve + 3 * length;
  const int32_t way = noise ? fraction_of(noise, length, 10) : 0;
  const int32_t slope = (parabola[2] * way >> 5) + 32 * parabola[1];
  const uint32_t gain = (uint32_t)(int16_t)(parabola[0] + ((slope * way + 16384) >> 15));
  const uint32_t ratio = (uint32_t)((uint64_t)x * gain >> shift);
  return ratio < 8192 ? ratio * ratio >> 20 : (ratio >> 6) - 64;
}

//: micro_log
/* `ln(x) << shift`. log2 has 16 fraction bits, in which ln 2 is 2 * 22713. */
INLINE uint32_t micro_log(uint32_t x, const int16_t *corrections, int shift) {
  if (x <= 1) return 0;
  const int length = bit_length(x);
  const int32_t fraction = fraction_of(x, length, 16), below = corrections[fraction >> 9];
  const int32_t corrected = fraction + below + ((corrections[(fraction >> 9) + 1] - below) * (fraction & 511) >> 16);
  const int32_t natural = 2 * 22713 * (length - 1) + ((22713 * corrected + 16384) >> 15);
  return (((uint32_t)natural << shift) + 32768) >> 16;
}
