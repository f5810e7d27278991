"""Writes .tflite flatbuffers directly, with no TensorFlow."""
