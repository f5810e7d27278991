// The first output, of shape $score_shape. A score is (value - zero point) * scale.
typedef $score_type ${name}_score_t;
#define ${NAME}_SCORE_COUNT $score_count
#define ${NAME}_SCORE_SCALE $score_scale
#define ${NAME}_SCORE_ZERO_POINT ($score_zero_point)

// Along the scores' last axis, in UTF-8. A null pointer ends them.
#define ${NAME}_LABEL_COUNT $label_count
constexpr const char* ${name}_labels[] = {
$labels
};
