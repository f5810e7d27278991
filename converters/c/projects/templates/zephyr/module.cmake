# Written by tflite-mel export-c.
if(CONFIG_TFLITE_MEL)
  # It builds every export into this folder.
  file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/../src/*.c")
  zephyr_include_directories("${CMAKE_CURRENT_LIST_DIR}/../include")
  zephyr_library()
  zephyr_library_sources(${sources})
  # Zephyr optimises for size by default, which leaves less time between a microphone's buffers.
  zephyr_library_compile_options(-O2)
endif()
