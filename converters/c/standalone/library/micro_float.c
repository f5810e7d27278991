//: to_pcm
/* Times 32768, clipped and truncated. */
INLINE integers to_pcm(value sample) {
  const value x = sample * 32768.0f, above = choose(x > -32768.0f, x, splat(-32768.0f));
  return truncated(choose(above < 32767.0f, above, splat(32767.0f)));
}

//: in_128ths
INLINE value in_128ths(integers x) { return as_values(x) * 0.0078125f; }
