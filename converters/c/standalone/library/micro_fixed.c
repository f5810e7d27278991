//: to_pcm
typedef int32_t integers;
#define LANE(x, lane) (x)

/* Undoes read_samples. */
INLINE integers to_pcm(word sample) { return sample >> 14; }

//: in_128ths
INLINE value in_128ths(integers x) { return normalized(x, BIAS - 7); }
