//: *
#include <limits.h>
#include <string.h>

#if INT_MAX < 2147483647
#error "This code needs an int of at least 32 bits."
#endif

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline, unused))
#define OUT_OF_LINE static __attribute__((unused))
#define MAY_ALIAS __attribute__((may_alias))
#else
#define INLINE static inline
#define OUT_OF_LINE static
#define MAY_ALIAS
#endif

/* The same text is C99 and C++11. */
#ifdef __cplusplus
#define NEW(type) type
#define RESTRICT __restrict
#else
#define NEW(type) (type)
#define RESTRICT restrict
#endif

INLINE int smaller(int a, int b) { return a < b ? a : b; }

/* Cortex-M's extensions. HELIUM is 1 for integers alone, and 3 with an FPU. */
#if defined(__GNUC__) && defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN)
#include <arm_mve.h>
#define HELIUM __ARM_FEATURE_MVE
#else
#define HELIUM 0
#endif
#if defined(__GNUC__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define IS_CORTEX_M 1
/* A long loop gets better registers in a function of its own. */
#define KERNEL static __attribute__((noinline))
#else
#define IS_CORTEX_M 0
#define KERNEL static
#endif
#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN)
#define HAS_DSP 1
#else
#define HAS_DSP 0
#endif
