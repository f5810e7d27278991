static const ${name}_sample_t sound[] = {
$test_sound
};

// Two rows of scores from $kernels. They are so far apart that no constant output passes.
static const ${name}_score_t expected[2][${NAME}_SCORE_COUNT] = {
$test_scores
};

static bool differ(const ${name}_score_t* got, const ${name}_score_t* wanted) {
  for (int i = 0; i < ${NAME}_SCORE_COUNT; ++i) {
    const float error = static_cast<float>(got[i]) - static_cast<float>(wanted[i]);
    if (!(-$test_tolerance <= error && error <= $test_tolerance)) return true;
  }
  return false;
}
