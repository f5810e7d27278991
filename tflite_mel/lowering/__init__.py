"""From IR ops to the array ops that every runtime runs fast. The float .tflite and TensorFlow share it."""
