//: load_values
/* With Helium, a loop over a step's values takes a bunch at a time, if this file has all of its functions. */
#if BUNCH > 1
typedef bunch values;

INLINE values load_values(const value *from, int count) { return load_bunch(from, count); }
INLINE void store_values(value *to, values x, int count) { store_bunch(to, x, count); }
INLINE values all_of(value x) { return vdupq_n_f32(x); }

INLINE values add_each(values a, values b) { return a + b; }
INLINE values subtract_each(values a, values b) { return a - b; }
INLINE values multiply_each(values a, values b) { return a * b; }
/* A NaN in `a` stays. */
INLINE values maximum_each(values a, values b) { return vpselq_f32(b, a, vcmpgtq_f32(b, a)); }
INLINE values minimum_each(values a, values b) { return vpselq_f32(b, a, vcmpgtq_f32(a, b)); }

/* Helium cannot divide, so a polynomial stands for the series. It is a least-squares fit, good to 1e-7. */
INLINE values logarithm_each(values x) {
  const int32x4_t above = (int32x4_t)vabsq_f32(x) - 0x3f3504f3;
  const values rest = (values)((above & 0x7fffff) + 0x3f3504f3) - 1.0f;
  values sum = vfmasq_n_f32(vdupq_n_f32(0.08808179f), rest, -0.14352888f);
  sum = vfmasq_n_f32(vfmasq_n_f32(vfmasq_n_f32(sum, rest, 0.14910659f), rest, -0.1656298f), rest, 0.19962057f);
  sum = vfmasq_n_f32(vfmasq_n_f32(vfmasq_n_f32(sum, rest, -0.25002134f), rest, 0.3333396f), rest, -0.49999985f);
  return vfmaq_n_f32(vfmaq_f32(rest, rest * rest, sum), vcvtq_f32_s32(above >> 23), 0.69314718f) + (x - x);
}
#endif
