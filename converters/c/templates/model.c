#include "${name}_model.h"

#if defined(__cplusplus)
alignas(16)
#elif defined(__GNUC__)
__attribute__((aligned(16)))
#else
_Alignas(16)
#endif
const unsigned char ${name}_model[${NAME}_MODEL_BYTES] = {
$model
};
