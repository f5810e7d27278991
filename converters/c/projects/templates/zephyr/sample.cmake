# Written by tflite-mel export-c.
cmake_minimum_required(VERSION 3.20)

get_filename_component(export "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
list(APPEND EXTRA_ZEPHYR_MODULES "${export}")
find_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})
project({{ name }}_listen)
target_sources(app PRIVATE src/main.c)
