//: load_values
/* With Helium, a loop over a step's values takes a bunch at a time, if this file has all of its functions. They give
   the same bits as those of fixed_math.c. A condition is a word of all ones or all zeros. */
#if BUNCH > 1
typedef struct {
  bunch mantissa, exponent;
} values;

INLINE values load_values(const value *from, int count) {
  return NEW(values){load_strided(&from->mantissa, 2, count), load_strided(&from->exponent, 2, count)};
}

INLINE void store_values(value *to, values x, int count) {
  store_strided(&to->mantissa, 2, x.mantissa, count), store_strided(&to->exponent, 2, x.exponent, count);
}

INLINE values all_of(value x) { return NEW(values){vdupq_n_s32(x.mantissa), vdupq_n_s32(x.exponent)}; }
INLINE bunch is_positive(bunch x) { return vqnegq_s32(x) >> 31; }
INLINE values zero_unless(bunch condition, bunch mantissa, bunch exponent) {
  return NEW(values){mantissa & condition, exponent & condition};
}

INLINE values normalized_each(bunch mantissa, bunch exponent) {
  const bunch bits = vclsq_s32(mantissa), left = exponent - bits + 1;
  return zero_unless(is_positive(vminq_s32(vqabsq_s32(mantissa), left)), vshlq_s32(mantissa, bits) >> 1, left);
}

INLINE bunch at_exponent(values x, bunch exponent) {
  return vshlq_s32(x.mantissa, vmaxq_s32(x.exponent - exponent, vdupq_n_s32(-31)));
}

INLINE values add_each(values a, values b) {
  const bunch exponent = vmaxq_s32(a.exponent, b.exponent);
  return normalized_each(at_exponent(a, exponent) + at_exponent(b, exponent), exponent);
}

INLINE values subtract_each(values a, values b) { return add_each(a, NEW(values){-b.mantissa, b.exponent}); }

INLINE values multiply_each(values a, values b) {
  return normalized_each(high_products(a.mantissa << 1, b.mantissa << 1), a.exponent + b.exponent + (30 - BIAS));
}

/* Gives `yes` where `a` is less than `b`, and `no` elsewhere. */
INLINE values where_less(values a, values b, values yes, values no) {
  const bunch a_counts = ~((a.exponent - b.exponent) >> 31), b_counts = ~((b.exponent - a.exponent) >> 31);
  const mve_pred16_t is_lower = vcmpgtq_s32(b.mantissa & b_counts, a.mantissa & a_counts);
  return NEW(values){vpselq_s32(yes.mantissa, no.mantissa, is_lower), vpselq_s32(yes.exponent, no.exponent, is_lower)};
}

INLINE values maximum_each(values a, values b) { return where_less(a, b, b, a); }
INLINE values minimum_each(values a, values b) { return where_less(b, a, b, a); }

/* Each curve starts at `curves + first`. The mantissa's bits after its leading one say how far along it to go. */
INLINE bunch interpolated_each(const int32_t *curves, bunch first, bunch mantissa) {
  const uint32x4_t places = (uint32x4_t)first + ((uint32x4_t)mantissa << 3 >> 26);
  const bunch below = gather(curves, places, BUNCH), rise = (gather(curves + 1, places, BUNCH) - below) >> 8;
  return below + (bunch)((uint32x4_t)rise * ((uint32x4_t)mantissa << 9 >> 16) >> 8);
}
#endif

//: square_root_each
#if BUNCH > 1
INLINE values square_root_each(values x) {
  const bunch exponent = x.exponent + (29 + BIAS);
  const bunch root = interpolated_each(square_roots[0], (exponent & 1) * 65, x.mantissa);
  return zero_unless(is_positive(x.mantissa), root, (exponent >> 1) - 29);
}
#endif

//: logarithm_each
#if BUNCH > 1
INLINE values logarithm_each(values x) {
  const bunch octaves = vminq_s32(x.exponent, vdupq_n_s32(2 * BIAS)) + (29 - BIAS);
  const bunch fraction = interpolated_each(logarithms, vdupq_n_s32(0), x.mantissa);
  return normalized_each(octaves * 2907270 + (fraction >> 7), vdupq_n_s32(BIAS - 22));
}
#endif
