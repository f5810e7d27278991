# Written by tflite-mel export-c.
description: An audio model as plain C, with no runtime and no heap
version: "1.0.0"
