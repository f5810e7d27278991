package tflite.mel.demo

/** Where a job shows its work. Jobs call it from their own thread. */
interface Display {
    fun show(spectrogram: Spectrogram)

    /** The spectrogram has new frames. */
    fun redraw()

    fun report(reading: Reading)

    fun report(result: SelfTestResult)
}
