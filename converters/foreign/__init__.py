"""Reads and runs models that tflite-mel did not make."""
