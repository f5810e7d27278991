//: *
#include <limits.h>
#include <string.h>

#if INT_MAX < 2147483647
#error "This code needs an int of at least 32 bits."
#endif

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline, unused))
#define MAY_ALIAS __attribute__((may_alias))
#else
#define INLINE static inline
#define MAY_ALIAS
#endif

INLINE int smaller(int a, int b) { return a < b ? a : b; }
