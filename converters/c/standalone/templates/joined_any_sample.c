/* Every integer is a sound. */
INLINE size_t net_sound_samples(const ${name}_sample_t *audio, size_t samples) { return (void)audio, samples; }
