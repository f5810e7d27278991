package tflite.mel.demo

/** Where a job shows its work. Jobs call it from their own thread. */
interface Display {
    /** The self-test has no scores. */
    fun show(spectrogram: Spectrogram, scores: LatestScores?, sampleRate: Int)

    /** There are new frames or scores. */
    fun redraw()

    /** The keyword model reported a word, so many seconds after the listening began. */
    fun heard(word: String, seconds: Double)

    fun report(reading: Reading)

    fun report(result: SelfTestResult)
}
