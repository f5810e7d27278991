//: apply_micro_window
INLINE int bit_length(uint32_t x) {
#ifdef __GNUC__
  return x ? 32 - __builtin_clz(x) : 0;
#else
  int bits = 0;
  for (; x; x >>= 1) bits++;
  return bits;
#endif
}

/* The magnitude of -32768 overflows, and the search goes on from that negative peak. With no peak there is no gain. */
INLINE int32_t restarted_peak(const pair_part *x, int length, int lane) {
  int32_t peak = 0;
  (void)lane;
  for (int i = 0; i < length; i++) {
    const int32_t sample = LANE(x[i], lane);
    if (sample > peak) peak = sample;
    else if (-sample > peak) peak = (int16_t)-sample;
  }
  return peak > 0 ? peak : 32767;
}

/* Returns the bits of all the windowed samples' magnitudes together. `to` may be `from`. */
INLINE integers window_samples(pair_part *to, const slot *from, const int16_t *window, int length) {
  integers bits = {0};
  int i = 0;
#if BUNCH > 1
  int32x4_t all = vdupq_n_s32(0);
  for (; i + BUNCH <= length; i += BUNCH) {
    const int32x4_t y = bunch_to_pcm(load_bunch(from + i, BUNCH)) * load_shorts(window + i, BUNCH) >> 12;
    vstrhq_s32((int16_t *)to + i, y);
    all |= vabsq_s32(y);
  }
  bits = all[0] | all[1] | all[2] | all[3];
#elif HAS_DSP && LANES == 1
  for (; i + 2 <= length; i += 2) {
    int32_t heights;
    memcpy(&heights, window + i, sizeof heights);
    const int32_t first = low_times_low(to_pcm(from[i]), heights);
    const int32_t second = low_times_high(to_pcm(from[i + 1]), heights);
    const pairs y = low_and_raised_4(first >> 12, second);
    store_pairs((pair *)(to + i), y, 1);
    bits |= magnitudes(y);
  }
  bits = (bits | bits >> 16) & 65535;
#endif
  for (; i < length; i++) {
    const integers y = to_pcm(from[i]) * (int32_t)window[i] >> 12, sign = y >> 31;
    to[i] = (pair_part)y;
    bits |= (y ^ sign) - sign;
  }
  return bits;
}

/* Turns the frame into pairs in place, with zeros up to `size`. It returns the gain that fills 16 bits, which is a
   power of two. */
INLINE integers apply_micro_window(slot *frame, const int16_t *window, int length, int size, int restarts_peak) {
  pair_part *const x = (pair_part *)frame;
  /* The peak's leading one is that of all magnitudes together. */
  const integers bits = window_samples(x, frame, window, length);
  integers gain = {0};
  memset(x + length, 0, (size_t)(size - length) * sizeof *x);
  for (int lane = 0; lane < LANES; lane++) {
    const int32_t own = LANE(bits, lane);
    const int32_t peak = restarts_peak && own > 32767 ? restarted_peak(x, length, lane) : own & 32767;
    LANE(gain, lane) = 32768 >> bit_length((uint32_t)peak);
  }
  return gain;
}

//: micro_fft
INLINE pairs first_input(const pair *z, integers gain, int radix, int count) {
  return divided(amplified(load_pairs(z, count), gain), radix);
}

INLINE pairs later_input(const pair *z, const twiddle *w, int count) {
  return twiddled_quarter(divided(load_pairs(z, count), 4), w, count);
}

/* KISS FFT in int16. The first stage has this radix and needs no twiddles, and `order` says where its butterflies
   write. Every later one has radix 4, and a row of twiddles for each leg but the first. */
KERNEL void micro_fft(pair *to, const pair *from, integers gain, int points, int radix, const uint16_t *order,
                      const twiddle *twiddles) {
  const int leg = points / radix;
  for (int i = 0; i < leg; i += BUNCH) {
    const int count = left_from(i, leg);
    const pairs a = first_input(from + i, gain, radix, count);
    const pairs c = first_input(from + i + points / 2, gain, radix, count);
    const pairs sum = pair_plus(a, c), difference = pair_minus(a, c);
    if (radix == 2) {
      scatter_pairs(to, order + i, sum, count), scatter_pairs(to + 1, order + i, difference, count);
      continue;
    }
    const pairs b = first_input(from + i + leg, gain, 4, count), d = first_input(from + i + 3 * leg, gain, 4, count);
    const pairs odd_sum = pair_plus(b, d), odd_difference = pair_minus(b, d);
    const pairs bins[] = {pair_plus(sum, odd_sum), pair_plus_turned(difference, odd_difference),
                          pair_minus(sum, odd_sum), pair_minus_turned(difference, odd_difference)};
    scatter_pairs(to, order + i, bins[0], count), scatter_pairs(to + 1, order + i, bins[1], count);
    scatter_pairs(to + 2, order + i, bins[2], count), scatter_pairs(to + 3, order + i, bins[3], count);
  }
  for (int size = radix; size < points; twiddles += 3 * size, size *= 4) {
    const int count = radix == 2 ? size : BUNCH;
    for (pair *z = to; z < to + points; z += 4 * size) {
      const twiddle *w = twiddles;
      for (pair *x = z; x < z + size; x += BUNCH, w += BUNCH) {
        HIDE(x, "r");
        HIDE(w, "r");
        const pairs a = divided(load_pairs(x, count), 4), c = later_input(x + 2 * size, w + size, count);
        const pairs sum = pair_plus(a, c), difference = pair_minus(a, c);
        const pairs b = later_input(x + size, w, count), d = later_input(x + 3 * size, w + 2 * size, count);
        const pairs odd_sum = pair_plus(b, d), odd_difference = pair_minus(b, d);
        store_pairs(x, pair_plus(sum, odd_sum), count);
        store_pairs(x + size, pair_plus_turned(difference, odd_difference), count);
        store_pairs(x + 2 * size, pair_minus(sum, odd_sum), count);
        store_pairs(x + 3 * size, pair_minus_turned(difference, odd_difference), count);
      }
    }
  }
}

//: micro_power
/* From the DFT of pairs of samples to the power of each bin but the first. */
INLINE void micro_power(whole *power, const pair *z, int points, const twiddle *twiddles) {
  for (int i = 0; i < points / 2; i += BUNCH) {
    const int k = i + 1, count = left_from(i, points / 2);
    const pairs a = divided(load_pairs(z + k, count), 2);
    const pairs b = conjugate(divided(load_pairs_backwards(z + points - k, count), 2));
    const pairs even = pair_plus(a, b), odd = twiddled_pairs(pair_minus(a, b), twiddles + i, count);
    store_bunch(power + k, power_of_sum(even, odd), count);
    store_strided(power + points - k, -1, power_of_difference(even, odd), count);
  }
}

//: micro_bands
/* Rounded down. Halving the length gives a guess, and Newton's method leaves it at most 1 too high. */
INLINE uint32_t whole_root(uint32_t x) {
  const int bits = bit_length(x) / 2;
  uint32_t root = ((1u << bits) + (x >> bits)) / 2;
  if (!x) return 0;
  root = (root + x / root) / 2;
  root = (root + x / root) / 2;
  return root - ((x - root * root) >> 31);
}

/* A sum is under 2^42. If it fits 32 bits, the library stops its root at 65535. */
INLINE uint32_t nearest_root(uint64_t sum) {
  const uint32_t high = (uint32_t)(sum >> 32), low = (uint32_t)sum;
  int shift = (bit_length(high) + 1) & ~1;
  const uint32_t top = high ? high << (32 - shift) | low >> shift : low;
  uint32_t root = whole_root(top), rest = top - root * root;
  /* The bits under the top 32 go long-hand, two at a time. */
  while (shift) {
    shift -= 2;
    const uint32_t brought = rest << 2 | (low >> shift & 3), trial = root << 2 | 1, fits = brought >= trial;
    rest = fits ? brought - trial : brought;
    root = 2 * root + fits;
  }
  return root + (rest > root && root != 65535);
}

INLINE uint64_t weighted_power(const whole *x, const uint16_t *weights, int length, int lane) {
  uint64_t sum = 0;
  (void)lane;
#if BUNCH > 1
  uint32x4_t powers, factors;
  __asm__(MASKED_LOOP("vldrw.u32 %q[powers], [%[x]], #16\nvldrh.u32 %q[factors], [%[weights]], #8\n"
                      "vmlalva.u32 %Q[sum], %R[sum], %q[powers], %q[factors]")
          : [sum] "+r"(sum), [x] "+r"(x), [weights] "+l"(weights), [powers] "=w"(powers), [factors] "=w"(factors)
          : [length] "r"(length) : "lr", "memory");
#else
  for (const whole *const stop = x + length; x != stop; x++) sum += (uint64_t)(uint32_t)LANE(*x, lane) * *weights++;
#endif
  return sum;
}

/* The root of each band's weighted power, without the frame's gain. `runs` has its first bin and its count. */
INLINE void micro_bands(whole *to, const whole *power, integers gain, int bands, int count, const uint16_t *runs,
                        const uint16_t *weights) {
  memset(to, 0, (size_t)bands * sizeof *to);
  for (int lane = 0; lane < count; lane++) {
    const int shift = bit_length((uint32_t)LANE(gain, lane)) - 1;
    const uint16_t *weight = weights;
    for (int band = 0; band < bands; band++) {
      const uint64_t sum = weighted_power(power + runs[2 * band], weight, runs[2 * band + 1], lane);
      weight += runs[2 * band + 1];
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
