# Written by tflite-mel export-c.
# The main component may use every other one without naming it.
idf_component_register(SRCS main.c)
