from tflite_mel.cli import main

main()
