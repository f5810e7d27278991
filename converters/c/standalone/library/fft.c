//: plus minus plus_turned minus_turned scatter_phasors
/* Butterflies work on `phasors`, which are two with Helium and one anywhere else. A `count` is of their parts. */
#if BUNCH > 1
#define PHASORS 2
INLINE phasors plus(phasors a, phasors b) { return a + b; }
INLINE phasors minus(phasors a, phasors b) { return a - b; }

INLINE void scatter_phasors(phasor *to, const uint16_t *places, int radix, phasors z, int count) {
  const uint32x4_t owners = four_places(0, 0, 1, 1), parts = four_places(0, 1, 0, 1);
  const uint32x4_t firsts = IS_FULL(count) ? vldrhq_gather_shifted_offset_u32(places, owners)
                                           : vldrhq_gather_shifted_offset_z_u32(places, owners, MASK(count));
  scatter(to, vmlaq_n_u32(parts, firsts, 2 * (uint32_t)radix), z, count);
}
#else
#define PHASORS 1
INLINE phasor plus(phasor a, phasor b) { return NEW(phasor){a.re + b.re, a.im + b.im}; }
INLINE phasor minus(phasor a, phasor b) { return NEW(phasor){a.re - b.re, a.im - b.im}; }
/* `b` is turned, which is to say multiplied by -i. */
INLINE phasor plus_turned(phasor a, phasor b) { return NEW(phasor){a.re + b.im, a.im - b.re}; }
INLINE phasor minus_turned(phasor a, phasor b) { return NEW(phasor){a.re - b.im, a.im + b.re}; }
#define scatter_phasors(to, places, radix, z, count) store_bunch((to) + (radix) * *(places), z, count)
#endif

//: read_backwards
/* A forward FFT, read backwards, is an inverse one. */
static void read_backwards(phasor *to, const phasor *from, int count, int size) {
  to[0] = from[0];
  for (int i = 1; i < count; i++) to[i] = from[size - i];
}
