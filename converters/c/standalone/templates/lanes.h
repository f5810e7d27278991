/* The most frames that are computed at once. It does not depend on compiler flags, so neither does the state's size. */
#if defined(__x86_64__) || defined(__i386__)
#define ${NAME}_MAX_LANES $most_lanes
#elif defined(__aarch64__) || defined(__wasm__) || (defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'A')
#define ${NAME}_MAX_LANES $some_lanes
#else
#define ${NAME}_MAX_LANES 1
#endif
