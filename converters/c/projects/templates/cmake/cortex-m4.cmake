# Written by tflite-mel export-c.
# A toolchain file for QEMU's Cortex-M4F board, on which ctest then runs the programs. Your own board has its own.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS_INIT "-mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -ffunction-sections -fdata-sections")
# With rdimon, a program prints and exits through the emulator.
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "--specs=rdimon.specs -Wl,--gc-sections,--section-start=.vectors=0,-u,vectors \"${CMAKE_CURRENT_LIST_DIR}/start.c\"")
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -nic none -semihosting -kernel)
