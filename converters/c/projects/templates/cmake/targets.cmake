# Written by tflite-mel export-c.
{% set target = "tflite_mel_" ~ name %}
add_library({{ target }} STATIC "${CMAKE_CURRENT_LIST_DIR}/{{ name }}.c")
add_library(tflite_mel::{{ name }} ALIAS {{ target }})
target_include_directories({{ target }} PUBLIC "${CMAKE_CURRENT_LIST_DIR}")
target_compile_features({{ target }} PRIVATE c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "^(GNU|Clang|AppleClang)$" AND NOT MSVC)
  # Without optimisation, it may not keep up with a microphone.
  target_compile_options({{ target }} PRIVATE -O2)
  target_link_libraries({{ target }} PRIVATE m)
endif()

if(TFLITE_MEL_EXAMPLES)
  foreach(program {{ name }}_listen{{ " %s_example" % name if name ~ "_example.c" in files }})
    add_executable(${program} "${CMAKE_CURRENT_LIST_DIR}/${program}.c")
    target_link_libraries(${program} PRIVATE tflite_mel::{{ name }})
    add_test(NAME ${program} COMMAND ${program})
  endforeach()
endif()
