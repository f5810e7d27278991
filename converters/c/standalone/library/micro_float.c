//: to_pcm
/* Times 32768, clipped and truncated. */
INLINE integers to_pcm(value sample) {
  const value x = sample * 32768.0f, above = choose(x > -32768.0f, x, splat(-32768.0f));
  return truncated(choose(above < 32767.0f, above, splat(32767.0f)));
}
#if BUNCH > 1
INLINE int32x4_t bunch_to_pcm(bunch samples) {
  return vminq_s32(vmaxq_s32(vcvtq_n_s32_f32(samples, 15), vdupq_n_s32(-32768)), vdupq_n_s32(32767));
}
#endif

//: in_128ths
INLINE value in_128ths(integers x) { return as_values(x) * 0.0078125f; }
