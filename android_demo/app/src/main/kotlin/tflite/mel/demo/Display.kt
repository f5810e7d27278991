package tflite.mel.demo

/** Where a job shows its work. Jobs call it from their own thread. */
interface Display {
    /** The self-test has no scores. */
    fun show(spectrogram: Spectrogram, scoreboard: Scoreboard?, sampleRate: Int)

    /** There are new frames or scores. */
    fun redraw()

    fun heard(word: String)

    fun report(reading: Reading)

    fun report(result: SelfTestResult)
}
