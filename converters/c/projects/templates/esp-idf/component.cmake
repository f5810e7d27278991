# Written by tflite-mel export-c.
# It builds every export into this folder. After adding one, run: idf.py reconfigure
idf_component_register(SRC_DIRS src INCLUDE_DIRS include)
# Without optimisation, it may not keep up with a microphone.
target_compile_options(${COMPONENT_LIB} PRIVATE -O2)
