//: plus minus turned
INLINE phasor plus(phasor a, phasor b) { return NEW(phasor){a.re + b.re, a.im + b.im}; }
INLINE phasor minus(phasor a, phasor b) { return NEW(phasor){a.re - b.re, a.im - b.im}; }
/* Times -i. */
INLINE phasor turned(phasor a) { return NEW(phasor){a.im, -a.re}; }

//: read_backwards
/* A forward FFT, read backwards, is an inverse one. */
static void read_backwards(phasor *to, const phasor *from, int count, int size) {
  to[0] = from[0];
  for (int i = 1; i < count; i++) to[i] = from[size - i];
}
