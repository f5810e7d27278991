# Written by tflite-mel export-c.
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
