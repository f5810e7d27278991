/* The classes' names, in UTF-8. */
extern const char *const ${name}_labels[${NAME}_CLASSES];

/* How many features were clipped on their way into the classifier, since the clip or the stream began. */
size_t ${name}_clipped(const ${name}_state *state);
