//: *
/* A bunch is BUNCH neighbouring slots of one frame: four with Helium, and one anywhere else. So a loop over bunches is
   written once for all processors. Where a function takes a `count`, it touches no more than that many elements. */
#if BUNCH == 1
typedef slot bunch;
/* A bunch of a table's numbers, which all lanes share. */
typedef word constants;
#else
typedef bunch constants;
#endif

/* The `count` for the bunch that starts at `i`. It is a constant if all bunches are full, and those need no mask. */
INLINE int left_from(int i, int length) { return length % BUNCH ? length - i : BUNCH; }

/* On Cortex-M, gcc rebuilds constant vectors inside loops, and makes more pointers than it has registers. This hides
   from it where a variable came from. */
#if IS_CORTEX_M
#define HIDE(variable, kind) __asm__("" : "+" kind(variable))
#else
#define HIDE(variable, kind) (void)0
#endif

#if BUNCH > 1
#define IS_FULL(count) (__builtin_constant_p(count) && (count) >= BUNCH)
/* gcc does not know just which words a gather or a masked store touches. It would also start all of a butterfly's loads
   at once, and Helium has only eight registers. */
#define KEEP_ORDER() __asm__ volatile("" : : : "memory")
#define MASK(count) vctp32q((uint32_t)(count))

INLINE bunch load_bunch(const void *from, int count) {
  KEEP_ORDER();
  return (bunch)(IS_FULL(count) ? vldrwq_s32((const int32_t *)from) : vldrwq_z_s32((const int32_t *)from, MASK(count)));
}

INLINE void store_bunch(void *to, bunch x, int count) {
  KEEP_ORDER();
  if (IS_FULL(count)) vstrwq_s32((int32_t *)to, (int32x4_t)x);
  else vstrwq_p_s32((int32_t *)to, (int32x4_t)x, MASK(count));
}

INLINE bunch gather(const void *from, uint32x4_t places, int count) {
  KEEP_ORDER();
  const int32x4_t x = IS_FULL(count) ? vldrwq_gather_shifted_offset_s32((const int32_t *)from, places)
                                     : vldrwq_gather_shifted_offset_z_s32((const int32_t *)from, places, MASK(count));
  KEEP_ORDER();
  return (bunch)x;
}

INLINE void scatter(void *to, uint32x4_t places, bunch x, int count) {
  KEEP_ORDER();
  if (IS_FULL(count)) vstrwq_scatter_shifted_offset_s32((int32_t *)to, places, (int32x4_t)x);
  else vstrwq_scatter_shifted_offset_p_s32((int32_t *)to, places, (int32x4_t)x, MASK(count));
}

INLINE uint32x4_t four_places(int a, int b, int c, int d) {
  uint32x4_t places = {(uint32_t)a, (uint32_t)b, (uint32_t)c, (uint32_t)d};
  HIDE(places, "w");
  return places;
}

INLINE uint32x4_t strides(int stride) { return four_places(0, stride, 2 * stride, 3 * stride); }

INLINE bunch load_strided(const void *from, int stride, int count) {
  return stride == 1 ? load_bunch(from, count) : gather(from, strides(stride), count);
}

INLINE void store_strided(void *to, int stride, bunch x, int count) {
  if (stride == 1) store_bunch(to, x, count);
  else scatter(to, strides(stride), x, count);
}

INLINE int32x4_t load_shorts(const int16_t *from, int count) {
  return IS_FULL(count) ? vldrhq_s32(from) : vldrhq_z_s32(from, MASK(count));
}

/* Wraps assembly in a loop over `%[length]` words, whose last turn the processor itself masks. It needs "lr" among the
   clobbers. gcc makes no such loop, and its masks would take more instructions than a short sum does. */
#define MASKED_LOOP(turn) "wlstp.32 lr, %[length], 2f\n1:\n" turn "\nletp lr, 1b\n2:\n"
#else
#define load_bunch(from, count) ((void)(count), *(from))
#define store_bunch(to, x, count) ((void)(count), *(to) = (x))
#define load_strided(from, stride, count) load_bunch(from, count)
#define store_strided(to, stride, x, count) store_bunch(to, x, count)
#endif

//: copy_words
/* The two may overlap if `to` is the lower. A microcontroller's C library moves a word at a time, or even a byte. */
OUT_OF_LINE void copy_words(word *to, const word *from, int count) {
#if BUNCH > 1
  bunch x;
  __asm__ volatile(MASKED_LOOP("vldrw.u32 %q[x], [%[from]], #16\nvstrw.32 %q[x], [%[to]], #16")
                   : [to] "+r"(to), [from] "+r"(from), [x] "=w"(x) : [length] "r"(count) : "lr", "memory");
#elif IS_CORTEX_M
#define FOUR_WORDS "ldmia %1!, {r3-r6}\nstmia %0!, {r3-r6}\n"
  for (const word *const stop = to + (count & ~15); to != stop;)
    __asm__ volatile(FOUR_WORDS FOUR_WORDS FOUR_WORDS FOUR_WORDS
                     : "+l"(to), "+l"(from) : : "r3", "r4", "r5", "r6", "memory");
  for (int i = 0; i < (count & 15); i++) to[i] = from[i];
#else
  memmove(to, from, (size_t)count * sizeof(word));
#endif
}

//: clear_words
INLINE void clear_words(void *to, int count) {
#if BUNCH > 1
  __asm__ volatile(MASKED_LOOP("vstrw.32 %q[zeros], [%[to]], #16")
                   : [to] "+&r"(to) : [zeros] "w"(vdupq_n_s32(0)), [length] "r"(count) : "lr", "memory");
#else
  memset(to, 0, (size_t)count * sizeof(word));
#endif
}
