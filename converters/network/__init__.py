"""Trained networks as a part of the IR: reading them from a .tflite file, and writing them into one."""
