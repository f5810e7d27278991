"""`inspect` and `bench` for models that tflite-mel did not make."""
