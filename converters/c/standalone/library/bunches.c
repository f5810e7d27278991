//: *
/* A bunch is BUNCH neighbouring slots of one frame: four with Helium, and one anywhere else. So a loop over bunches is
   written once for all processors. Where a function takes a `count`, it touches no more than that many elements. */
#if BUNCH == 1
typedef slot bunch;
#endif

/* The `count` for the bunch that starts at `i`. It is a constant if all bunches are full, and those need no mask. */
INLINE int left_from(int i, int length) { return length % BUNCH ? length - i : BUNCH; }

#if BUNCH > 1
#define IS_FULL(count) (__builtin_constant_p(count) && (count) >= BUNCH)
#define MASK(count) vctp32q((uint32_t)(count))

INLINE bunch load_bunch(const void *from, int count) {
  return (bunch)(IS_FULL(count) ? vldrwq_s32((const int32_t *)from) : vldrwq_z_s32((const int32_t *)from, MASK(count)));
}

INLINE void store_bunch(void *to, bunch x, int count) {
  if (IS_FULL(count)) vstrwq_s32((int32_t *)to, (int32x4_t)x);
  else vstrwq_p_s32((int32_t *)to, (int32x4_t)x, MASK(count));
}

INLINE bunch gather(const void *from, uint32x4_t places, int count) {
  if (IS_FULL(count)) return (bunch)vldrwq_gather_shifted_offset_s32((const int32_t *)from, places);
  return (bunch)vldrwq_gather_shifted_offset_z_s32((const int32_t *)from, places, MASK(count));
}

INLINE void scatter(void *to, uint32x4_t places, bunch x, int count) {
  if (IS_FULL(count)) vstrwq_scatter_shifted_offset_s32((int32_t *)to, places, (int32x4_t)x);
  else vstrwq_scatter_shifted_offset_p_s32((int32_t *)to, places, (int32x4_t)x, MASK(count));
}

INLINE uint32x4_t strides(int stride) { return NEW(uint32x4_t){0, 1, 2, 3} * (uint32_t)stride; }
INLINE bunch load_strided(const void *from, int stride, int count) { return gather(from, strides(stride), count); }
INLINE void store_strided(void *to, int stride, bunch x, int count) { scatter(to, strides(stride), x, count); }

/* These read a table that all lanes share. */
INLINE bunch load_constants(const word *from, int stride, int count) {
  return stride == 1 ? load_bunch(from, count) : load_strided(from, stride, count);
}
INLINE int32x4_t load_shorts(const int16_t *from, int count) {
  return IS_FULL(count) ? vldrhq_s32(from) : vldrhq_z_s32(from, MASK(count));
}
#else
#define load_bunch(from, count) ((void)(count), *(from))
#define store_bunch(to, x, count) ((void)(count), *(to) = (x))
#define load_strided(from, stride, count) load_bunch(from, count)
#define store_strided(to, stride, x, count) store_bunch(to, x, count)
#define load_constants(from, stride, count) load_bunch(from, count)
#define load_shorts(from, count) load_bunch(from, count)
#endif

//: copy_words
/* The two may overlap if `to` is the lower. A microcontroller's C library moves a word at a time, or even a byte. */
#if BUNCH > 1
static void copy_words(word *to, const word *from, int count) {
  for (; count >= 2 * BUNCH; count -= 2 * BUNCH, to += 2 * BUNCH, from += 2 * BUNCH) {
    const bunch first = load_bunch(from, BUNCH), second = load_bunch(from + BUNCH, BUNCH);
    store_bunch(to, first, BUNCH), store_bunch(to + BUNCH, second, BUNCH);
  }
  for (int i = 0; i < count; i += BUNCH) store_bunch(to + i, load_bunch(from + i, count - i), count - i);
}
#else
INLINE void copy_words(word *to, const word *from, int count) { memmove(to, from, (size_t)count * sizeof(word)); }
#endif
