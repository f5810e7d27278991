/* A row has a score for each class. A score is (value - zero point) * scale. */
typedef $score_type ${name}_score_t;
#define ${NAME}_CLASSES $classes
#define ${NAME}_SCORE_SCALE $score_scale
#define ${NAME}_SCORE_ZERO_POINT ($score_zero_point)
/* The scores that the classifier gives each time that it runs. */
#define ${NAME}_SCORE_COUNT $score_count
#define ${NAME}_HAS_DETECTOR $has_detector
