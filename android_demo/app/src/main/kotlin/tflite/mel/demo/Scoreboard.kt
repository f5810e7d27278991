package tflite.mel.demo

// keywords/spotting.py has the same rule, with which the README's figures are measured.
private const val ROWS_AVERAGED = 3
private const val HEARD = 0.9f
private const val RELEASED = 0.3f
private const val NONE = -1

/**
 * The latest scores, smoothed, and the words in them. The last label stands for silence and all other sound.
 * One thread may add rows while another copies the scores.
 */
class Scoreboard(val labels: List<String>, private val onWord: (String) -> Unit) {
    private val rows = Array(ROWS_AVERAGED) { FloatArray(labels.size) }
    private val means = FloatArray(labels.size)
    private var oldest = 0

    /** The index of the word that is being heard, or -1. A word stays in the window for several rows. */
    @Volatile
    var held = NONE
        private set

    @Synchronized
    fun add(row: FloatArray) {
        row.copyInto(rows[oldest])
        oldest = (oldest + 1) % ROWS_AVERAGED
        for (index in means.indices) means[index] = rows.fold(0f) { sum, past -> sum + past[index] } / ROWS_AVERAGED
        if (held != NONE && means[held] < RELEASED) held = NONE
        if (held != NONE) return
        for (index in 0 until labels.lastIndex) if (means[index] >= HEARD) held = index
        if (held != NONE) onWord(labels[held])
    }

    @Synchronized
    fun copyTo(scores: FloatArray) {
        means.copyInto(scores)
    }
}
