# Written by tflite-mel export-c.
# Each export into this folder has a file NAME.targets.cmake, which defines the library tflite_mel::NAME.
cmake_minimum_required(VERSION 3.16)
project(tflite_mel LANGUAGES C)

# As a part of another project, it builds only the libraries.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}" TFLITE_MEL_EXAMPLES)
if(TFLITE_MEL_EXAMPLES)
  enable_testing()
endif()

file(GLOB exports CONFIGURE_DEPENDS *.targets.cmake)
foreach(export IN LISTS exports)
  include("${export}")
endforeach()
