//: to_pcm
typedef int32_t integers;
#define LANE(x, lane) (x)

/* Undoes read_samples. */
INLINE integers to_pcm(word sample) { return sample >> 14; }
#if BUNCH > 1
INLINE int32x4_t bunch_to_pcm(bunch samples) { return samples >> 14; }
#endif

//: in_128ths
INLINE value in_128ths(integers x) { return normalized(x, BIAS - 7); }
