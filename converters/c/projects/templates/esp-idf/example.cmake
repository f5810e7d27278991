# Written by tflite-mel export-c.
cmake_minimum_required(VERSION 3.16)

get_filename_component(export "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
set(EXTRA_COMPONENT_DIRS "${export}")
include("$ENV{IDF_PATH}/tools/cmake/project.cmake")
project({{ name }}_listen)
