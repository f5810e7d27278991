/* Where a call leaves its results, until the front end next runs. */
$results

const char *const ${name}_labels[${NAME}_CLASSES] = {
$labels
};

size_t ${name}_clipped(const ${name}_state *state) { return NET_MEMORY(state)->clipped; }
